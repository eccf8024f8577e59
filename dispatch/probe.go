package dispatch

import (
	"context"
	"time"

	"github.com/waggle/waggle/models"
)

// freshProbeEvery is how often a probe carries a waiting event, so that bad events cannot block good ones.
const freshProbeEvery = 10

// probe makes one delivery ready during an outage, if it is time.
func (l *lane) probe(now time.Time, free int) error {
	if len(l.held) > 0 || free == 0 {
		return nil
	}
	if now.Before(l.health.probeAt) {
		l.wakeAt(l.health.probeAt)
		return nil
	}
	oldest := func(tried models.Tried) func() error { return func() error { return l.probeWithOldest(now, tried) } }
	waiting := func() error {
		l.rewind()
		return l.cut(now, cutLimits{total: 1, partial: 1, events: 1, probe: true})
	}
	// A delivery that was cut ahead and never sent is first in line among what waits.
	choices := []func() error{oldest(models.TriedOnly), oldest(models.NeverTried), waiting}
	switch {
	case l.target.ordered:
		choices = []func() error{oldest(models.TriedOrNot), waiting}
	case (l.health.probes+1)%freshProbeEvery == 0:
		choices = append(choices[1:], choices[0])
	}
	for _, choose := range choices {
		if err := choose(); err != nil || len(l.held) > 0 || l.target.ordered && l.dueAt != 0 {
			return err
		}
	}
	return nil
}

func (l *lane) probeWithOldest(now time.Time, tried models.Tried) error {
	queue, err := l.Store.Queue(context.Background(), models.QueueQuery{Lane: l.id, Tried: tried, ByAge: true, Limit: 1})
	if err != nil || len(queue) == 0 {
		return err
	}
	p := l.hold(queue[0], now)
	if p == nil {
		return nil
	}
	p.probe = true
	return l.makeReady([]*parcel{p})
}
