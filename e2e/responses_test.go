package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// stream answers with a status, and then writes a piece at each tick until the sender leaves.
func stream(status int, piece string, tick time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		w.WriteHeader(status)
		for {
			_, _ = io.WriteString(w, piece)
			w.(http.Flusher).Flush()
			select {
			case <-request.Context().Done():
				return
			case <-time.After(tick):
			}
		}
	}
}

func TestOddAnswersAreCutShortAndHarmNothing(t *testing.T) {
	t.Parallel()
	_, shop := own(t, "--delivery-timeout", "3s")
	cases := []struct {
		name     string
		answer   http.HandlerFunc
		code     int
		response string
		*hook
	}{
		{name: "endless", answer: stream(200, strings.Repeat("e", 8192), 0), code: 200, response: strings.Repeat("e", 4096)},
		{name: "huge", answer: rig.Reply(500, strings.Repeat("h", 8<<20)), code: 500, response: strings.Repeat("h", 4096)},
		{name: "slow", answer: stream(500, "s", 50*time.Millisecond), code: 500, response: "s"},
		{name: "binary", answer: rig.Reply(200, "ok"+strings.Repeat("\x00\xff\xc3\x1b", 2000)), code: 200, response: "ok"},
		{name: "cut inside a letter", answer: rig.Reply(200, "x"+strings.Repeat("😀", 2000)), code: 200, response: "x" + strings.Repeat("😀", 1023)},
		{name: "silent", answer: rig.Hang},
	}
	for i, tc := range cases {
		cases[i].hook = shop.hook()
		cases[i].Answer(tc.answer, rig.Status(200))
	}
	shop.publish(1)
	for _, tc := range cases {
		state := api.Pending
		if tc.code == 200 {
			state = api.Delivered
		}
		attempt := shop.awaitDelivery(idOf(tc.Wait(1)[0]), state, 1).Attempts[0]
		if attempt.Status != tc.code || !strings.HasPrefix(attempt.Response, tc.response) || len(attempt.Response) > 4096 {
			t.Errorf("%s: status %d, and %d bytes: %.40q", tc.name, attempt.Status, len(attempt.Response), attempt.Response)
		}
		if tc.code == 0 && (attempt.DurationMs < 2900 || !strings.Contains(attempt.Error, "timeout")) {
			t.Errorf("%s: %+v", tc.name, attempt)
		}
	}
	shop.publish(2)
	for _, tc := range cases {
		shop.awaitDelivery(idOf(tc.Wait(2)[1]), api.Delivered, 1)
	}
}
