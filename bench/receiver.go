package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/waggle/waggle/wire"
)

const (
	// secret signs every request. It is valid in all formats.
	secret = "whsec_d2FnZ2xlIGJlbmNobWFyayBzaWduaW5nIHNlY3JldCE="
	// One request in verifyEvery has its signature checked. Checking all would cost the driver as much as signing does.
	verifyEvery = 128

	answerOK      = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
	answerFailure = "HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\n\r\n"
)

// conduct is how a receiver answers. The zero value answers 200 at once, over HTTP.
type conduct struct {
	delay               time.Duration
	https, refuse, hang bool
}

// receiver serves all the webhooks of a stage. It shares the cores with what is
// measured, so it does without http.Server: a request costs one read and one write.
type receiver struct {
	conduct
	origin   string
	stop     context.CancelFunc
	tally    atomic.Pointer[tally]
	requests atomic.Int64
	hanging  atomic.Int64
}

func startReceiver(ctx context.Context, c conduct, certificate *tls.Config) (*receiver, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &receiver{conduct: c, origin: "http://" + listener.Addr().String()}
	if c.https {
		listener, r.origin = tls.NewListener(listener, certificate), "https://"+listener.Addr().String()
	}
	ctx, r.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				r.fail(fmt.Errorf("the receiver stopped: %w", err))
				return
			}
			go r.serve(ctx, conn)
		}
	}()
	return r, nil
}

// url is the address of an account's nth webhook.
func (r *receiver) url(account, webhook int) string {
	return fmt.Sprintf("%s/%d/%d", r.origin, account, webhook)
}

func (r *receiver) fail(err error) {
	if t := r.tally.Load(); t != nil {
		t.fail(err)
	}
}

// serve answers the requests on one connection until any error. The tally reports events that are lost that way as missing.
func (r *receiver) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	in := bufio.NewReader(conn)
	var body []byte
	for {
		request, err := http.ReadRequest(in)
		if err != nil || request.ContentLength < 0 {
			return
		}
		body = slices.Grow(body[:0], int(request.ContentLength))[:request.ContentLength]
		if _, err := io.ReadFull(in, body); err != nil {
			return
		}
		if r.hang && request.Method == http.MethodPost {
			r.hanging.Add(1)
			_, _ = in.WriteTo(io.Discard) // Until the sender gives up.
			r.hanging.Add(-1)
			return
		}
		if _, err := io.WriteString(conn, r.answer(request, body)); err != nil {
			return
		}
	}
}

func (r *receiver) answer(request *http.Request, body []byte) string {
	if request.Method == http.MethodGet {
		echo := request.URL.Query().Get("echo")
		return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(echo), echo)
	}
	if err := r.check(request, body); err != nil {
		r.fail(err)
	}
	time.Sleep(r.delay)
	if r.refuse {
		return answerFailure
	}
	return answerOK
}

func (r *receiver) check(request *http.Request, body []byte) error {
	if r.requests.Add(1)%verifyEvery == 1 {
		if _, err := wire.Verify(request.Header, body, secret, time.Now()); err != nil {
			return err
		}
	}
	t := r.tally.Load()
	first, second, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
	account, accountErr := strconv.Atoi(first)
	webhook, webhookErr := strconv.Atoi(second)
	if t == nil || accountErr != nil || webhookErr != nil || webhook < 0 || webhook >= len(t.webhooks) {
		return fmt.Errorf("a request arrived at %s, where none was expected", request.URL.Path)
	}
	return t.receive(account, webhook, body)
}

// loopbackCertificate returns the TLS settings of a server on 127.0.0.1, and writes what its clients must trust to path.
func loopbackCertificate(path string) (*tls.Config, error) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.TLS, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)
}
