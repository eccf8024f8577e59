package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"
)

const (
	firstWait   = 100 * time.Millisecond
	longestWait = 5 * time.Second
)

// insist makes a request that is safe to repeat, and retries it with backoff. It stops at a success, at a permanent error, or when RetryFor
// has passed since the first failure.
func insist[T any](ctx context.Context, c *Client, r request) (T, error) {
	var deadline time.Time
	for backoff := firstWait; ; backoff = min(2*backoff, longestWait) {
		answer, err := call[T](ctx, c, r)
		if err == nil || c.once || ctx.Err() != nil || !temporary(err) {
			return answer, err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(c.cfg.RetryFor)
		}
		wait := backoff/2 + rand.N(backoff/2) //nolint:gosec // Jitter needs no secrecy.
		if refusal, ok := errors.AsType[*Error](err); ok {
			wait += refusal.RetryAfter
		}
		if wait > time.Until(deadline) {
			return answer, err
		}
		if c.cfg.OnRetry != nil {
			c.cfg.OnRetry(err, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return answer, fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

func temporary(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Temporary()
	}
	_, unanswered := errors.AsType[*url.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return unanswered && !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
}
