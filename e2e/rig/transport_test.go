package rig_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestClosingAServerLeavesOtherTestsConnectionsOpen(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(r.RemoteAddr))
	}))
	defer server.Close()

	before := call(t, http.MethodGet, server.URL, "")
	httptest.NewServer(http.NotFoundHandler()).Close()
	if after := call(t, http.MethodGet, server.URL, ""); after != before {
		t.Errorf("the second request came on a new connection: %s, then %s", before, after)
	}
}
