package alerts

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/waggle/waggle/api"
)

const (
	// sendTimeout bounds one try at one channel, and also the wait for its turn.
	sendTimeout = 20 * time.Second
	// maxWaiting is how many alerts may wait for one channel. Further ones are tried again later.
	maxWaiting = 100
)

var errBusy = errors.New("the channel is still busy with earlier alerts")

// Channel is a way of sending alerts to the administrators, such as mail or a URL.
type Channel interface {
	Name() string
	// Send sends the alert. A channel with several recipients skips those in reached, who got it on an earlier try. It returns all recipients
	// who have it by now, even with an error.
	Send(ctx context.Context, alert api.Alert, reached []string) ([]string, error)
}

// queue lets alerts through to a channel one at a time, since mail servers and
// chat services turn away a sender that comes with many connections.
type queue struct {
	Channel
	turn    chan struct{}
	waiting *atomic.Int64
}

func newQueue(channel Channel) *queue {
	return &queue{Channel: channel, turn: make(chan struct{}, 1), waiting: new(atomic.Int64)}
}

// Send waits for the alert's turn, and returns errBusy if that does not come in time.
func (q *queue) Send(ctx context.Context, alert api.Alert, reached []string) ([]string, error) {
	waiting := q.waiting.Add(1)
	defer q.waiting.Add(-1)
	if waiting > maxWaiting {
		return reached, errBusy
	}
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-time.After(sendTimeout):
		return reached, errBusy
	case <-ctx.Done():
		return reached, ctx.Err()
	}
	return q.Channel.Send(ctx, alert, reached)
}
