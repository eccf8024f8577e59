//go:build linux

package faults

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2/toxics"
)

// lateBy is long enough for a node to read the state from before its commit,
// and too short for the server to give up on the transaction.
const lateBy = 1500 * time.Millisecond

// taps are what the two toxics share that follow a link's transactions.
type taps struct {
	// written springs in a transaction that has changed rows; committed, before the node hears of its end.
	written, committed trap
	lost, delayed      stride
	// hangUp cuts the node's side of a connection whose transaction has written.
	hangUp chan struct{}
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

// answerTap recognises a commit by the server's answer and not by the request,
// so a commit whose answer it drops has certainly happened.
type answerTap struct{ *taps }

// NewState implements toxics.StatefulToxic. The state is whether the open transaction has written.
func (*answerTap) NewState() any { return new(bool) }

// Pipe implements toxics.Toxic.
func (p *answerTap) Pipe(stub *toxics.ToxicStub) {
	for hasWritten := stub.State.(*bool); ; {
		var hangUp chan struct{}
		if *hasWritten {
			hangUp = p.hangUp
		}
		select {
		case <-stub.Interrupt:
			return
		case <-hangUp:
		case chunk := <-stub.Input:
			if chunk != nil && p.passes(chunk.Data, hasWritten) {
				stub.Output <- chunk
				continue
			}
		}
		stub.Close()
		return
	}
}

func (p *answerTap) passes(answer []byte, hasWritten *bool) bool {
	rows, inTransaction, ok := parseOK(answer)
	switch {
	case ok && inTransaction && rows > 0:
		*hasWritten = true
		p.written.spring()
	case ok && !inTransaction && *hasWritten:
		*hasWritten = false
		p.committed.spring()
		return !p.lost.hit()
	}
	return true
}

// parseOK reads the OK packets that answer one or more statements. Each has three
// bytes of length, a sequence number, a zero, the affected rows, the last insert
// id, and the status flags. It passes over one whose numbers take more than a byte.
func parseOK(answer []byte) (rows int, inTransaction, ok bool) {
	const oneByte, statusInTransaction = 251, 1
	for sequence := byte(1); len(answer) >= 11 && answer[1]|answer[2]|answer[4] == 0 && answer[3] == sequence; sequence++ {
		if max(answer[5], answer[6]) < oneByte {
			rows, inTransaction, ok = rows+int(answer[5]), answer[7]&statusInTransaction != 0, true
		}
		answer = answer[min(4+int(answer[0]), len(answer)):]
	}
	return rows, inTransaction, ok
}

// requestTap holds a COMMIT back, after it has had the node's side cut.
type requestTap struct{ *taps }

// Pipe implements toxics.Toxic.
func (p *requestTap) Pipe(stub *toxics.ToxicStub) {
	commit := []byte("\x07\x00\x00\x00\x03COMMIT")
	for {
		select {
		case <-stub.Interrupt:
			return
		case chunk := <-stub.Input:
			if chunk == nil {
				stub.Close()
				return
			}
			if bytes.Equal(chunk.Data, commit) && p.delayed.hit() {
				select {
				case p.hangUp <- struct{}{}:
					time.Sleep(lateBy)
				case <-time.After(lateBy): // The transaction wrote nothing.
				}
			}
			stub.Output <- chunk
		}
	}
}
