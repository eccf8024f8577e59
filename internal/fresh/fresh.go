// Package fresh lets many callers share one read from the database, where each says how old the result may be.
package fresh

import (
	"sync"
	"sync/atomic"
	"time"
)

// Value is the result of the latest read. The zero Value has none. It may be used concurrently.
type Value[T any] struct {
	latest atomic.Pointer[result[T]]
	// reading is held during a read, and guards failure.
	reading sync.Mutex
	failure error
	// failedAt is when the latest read that failed was over.
	failedAt time.Time
}

type result[T any] struct {
	value T
	// startedAt is when its read began, so the value is at least as new as that.
	startedAt time.Time
}

// Since returns the result of a read that began at or after since, and calls read if there is none. Callers that wait during a failed read all
// get its error, so read should not use a context that ends when one caller leaves.
func (v *Value[T]) Since(since time.Time, read func() (T, error)) (T, error) {
	if value, found := v.known(since); found {
		return value, nil
	}
	arrivedAt := time.Now()
	v.reading.Lock()
	defer v.reading.Unlock()
	value, found := v.known(since)
	switch {
	case found:
		return value, nil
	case v.failedAt.After(arrivedAt):
		return value, v.failure
	}
	startedAt := time.Now()
	value, err := read()
	if err != nil {
		v.failure = err
		v.failedAt = time.Now()
		return value, err
	}
	v.latest.Store(&result[T]{value: value, startedAt: startedAt})
	return value, nil
}

// Forget drops the result, and that of a read that is under way.
func (v *Value[T]) Forget() {
	v.reading.Lock()
	defer v.reading.Unlock()
	v.latest.Store(nil)
}

func (v *Value[T]) known(since time.Time) (value T, found bool) {
	latest := v.latest.Load()
	if latest == nil || latest.startedAt.Before(since) {
		return value, false
	}
	return latest.value, true
}
