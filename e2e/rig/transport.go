package rig

import "net/http"

// Tests that run side by side share http.DefaultTransport. Closing an httptest.Server closes that
// transport's idle connections, which now and then fails a request of another test. The wrapper
// has no method to close them.
func init() { //nolint:gochecknoinits // It must be in place before the first test starts.
	http.DefaultTransport = struct{ http.RoundTripper }{http.DefaultTransport}
}
