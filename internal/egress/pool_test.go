package egress

import (
	"crypto/tls"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestIdleConnectionClosedByTheReceiver(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]func(peer){
		"at once":                    func(peer) {},
		"as the next request comes":  func(p peer) { p.request() },
		"with a 408 as it comes":     func(p peer) { p.request(); p.say("HTTP/1.1 408 Timeout\r\nConnection: close\r\n\r\n") },
		"with a 408 that came early": func(p peer) { p.say("HTTP/1.1 408 Timeout\r\nConnection: close\r\n\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plainAndTLS(t, func(t *testing.T, c *Client, config *tls.Config) {
				r := listen(t, config, func(p peer) {
					p.request()
					p.say(okAnswer)
					after(p)
				})
				for i := range 5 {
					got := mustDo(t, c, post(r.url))
					if got.Status != 200 || strings.HasSuffix(name, "comes") && got.Resent != (i > 0) {
						t.Fatalf("request %d got %+v", i, got)
					}
				}
			})
		})
	}
}

func TestStrayAnswerIsNotTakenForTheNext(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("quiet cannot look into a socket on Windows")
	}
	plainAndTLS(t, func(t *testing.T, c *Client, config *tls.Config) {
		answered, strayed := make(chan struct{}), make(chan struct{})
		r := listen(t, config, func(p peer) {
			if p.number > 1 {
				answering("HTTP/1.1 500 Error\r\nContent-Length: 0\r\n\r\n")(p)
				return
			}
			p.request()
			p.say(okAnswer)
			<-answered
			p.say(okAnswer)
			close(strayed)
			p.hang()
		})
		mustDo(t, c, post(r.url))
		close(answered)
		await(t, strayed)
		if got := mustDo(t, c, post(r.url)); got.Status != 500 {
			t.Errorf("status %d, want the 500 that answers this request", got.Status)
		}
	})
}

// An answer that exactly fills the reader leaves the rest of its record inside TLS.
func TestStrayBytesInsideTLSAreNoticed(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	config := trustedTLS(c)
	config.DynamicRecordSizingDisabled = true
	const head = "HTTP/1.1 200 OK\r\nContent-Length: 4055\r\n\r\n"
	r := listen(t, config, answering(head+strings.Repeat("x", 4096-len(head))+"stray\r\n"))
	for range 2 {
		if got := mustDo(t, c, post(r.url)); len(got.Body) != 4055 {
			t.Fatalf("got %d bytes", len(got.Body))
		}
	}
}

func TestManyRequestsAtOnce(t *testing.T) {
	t.Parallel()
	const hanging = 1000
	arrived, release := make(chan struct{}, hanging), make(chan struct{})
	r := listen(t, nil, func(p peer) {
		for head := p.head(); head != ""; head = p.head() {
			if strings.Contains(head, "/hang") {
				arrived <- struct{}{}
				<-release
			}
			p.say(okAnswer)
		}
	})
	c := newClient(t)
	for range 2 {
		var requests sync.WaitGroup
		for range hanging {
			requests.Go(func() {
				if _, err := c.Do(t.Context(), Request{URL: r.url + "/hang", Timeout: patience}); err != nil {
					t.Error(err)
				}
			})
			await(t, arrived)
		}
		mustDo(t, c, Request{URL: r.url})
		for range hanging {
			release <- struct{}{}
		}
		requests.Wait()
	}
	if n := r.connections.Load(); n != hanging+1 {
		t.Errorf("%d connections, want the second round to reuse the %d of the first", n, hanging+1)
	}
}

func TestIdleConnectionsAreFreed(t *testing.T) {
	t.Parallel()
	callAnother := func(t *testing.T, c *Client, _ string) { mustDo(t, c, post(listen(t, nil, answering(okAnswer)).url)) }
	for name, tc := range map[string]struct {
		limit func(*limits)
		then  func(t *testing.T, c *Client, url string)
		left  int64
	}{
		"by idle time":           {func(l *limits) { l.idleTime = 10 * time.Millisecond }, func(*testing.T, *Client, string) {}, 0},
		"by Close":               {func(*limits) {}, func(_ *testing.T, c *Client, _ string) { c.Close() }, 0},
		"for a newer connection": {func(l *limits) { l.idleBytes = idlePlainBytes }, callAnother, 1},
		"for a newer origin":     {func(l *limits) { l.origins = 1 }, callAnother, 1},
		"by age, although in use": {func(l *limits) { l.age = 0 }, func(t *testing.T, c *Client, url string) {
			if mustDo(t, c, post(url)).Resent {
				t.Error("the request counts as resent")
			}
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			closed := make(chan struct{})
			r := listen(t, nil, func(p peer) {
				answering(okAnswer)(p)
				if p.number == 1 {
					close(closed)
				}
			})
			l := limits{idleBytes: 1 << 20, idleTime: time.Hour, age: time.Hour, origins: 10, newOriginsPerSecond: 1 << 30}
			tc.limit(&l)
			c := newClient(t)
			c.pools = newPools(l)
			mustDo(t, c, post(r.url))
			tc.then(t, c, r.url)
			await(t, closed)
			if idle := c.pools.idleBytes.Load() / idlePlainBytes; idle != tc.left {
				t.Errorf("%d connections are idle, want %d", idle, tc.left)
			}
		})
	}
}

func TestOriginWithoutAPoolIsStillCalled(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.pools = newPools(limits{idleBytes: 1 << 20, idleTime: time.Hour, age: time.Hour, origins: 1})
	first, second := listen(t, nil, answering(okAnswer)), listen(t, nil, answering(okAnswer))
	for range 2 {
		mustDo(t, c, post(first.url))
		mustDo(t, c, post(second.url))
	}
	if first.connections.Load() != 1 || second.connections.Load() != 2 {
		t.Errorf("%d and %d connections, want 1 and 2", first.connections.Load(), second.connections.Load())
	}
}

// The dispatcher splits a batch only if no send of it may have been processed unnoticed.
func TestFailedRepeatIsNotUnsent(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	config := trustedTLS(c)
	var handshakes atomic.Int64
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if handshakes.Add(1) > 1 {
			return nil, errors.New("no more")
		}
		return nil, nil
	}
	r := listen(t, config, func(p peer) {
		p.request()
		p.say(okAnswer)
		p.request()
	})
	mustDo(t, c, post(r.url))
	_, err := c.Do(t.Context(), post(r.url))
	wantError(t, err, TLS, "internal error", false)
	_, err = c.Do(t.Context(), post(r.url))
	wantError(t, err, TLS, "internal error", true)
}
