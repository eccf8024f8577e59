package rig_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
)

func TestReceiverFollowsItsScriptAndKeepsHandshakesApart(t *testing.T) {
	t.Parallel()
	receiver := rig.NewReceiver(t)
	receiver.Answer(rig.Reply(http.StatusServiceUnavailable, "later"), rig.Reply(http.StatusOK, "thanks"))

	got := []string{
		call(t, http.MethodGet, receiver.URL+"/hook?echo=abc", ""),
		call(t, http.MethodPost, receiver.URL, "first"),
		call(t, http.MethodPost, receiver.URL, "second"),
		call(t, http.MethodPost, receiver.URL, "third"),
	}
	want := []string{"200 OK: abc", "503 Service Unavailable: later", "200 OK: thanks", "200 OK: thanks"}
	if !slices.Equal(got, want) {
		t.Errorf("answers are %q, want %q", got, want)
	}
	if requests := receiver.Wait(3); len(requests) != 3 || string(requests[1].Body) != "second" {
		t.Errorf("recorded %+v", requests)
	}
	if shakes := receiver.Handshakes(); len(shakes) != 1 || shakes[0].URL.Path != "/hook" {
		t.Errorf("recorded the handshakes %+v", shakes)
	}
}

func call(t *testing.T, method, url, body string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	rig.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	rig.Check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	return response.Status + ": " + string(answer)
}
