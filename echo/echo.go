// Package echo makes the handshake by which a receiver agrees to get
// deliveries, and explains a failed one to the person who has to fix it.
package echo

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/waggle/waggle/internal/egress"
)

const timeout = 10 * time.Second

// Shake GETs uri with an echo parameter, and passes if the answer is a 2xx
// whose body is exactly that parameter's value. The error is the whole
// diagnosis, fit to show to the user: it is or wraps an *Error or an *egress.Error.
func Shake(ctx context.Context, c *egress.Client, uri string, headers []egress.Header) error {
	err := shake(ctx, c, uri, headers)
	if err != nil && Declined(uri) {
		return fmt.Errorf("%w. The URL's noecho parameter skips the handshake only if the operator starts waggle with --echo optional", err)
	}
	return err
}

func shake(ctx context.Context, c *egress.Client, uri string, headers []egress.Header) error {
	var random [16]byte
	rand.Read(random[:])
	challenge := hex.EncodeToString(random[:])

	answer, err := c.Do(ctx, egress.Request{
		Method: http.MethodGet, URL: withChallenge(uri, challenge), Headers: headers, Timeout: timeout,
	})
	if err != nil {
		return fmt.Errorf("the echo handshake failed: %w%s", err, advise(err))
	}
	if fault, diagnosis := diagnose(answer, challenge); fault != "" {
		return &Error{Fault: fault, diagnosis: diagnosis}
	}
	return nil
}

// Declined reports whether uri has a noecho parameter, in any letter case.
func Declined(uri string) bool {
	_, query := split(uri)
	for parameter := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(parameter, "="); strings.EqualFold(name, "noecho") {
			return true
		}
	}
	return false
}

// withChallenge adds the echo parameter to a URI. It edits the text without parsing it, so that the URI's own query keeps its order and
// spelling.
func withChallenge(uri, challenge string) string {
	base, query := split(uri)
	if query != "" && !strings.HasSuffix(query, "&") {
		query += "&"
	}
	return base + "?" + query + "echo=" + challenge
}

func split(uri string) (base, query string) {
	uri, _, _ = strings.Cut(strings.TrimSpace(uri), "#")
	base, query, _ = strings.Cut(uri, "?")
	return base, query
}
