//go:build !linux

package distance

import "time"

// timer is precise enough for tests. The benchmark runs only on Linux.
type timer struct{}

func newTimer() (timer, error) { return timer{}, nil }

func (timer) sleep(d time.Duration) error {
	time.Sleep(d)
	return nil
}

func (timer) Close() error { return nil }
