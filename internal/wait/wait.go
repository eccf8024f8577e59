// Package wait has the sleep that background work uses, which ends when its context does.
package wait

import (
	"context"
	"time"
)

// For sleeps, and reports whether ctx is still alive afterwards.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
