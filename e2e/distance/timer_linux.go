package distance

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timer sleeps on a timerfd. time.Sleep would round up to a whole millisecond
// when the process is idle, which makes 2.4 ms into 3.
type timer struct {
	*os.File
	descriptor int
}

func newTimer() (timer, error) {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return timer{}, err
	}
	return timer{File: os.NewFile(uintptr(descriptor), "timer"), descriptor: descriptor}, nil
}

func (t timer) sleep(d time.Duration) error {
	if d <= 0 {
		return nil
	}
	once := unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}
	if err := unix.TimerfdSettime(t.descriptor, 0, &once, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := t.Read(expirations[:])
	return err
}
