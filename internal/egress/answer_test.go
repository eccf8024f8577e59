package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestAnswers(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 200 OK\r\n"
	full := strings.Repeat("x", MaxBodyBytes)
	sized := func(body string) string {
		return ok + "Content-Length: " + strconv.Itoa(len(body)) + "\r\n\r\n" + body
	}
	plain := Response{Status: 200, Body: []byte("ok")}
	for name, tc := range map[string]struct {
		answer  string
		hangsUp bool
		want    Response
		reused  bool
	}{
		"plain":           {answer: okAnswer, want: plain, reused: true},
		"no content":      {answer: "HTTP/1.1 204 No Content\r\n\r\n", want: Response{Status: 204}, reused: true},
		"interim answers": {answer: "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + okAnswer, want: plain, reused: true},
		"chunked":         {answer: ok + "Transfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\nX-Sum: 1\r\n\r\n", want: plain, reused: true},
		"large headers":   {answer: ok + "Set-Cookie: " + full + "\r\nContent-Length: 2\r\n\r\nok", want: plain, reused: true},
		"bare line feeds": {answer: "HTTP/1.1 200\nContent-Length: 2\n\nok", want: plain, reused: true},
		"binary":          {answer: sized("\x00\xff\x1b"), want: Response{Status: 200, Body: []byte("\x00\xff\x1b")}, reused: true},
		"just fits":       {answer: sized(full), want: Response{Status: 200, Body: []byte(full)}, reused: true},
		"huge":            {answer: sized(full + full), want: Response{Status: 200, Body: []byte(full), Truncated: true}},
		"ended by close":  {answer: "HTTP/1.0 200 OK\r\n\r\nok", hangsUp: true, want: plain},
		"asks to close":   {answer: ok + "Connection: close\r\nContent-Length: 2\r\n\r\nok", want: plain},
		"more than said":  {answer: okAnswer + "HTTP/1.1 500 Stray\r\n\r\n", want: plain},
		"less than said":  {answer: ok + "Content-Length: 9\r\n\r\nok", hangsUp: true, want: Response{Status: 200, Body: []byte("ok"), Truncated: true}},
		"bad chunk":       {answer: ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\nzz\r\n", want: Response{Status: 200, Body: []byte("ok"), Truncated: true}},
		"upgrade":         {answer: "HTTP/1.1 101 Switching Protocols\r\n\r\n", want: Response{Status: 101}},
		"redirect": {
			answer: "HTTP/1.1 307 Moved\r\nlocation: /next\r\nretry-after: 7\r\ncontent-type: text/html\r\nContent-Length: 0\r\n\r\n",
			want:   Response{Status: 307, Location: "/next", RetryAfter: "7", ContentType: "text/html"}, reused: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plainAndTLS(t, func(t *testing.T, c *Client, config *tls.Config) {
				r := listen(t, config, func(p peer) {
					for p.request() && p.say(tc.answer) && !tc.hangsUp {
						continue
					}
				})
				for range 2 {
					if got := mustDo(t, c, post(r.url)); !reflect.DeepEqual(got, tc.want) {
						t.Fatalf("got status %d, %d bytes %.20q, truncated %t, resent %t", got.Status, len(got.Body), got.Body, got.Truncated, got.Resent)
					}
				}
				if reused := r.connections.Load() == 1; reused != tc.reused {
					t.Errorf("reused is %t", reused)
				}
			})
		})
	}
}

func TestEndlessBodyIsCut(t *testing.T) {
	t.Parallel()
	for head, piece := range map[string]string{"\r\n": "endless", "Transfer-Encoding: chunked\r\n\r\n": "1\r\nx\r\n"} {
		stopped := make(chan struct{})
		r := listen(t, nil, func(p peer) {
			p.request()
			for more := p.say("HTTP/1.1 200 OK\r\n" + head); more; {
				more = p.say(strings.Repeat(piece, 1000))
			}
			close(stopped)
		})
		if got := mustDo(t, newClient(t), post(r.url)); got.Status != 200 || !got.Truncated || len(got.Body) != MaxBodyBytes {
			t.Errorf("got status %d, %d bytes, truncated %t", got.Status, len(got.Body), got.Truncated)
		}
		await(t, stopped)
	}
}

func TestTimeoutCoversATricklingBody(t *testing.T) {
	t.Parallel()
	r := listen(t, nil, func(p peer) {
		p.request()
		p.say("HTTP/1.1 202 Accepted\r\n\r\n")
		for p.say("x") {
			<-time.After(20 * time.Millisecond)
		}
	})
	request := post(r.url)
	request.Timeout = 2 * time.Second
	if got := mustDo(t, newClient(t), request); got.Status != 202 || !got.Truncated || len(got.Body) == MaxBodyBytes {
		t.Errorf("got status %d, %d bytes, truncated %t", got.Status, len(got.Body), got.Truncated)
	}
}

func TestNoAnswer(t *testing.T) {
	t.Parallel()
	forever := func(first, again string) func(peer) {
		return func(p peer) {
			for more := p.say(first); more; {
				more = p.say(again)
			}
		}
	}
	for name, tc := range map[string]struct {
		serve func(peer)
		words string
	}{
		"hangs up":           {func(peer) {}, "without an answer"},
		"resets":             {func(p peer) { _ = p.Conn.(*net.TCPConn).SetLinger(0) }, "without an answer"},
		"half a head":        {func(p peer) { p.say("HTTP/1.1 200 OK\r\nA: b\r\n") }, "in the middle"},
		"not HTTP":           {func(p peer) { p.say("220 s3cret ESMTP\r\n\r\n") }, "not valid HTTP"},
		"status 0":           {func(p peer) { p.say("HTTP/1.1 000 None\r\n\r\n") }, "not valid HTTP"},
		"endless header":     {forever("HTTP/1.1 200 OK\r\nA: ", strings.Repeat("s3cret", 500)), "too long"},
		"endless 1xx series": {forever("", "HTTP/1.1 102 Processing\r\n\r\n"), "too long"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := listen(t, nil, func(p peer) {
				p.request()
				tc.serve(p)
			})
			url := strings.Replace(r.url, "//", "//me:s3cret@", 1) + "/s3cret?s3cret"
			_, err := newClient(t).Do(t.Context(), post(url))
			wantError(t, err, Broken, tc.words, false)
			if n := r.connections.Load(); n != 1 {
				t.Errorf("sent %d times", n)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	r := listen(t, nil, func(peer) { <-t.Context().Done() })
	for name, tc := range map[string]struct {
		url, words string
		size       int
		unsent     bool
	}{
		"waiting for the answer": {r.url, "no answer", 2, false},
		"writing the body":       {r.url, "no answer", 16 << 20, false},
		"shaking hands":          {strings.Replace(r.url, "http", "https", 1), "no TLS handshake", 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := newClient(t).Do(t.Context(), Request{URL: tc.url, Body: make([]byte, tc.size), Timeout: time.Second})
			wantError(t, err, Timeout, tc.words, tc.unsent)
		})
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	r := listen(t, nil, func(p peer) {
		p.request()
		cancel()
		p.hang()
	})
	c := newClient(t)
	for _, unsent := range []bool{false, true} {
		_, err := c.Do(ctx, post(r.url))
		wantError(t, err, Cancelled, "cancelled", unsent)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%v does not wrap the context's error", err)
		}
	}
}
