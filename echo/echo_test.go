package echo_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/waggle/waggle/echo"
	"github.com/waggle/waggle/internal/egress"
)

func shake(ctx context.Context, uri string, headers ...egress.Header) error {
	c := egress.New(egress.Config{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	defer c.Close()
	return echo.Shake(ctx, c, uri, headers)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// reply answers with a body in which ECHO stands for the challenge. Like PHP, it calls everything HTML.
func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "ECHO", r.FormValue("echo")))
	}
}

func wantDiagnosis(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %q", err, words)
	}
	if text := err.Error(); len(text) > 700 || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		t.Errorf("the diagnosis is not short, plain text: %q", text)
	}
}

func TestShakeKeepsTheQueryAndSendsTheHeaders(t *testing.T) {
	t.Parallel()
	requests := make(chan *http.Request, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		reply(http.StatusCreated, "ECHO")(w, r)
	})
	seen := map[string]bool{}
	for given, want := range map[string]string{
		"":                 "/?",
		"/hook?":           "/hook?",
		"/hook?z=%2f&a=+":  "/hook?z=%2f&a=+&",
		"/hook?a&":         "/hook?a&",
		"/hook#top?a":      "/hook?",
		"/hook?a=ü b#c \n": "/hook?a=%C3%BC%20b&",
	} {
		if err := shake(t.Context(), url+given, egress.Header{Name: "X-Shop", Value: "berlin"}); err != nil {
			t.Fatalf("%q: %v", given, err)
		}
		r := <-requests
		if !regexp.MustCompile("^"+regexp.QuoteMeta(want)+"echo=[0-9a-f]{32}$").MatchString(r.RequestURI) ||
			r.Method != http.MethodGet || r.Header.Get("X-Shop") != "berlin" || seen[r.FormValue("echo")] {
			t.Errorf("%q went out as %s %s with %v", given, r.Method, r.RequestURI, r.Header)
		}
		seen[r.FormValue("echo")] = true
	}
}

func TestByteOrderMarkIsNoPartOfTheAnswer(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"UTF-8": reply(200, "\ufeffECHO"),
		"UTF-16": func(w http.ResponseWriter, r *http.Request) {
			reply(200, "\xff\xfe"+strings.Join(strings.Split(r.FormValue("echo"), ""), "\x00")+"\x00")(w, r)
		},
	} {
		if err := shake(t.Context(), serve(t, handler)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRefusalOfNoEchoNamesTheFlag(t *testing.T) {
	t.Parallel()
	url := serve(t, reply(405, ""))
	wantDiagnosis(t, shake(t.Context(), url+"/hook?noecho"), "--echo optional")
	if err := shake(t.Context(), url); err == nil || strings.Contains(err.Error(), "--echo") {
		t.Errorf("without noecho the error is %v", err)
	}
}

func TestWrongAnswers(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		words   string
	}{
		"401":            {reply(401, "no\ntoken"), `status 401 Unauthorized and "no\ntoken". The handshake has no signature`},
		"404":            {reply(404, "<html>gone"), "status 404 Not Found. Check the URL's path"},
		"405":            {reply(405, ""), "status 405 Method Not Allowed. Answer the GET"},
		"500, but right": {reply(500, "ECHO"), "status 500"},
		"empty":          {reply(204, ""), "204 No Content with an empty body"},
		"quotes":         {reply(200, `"ECHO"`), "in quotes"},
		"quotes and LF":  {reply(200, "\"ECHO\"\n"), "in quotes"},
		"BOM and LF":     {reply(200, "\ufeffECHO\n"), "white space"},
		"two BOMs":       {reply(200, "\ufeff\ufeffECHO\n"), "BOM"},
		"white space":    {reply(200, " ECHO\r\n"), `white space around the echo value: " " before it and "\r\n" after it`},
		"page":           {reply(200, "\n<!DOCTYPE html><title>Login</title>"), "HTML page"},
		"PHP warning":    {reply(200, "<br />\n<b>Warning</b>ECHO"), "HTML page"},
		"JSON":           {reply(200, `{"echo":"ECHO"}`), "more than the echo value"},
		"other text":     {reply(200, "OK"), `the answer is "OK", not the echo value`},
		"binary":         {reply(200, "\x00\xff\x1b[2J"), `"\x00\xff\x1b[2J"`},
		"huge":           {reply(200, strings.Repeat("\x01", 1<<20)), `\x01"…`},
		"redirect": {func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hook/" {
				reply(200, "ECHO")(w, r)
				return
			}
			http.Redirect(w, r, "/hook/?"+r.URL.RawQuery, http.StatusMovedPermanently)
		}, `301 Moved Permanently, a redirect to "/hook/"`},
		"endless": {func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, r.FormValue("echo"))
			}
		}, "more than the echo value"},
		"right, but broken off": {func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "99")
			reply(200, "ECHO")(w, r)
		}, "broke off"},
		"hangs up": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "without an answer. Check"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantDiagnosis(t, shake(t.Context(), serve(t, tc.handler)), tc.words)
		})
	}
}

func TestSlowAnswers(t *testing.T) {
	t.Parallel()
	for name, starts := range map[string]bool{"silent": false, "right, but never ends": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if starts {
					reply(200, "ECHO")(w, r)
					_ = http.NewResponseController(w).Flush()
				}
				<-r.Context().Done()
			})
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			wantDiagnosis(t, shake(ctx, url), "timeout")
		})
	}
}

func TestNoAnswer(t *testing.T) {
	t.Parallel()
	plain := serve(t, reply(200, "ECHO"))
	selfSigned := httptest.NewUnstartedServer(reply(200, "ECHO"))
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()

	// Nothing listens on the port that this connection comes from.
	held, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", strings.TrimPrefix(plain, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()

	for uri, words := range map[string]string{
		// DNS cannot carry so long a label, so no name server is asked.
		"http://" + strings.Repeat("a", 64) + ".invalid": "name lookup",
		"http://" + held.LocalAddr().String():            "refused. Start the receiver",
		selfSigned.URL:                                   "certificate",
		strings.Replace(plain, "http", "https", 1):       "does not speak TLS",
	} {
		wantDiagnosis(t, shake(t.Context(), uri), words)
	}
	wantDiagnosis(t, echo.Shake(t.Context(), egress.New(egress.Config{}), plain, nil), "--allow-targets")
}

func TestDeclined(t *testing.T) {
	t.Parallel()
	for rest, want := range map[string]bool{
		"?noecho": true, "?a=1&NoEcho=": true, "?noecho=1#top": true, "?a=%zz;b&noecho": true,
		"": false, "noecho": false, "?a=noecho": false, "?noechoes": false, "#?noecho": false,
	} {
		if got := echo.Declined("https://shop.example/" + rest); got != want {
			t.Errorf("Declined(…/%s) = %t", rest, got)
		}
	}
}
