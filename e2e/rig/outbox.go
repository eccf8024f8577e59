package rig

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"testing"

	"github.com/waggle/waggle/api"
)

// CreateOutbox creates the table waggle_outbox as a user does, with what `waggle outbox --schema` prints.
func CreateOutbox(database string) error {
	binary, err := Build()
	if err != nil {
		return err
	}
	cmd := exec.Command(binary, "outbox", "--schema")
	cmd.Env = Environ()
	schema, err := output(cmd)
	if err != nil {
		return err
	}
	return execute(database, schema)
}

// OutboxDatabase is [MySQL] for an application with an outbox.
func OutboxDatabase(t testing.TB) string {
	t.Helper()
	database := MySQL(t)
	Check(t, CreateOutbox(database))
	return database
}

// OutboxCommand prepares `waggle outbox`, which calls the node as someone.
func (p *Process) OutboxCommand(as api.Credentials, database string, flags ...string) *exec.Cmd {
	cmd := p.Command(append([]string{"outbox"}, flags...)...)
	cmd.Env = Environ(append(p.Env(as), "WAGGLE_FROM="+database)...)
	return cmd
}

// Forward answers as the node does, which makes a [Recorder] into a proxy before it.
func (p *Process) Forward() http.HandlerFunc {
	target, _ := url.Parse(p.URL) // The node has answered there.
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return proxy.ServeHTTP
}

// Lose has a request carried out, and then cuts the connection in place of the answer.
func Lose(answer http.HandlerFunc) http.HandlerFunc {
	return func(_ http.ResponseWriter, request *http.Request) {
		answer(httptest.NewRecorder(), request)
		panic(http.ErrAbortHandler)
	}
}
