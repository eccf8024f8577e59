// Package distance puts a database server at a distance: it is a proxy on
// loopback that holds every request back for a fixed time, and counts round trips.
package distance

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"time"
)

// Proxy forwards connections to one server.
type Proxy struct {
	// URL is the database's, by way of the proxy.
	URL string

	server     string
	delay      atomic.Int64
	stop       context.CancelFunc
	roundTrips atomic.Int64
}

// Start returns a proxy through which the database at a URL answers later by delay.
func Start(database string, delay time.Duration) (*Proxy, error) {
	location, err := url.Parse(database)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { listener.Close() })
	p := &Proxy{server: location.Host, stop: stop}
	p.SetDelay(delay)
	location.Host = listener.Addr().String()
	p.URL = location.String()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(ctx, client)
		}
	}()
	return p, nil
}

// SetDelay changes the delay, also for the connections that are open.
func (p *Proxy) SetDelay(delay time.Duration) { p.delay.Store(int64(delay)) }

// Stop closes the proxy and all its connections.
func (p *Proxy) Stop() { p.stop() }

// RoundTrips returns how often so far a client has spoken after an answer, on all connections together.
func (p *Proxy) RoundTrips() int64 { return p.roundTrips.Load() }

// piece is what one read took from a client, and when the server is to get it.
type piece struct {
	data []byte
	due  time.Time
}

// serve ends when either side closes its connection.
func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()

	answers := &watchedWriter{to: client}
	pieces := make(chan piece, 256)
	go p.readRequests(client, answers, pieces)
	go forward(pieces, server)
	_, _ = io.Copy(answers, server) // An error ends the connection, which both sides notice.
}

// quit is MySQL's COM_QUIT, with which a pool closes an idle connection. Nobody waits for an answer to it.
const quit = "\x01\x00\x00\x00\x01"

// readRequests goes on reading while earlier pieces wait, so a long request is delayed only once.
func (p *Proxy) readRequests(client net.Conn, answers *watchedWriter, pieces chan<- piece) {
	defer close(pieces)
	buffer := make([]byte, 256<<10)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		if answers.written.Swap(false) && string(buffer[:n]) != quit {
			p.roundTrips.Add(1)
		}
		pieces <- piece{data: append([]byte(nil), buffer[:n]...), due: time.Now().Add(time.Duration(p.delay.Load()))}
	}
}

func forward(pieces <-chan piece, server net.Conn) {
	defer func() {
		server.Close()
		// The remaining pieces are drained, so that readRequests does not block on a full channel.
		for range pieces {
			continue
		}
	}()
	timer, err := newTimer()
	if err != nil {
		return
	}
	defer timer.Close()
	for next := range pieces {
		if err := timer.sleep(time.Until(next.due)); err != nil {
			return
		}
		if _, err := server.Write(next.data); err != nil {
			return
		}
	}
}

// watchedWriter notes that it was written to.
type watchedWriter struct {
	to      io.Writer
	written atomic.Bool
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.written.Store(true)
	return w.to.Write(data)
}
