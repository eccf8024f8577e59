//go:build linux

package faults

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// lateBy is long enough for a node to read the state from before its commit,
// and too short for the server to give up on the transaction.
const lateBy = 1500 * time.Millisecond

// taps is a proxy that follows the transactions between a node and
// the database, so that a fault can strike at a chosen point of one.
type taps struct {
	// locked springs when the server has locked accounts and waits for the node to go on.
	// committed springs when the server has committed, before the node hears of it.
	locked, committed trap
	// lost picks the commits whose answers are dropped, and delayed those that reach the server late.
	lost, delayed stride
}

// stride picks one occasion in so many.
type stride struct{ oneIn, seen, hits atomic.Int64 }

func (s *stride) start(oneIn int64) (stop func()) {
	s.oneIn.Store(oneIn)
	return func() { s.oneIn.Store(0) }
}

func (s *stride) hit() bool {
	oneIn := s.oneIn.Load()
	if oneIn == 0 || s.seen.Add(1)%oneIn != 0 {
		return false
	}
	s.hits.Add(1)
	return true
}

// serve forwards each connection to the server's address, until the listener is closed.
func (p *taps) serve(listener net.Listener, address string) {
	for {
		node, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			server, err := net.Dial("tcp", address)
			if err != nil {
				node.Close()
				return
			}
			c := &tappedConn{taps: p, node: node, server: server}
			go c.passAnswers()
			c.passRequests()
		}()
	}
}

// tappedConn is one connection of a node to the server.
type tappedConn struct {
	*taps
	node, server net.Conn
	// locking and committing say what the request does that is being answered.
	locking, committing atomic.Bool
}

// passRequests holds a delayed commit back after it has cut the node's side. A commit is the last
// of the statements in its request, so what comes late may be a whole transaction.
func (c *tappedConn) passRequests() {
	defer c.server.Close()
	for in := bufio.NewReader(c.node); ; {
		request, err := readPacket(in)
		if err != nil {
			return
		}
		commits := bytes.HasSuffix(request, []byte("COMMIT"))
		if commits && c.delayed.hit() {
			c.node.Close()
			time.Sleep(lateBy)
			_, _ = c.server.Write(request) // If the server has gone, the commit is simply lost.
			// The connection stays open a while, since the server would stop at the first answer that it cannot send.
			time.Sleep(lateBy)
			return
		}
		c.committing.Store(commits)
		c.locking.Store(!commits && bytes.Contains(request, []byte("ORDER BY account_id FOR UPDATE")))
		if _, err := c.server.Write(request); err != nil {
			return
		}
	}
}

// passAnswers recognises a commit by the server's answer, so one whose answer it drops has certainly happened.
func (c *tappedConn) passAnswers() {
	defer c.node.Close()
	in, out := bufio.NewReader(c.server), bufio.NewWriter(c.node)
	for {
		answer, err := readPacket(in)
		if err != nil {
			return
		}
		switch {
		case c.committing.Load() && isLastOK(answer):
			c.committed.spring()
			if c.lost.hit() {
				return
			}
		case startsRows(answer) && c.locking.Swap(false):
			c.locked.spring()
		}
		// Where the node has gone, the server's answers are still read, so that it gets to its end.
		_, _ = out.Write(answer)
		if in.Buffered() == 0 {
			_ = out.Flush()
		}
	}
}

// A packet of MySQL's protocol begins with three bytes of length and a sequence number.
const (
	headerSize  = 4
	okPacket    = 0x00
	errorPacket = 0xff
)

func readPacket(in *bufio.Reader) ([]byte, error) {
	header, err := in.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	packet := make([]byte, headerSize+binary.LittleEndian.Uint32(header)&0xffffff)
	_, err = io.ReadFull(in, packet)
	return packet, err
}

// startsRows reports whether the first answer to a statement is the start of a result, which
// the server sends with its rows.
func startsRows(packet []byte) bool {
	return len(packet) > headerSize && packet[headerSize] != okPacket && packet[headerSize] != errorPacket
}

// isLastOK reports whether a packet is the OK for a request's last statement, if that changed no
// rows. After its first byte come the affected rows, the last insert id, and the status flags.
func isLastOK(packet []byte) bool {
	const moreResults = 0x08
	flags, found := bytes.CutPrefix(packet[headerSize:], []byte{okPacket, 0, 0})
	return found && len(flags) > 0 && flags[0]&moreResults == 0
}
