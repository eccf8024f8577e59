package egress

import (
	"bytes"
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestRequestOnTheWire(t *testing.T) {
	t.Parallel()
	const agent = "User-Agent: waggle/test\r\nAccept: */*\r\nAccept-Encoding: identity\r\n"
	for name, tc := range map[string]struct {
		request Request
		want    string
	}{
		"names keep their case and order": {
			Request{Method: "POST", URL: "http://HOST/hook", Body: []byte("{}"), Headers: []Header{{"ms-signature", "x"}, {"X-BpNexT-NET-Module", "ü"}}},
			"POST /hook HTTP/1.1\r\nHost: HOST\r\n" + agent + "Content-Length: 2\r\nms-signature: x\r\nX-BpNexT-NET-Module: ü\r\n\r\n",
		},
		"an empty POST has a length": {
			Request{Method: "POST", URL: "http://HOST"},
			"POST / HTTP/1.1\r\nHost: HOST\r\n" + agent + "Content-Length: 0\r\n\r\n",
		},
		"path and query stay as given": {
			Request{URL: "http://HOST//a/../b%2fc/(x)!y:@?z=1&a=%7e;b+c&&#part"},
			"GET //a/../b%2fc/(x)!y:@?z=1&a=%7e;b+c&& HTTP/1.1\r\nHost: HOST\r\n" + agent + "\r\n",
		},
		"what people type is escaped": {
			Request{URL: " HTTP://HOST/mein büro%2F?q=a ß\r\n"},
			"GET /mein%20b%C3%BCro%2F?q=a%20%C3%9F HTTP/1.1\r\nHost: HOST\r\n" + agent + "\r\n",
		},
		"what strict servers refuse is escaped": {
			Request{URL: "http://me:ü |%@HOST/50%/{a}?shops=a|b&c[]=\"<^`\\>&d=5%a"},
			"GET /50%25/%7Ba%7D?shops=a%7Cb&c%5B%5D=%22%3C%5E%60%5C%3E&d=5%25a HTTP/1.1\r\nHost: HOST\r\n" + agent +
				"Authorization: Basic bWU6w7wgfCU=\r\n\r\n",
		},
		"userinfo is Basic Auth": {
			Request{URL: "http://me:p%40ss@HOST?a=/"},
			"GET /?a=/ HTTP/1.1\r\nHost: HOST\r\n" + agent + "Authorization: Basic bWU6cEBzcw==\r\n\r\n",
		},
		"own headers replace the defaults": {
			Request{URL: "http://me:pw@HOST/", Headers: []Header{{"user-agent", "shop"}, {"AUTHORIZATION", "Bearer x"}, {"accept", "text/plain"}, {"cookie", "a=b;c"}}},
			"GET / HTTP/1.1\r\nHost: HOST\r\nAccept-Encoding: identity\r\nuser-agent: shop\r\nAUTHORIZATION: Bearer x\r\naccept: text/plain\r\ncookie: a=b;c\r\n\r\n",
		},
		"unsendable names stay out": {
			Request{URL: "http://HOST/", Headers: []Header{{"host", "a"}, {"Transfer-encoding", "chunked"}, {"My Header", "b"}, {"", "c"}, {"A\r\nB", "d"}}},
			"GET / HTTP/1.1\r\nHost: HOST\r\n" + agent + "\r\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			heads := make(chan string, 1)
			r := listen(t, nil, func(p peer) {
				heads <- p.head()
				p.say(okAnswer)
				p.hang()
			})
			host := strings.NewReplacer("HOST", strings.TrimPrefix(r.url, "http://"))
			tc.request.URL = host.Replace(tc.request.URL)
			mustDo(t, newClient(t), tc.request)
			if got, want := await(t, heads), host.Replace(tc.want); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestInvalidRequestIsNotSent(t *testing.T) {
	t.Parallel()
	r := listen(t, nil, answering(okAnswer))
	for words, request := range map[string]Request{
		"X-Token":   {URL: r.url, Headers: []Header{{"X-Token", "s3cret\r\nX-More: 1"}}},
		"method":    {URL: r.url, Method: "GET /s3cret"},
		"malformed": {URL: r.url + "/s3cret\r\nX-More: 1"},
	} {
		_, err := newClient(t).Do(t.Context(), request)
		wantError(t, err, Invalid, words, true)
	}
}

func TestRequireHTTPS(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.config.RequireHTTPS = true
	plain := listen(t, nil, answering(okAnswer))
	_, err := c.Do(t.Context(), post(plain.url))
	wantError(t, err, Insecure, "--require-https", true)
	mustDo(t, c, post(listen(t, trustedTLS(c), answering(okAnswer)).url))
}

func TestBodiesArriveWhole(t *testing.T) {
	t.Parallel()
	plainAndTLS(t, func(t *testing.T, c *Client, config *tls.Config) {
		bodies := make(chan []byte, 1)
		// This receiver answers before it reads, which must not cut the body short.
		r := listen(t, config, func(p peer) {
			for {
				request, err := http.ReadRequest(p.Reader)
				if err != nil || !p.say(okAnswer) {
					return
				}
				body, _ := io.ReadAll(request.Body)
				bodies <- body
			}
		})
		for _, size := range []int{0, 1, maxInlineBytes, maxInlineBytes + 1, 16 << 20, 5} {
			request, want := post(r.url), bytes.Repeat([]byte("0123456"), size/7+1)[:size]
			request.Body = bytes.Clone(want)
			mustDo(t, c, request)
			clear(request.Body)
			if got := await(t, bodies); !bytes.Equal(got, want) {
				t.Fatalf("a body of %d bytes arrived changed, with %d", size, len(got))
			}
		}
		if n := r.connections.Load(); n != 1 {
			t.Errorf("%d connections, want 1", n)
		}
	})
}

func TestRefusalWhileTheBodyIsWritten(t *testing.T) {
	t.Parallel()
	for name, hangsUp := range map[string]bool{"then hangs up": true, "then reads no more": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plainAndTLS(t, func(t *testing.T, c *Client, config *tls.Config) {
				r := listen(t, config, func(p peer) {
					p.head()
					p.say("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
					if !hangsUp {
						<-t.Context().Done()
					}
				})
				request := post(r.url)
				request.Body, request.Timeout = make([]byte, 16<<20), 60*patience
				statuses := make(chan int)
				go func() {
					response, _ := c.Do(t.Context(), request)
					clear(request.Body)
					statuses <- response.Status
				}()
				if status := await(t, statuses); status != http.StatusRequestEntityTooLarge {
					t.Errorf("status %d, want 413", status)
				}
			})
		})
	}
}
