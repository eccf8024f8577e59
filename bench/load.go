package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// load hands a round's events to the subject.
type load interface {
	// prepare does what must not be timed.
	prepare(t *tally) error
	// publish returns once every event is accepted.
	publish(ctx context.Context, t *tally) error
	close()
}

// callers is a load of publishers, each with a connection of its own and one call
// at a time. Like the receiver it is kept lean: a call is one write and one read.
type callers struct {
	stage *stage
	// heads holds each account's request, up to the value of Content-Length.
	heads      [][]byte
	sendHead   string
	publishers []*publisher
}

type publisher struct {
	net.Conn
	in         *bufio.Reader
	head, body []byte
	answer     bytes.Buffer
}

func dialCallers(s *stage) (*callers, error) {
	c := &callers{stage: s}
	host, path := strings.TrimPrefix(s.subject.url, "http://"), "/events"
	if s.via == directSends {
		path = "/sends"
		c.sendHead = fmt.Sprintf(`{"Url":%q,"SigningSecretName":%q,"Label":%q,"Payload":`, s.receiver.url(0, 0), secretName, sendLabel)
	}
	for _, account := range s.credentials {
		basic := base64.StdEncoding.EncodeToString([]byte(account.Username + ":" + account.Password))
		c.heads = append(c.heads, fmt.Appendf(nil,
			"POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Basic %s\r\n%s: %s\r\nContent-Type: application/json\r\nContent-Length: ",
			api.Prefix+path, host, basic, api.HeaderAPIKey, account.APIKey))
	}
	nodes := s.subject.urls()
	for i := range s.publishers {
		conn, err := net.Dial("tcp", strings.TrimPrefix(nodes[i%len(nodes)], "http://"))
		if err != nil {
			c.close()
			return nil, err
		}
		c.publishers = append(c.publishers, &publisher{Conn: conn, in: bufio.NewReader(conn)})
	}
	return c, nil
}

func (c *callers) prepare(*tally) error { return nil }

func (c *callers) close() {
	for _, p := range c.publishers {
		p.Close()
	}
}

func (c *callers) publish(ctx context.Context, t *tally) error {
	defer context.AfterFunc(ctx, c.close)()
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	start, perCall := time.Now(), c.stage.perCall
	for _, p := range c.publishers {
		group.Go(func() error {
			for ctx.Err() == nil {
				index := int(next.Add(int64(perCall))) - perCall
				if index >= t.count {
					return nil
				}
				if pace := c.stage.perSecond; pace > 0 {
					time.Sleep(time.Until(start.Add(time.Duration(index) * time.Second / time.Duration(pace))))
				}
				if err := c.call(p, t, index, min(index+perCall, t.count)); err != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// call publishes the events with the indexes from, up to but not including to.
func (c *callers) call(p *publisher, t *tally, from, to int) error {
	p.body = c.appendBody(p.body[:0], t, from, to)
	caller := t.accountOf(from)
	if c.stage.spread {
		caller = 0
	}
	p.head = append(p.head[:0], c.heads[caller]...)
	p.head = append(strconv.AppendInt(p.head, int64(len(p.body)), 10), "\r\n\r\n"...)
	sent := t.now()
	// The deadline also ends a series of refusals.
	if err := p.SetDeadline(time.Now().Add(rig.Patience)); err != nil {
		return err
	}
	for {
		wait, err := p.exchange()
		if err != nil {
			return fmt.Errorf("publishing %s: %w", orderNumber(t.first+from), err)
		}
		if wait == 0 {
			break
		}
		t.refusals.Add(1)
		time.Sleep(wait)
	}
	answered := t.now()
	for i := from; i < to; i++ {
		t.events[i].sent.Store(sent)
		t.events[i].answered.Store(answered)
	}
	return nil
}

func (c *callers) appendBody(dst []byte, t *tally, from, to int) []byte {
	switch {
	case c.stage.via == directSends:
		return append(c.stage.orders.appendData(append(dst, c.sendHead...), t.first+from), '}')
	case c.stage.perCall == 1:
		return c.appendEvent(dst, t, from)
	}
	dst = append(dst, '[')
	for index := from; index < to; index++ {
		dst = append(c.appendEvent(dst, t, index), ',')
	}
	return append(dst[:len(dst)-1], ']')
}

func (c *callers) appendEvent(dst []byte, t *tally, index int) []byte {
	dst = c.stage.orders.appendEvent(dst, t.first+index)
	if c.stage.spread {
		dst = fmt.Appendf(dst, `,"Account":%q`, c.stage.credentials[t.accountOf(index)].Username)
	}
	if c.stage.keys {
		// Random keys, such as UUIDs, are the hardest on an index.
		dst = fmt.Appendf(dst, `,"IdempotencyKey":"%016x%016x"`, rand.Uint64(), rand.Uint64())
	}
	return append(dst, '}')
}

// exchange makes the call once. If the gateway is behind, it returns how long to wait before repeating it.
func (p *publisher) exchange() (wait time.Duration, err error) {
	request := net.Buffers{p.head, p.body}
	if _, err := request.WriteTo(p.Conn); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(p.in, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	p.answer.Reset()
	if _, err := p.answer.ReadFrom(response.Body); err != nil || response.StatusCode == http.StatusAccepted {
		return 0, err
	}
	seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
	if response.StatusCode != http.StatusServiceUnavailable || err != nil || seconds < 1 || response.Close {
		return 0, fmt.Errorf("the answer is %s: %s", response.Status, &p.answer)
	}
	return time.Duration(seconds) * time.Second, nil
}
