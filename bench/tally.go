package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"
)

// tally follows one round of events from their publish calls to their webhooks.
type tally struct {
	orders orders
	// arriving is the orders as the webhooks get them.
	arriving orders
	// The round's serial numbers are first, first+1, and so on.
	first, count int
	// accountOf tells which account publishes the event with this index.
	accountOf func(index int) int

	// Times count from epoch.
	epoch      time.Time
	events     []progress
	webhooks   []arrivals
	requests   atomic.Int64
	repeats    atomic.Int64
	refusals   atomic.Int64
	firstFault chan error
}

// progress is how far one event has come.
type progress struct {
	sent, answered, arrived atomic.Int64
	// reached has a bit for each of the account's webhooks.
	reached atomic.Uint64
}

// arrivals counts down the events that the nth webhook of the accounts has to get.
type arrivals struct {
	missing atomic.Int64
	// last may be read once done is closed.
	last time.Time
	done chan struct{}
}

func newTally(w workload, o orders, first, count int) *tally {
	t := &tally{
		orders: o, arriving: o, first: first, count: count, epoch: time.Now(),
		accountOf: func(index int) int { return index / w.perTurn() % w.accounts },
		events:    make([]progress, count), webhooks: make([]arrivals, w.fanOut()), firstFault: make(chan error, 1),
	}
	for i := range t.webhooks {
		t.webhooks[i].missing.Store(int64(count))
		t.webhooks[i].done = make(chan struct{})
	}
	return t
}

func (t *tally) now() int64 { return int64(time.Since(t.epoch)) }

// fail ends the round's wait with err, unless an earlier fault does.
func (t *tally) fail(err error) {
	select {
	case t.firstFault <- err:
	default:
	}
}

// receive ticks off the events in a request's body, each of which must be as it was published.
func (t *tally) receive(account, webhook int, body []byte) error {
	t.requests.Add(1)
	now := t.now()
	for {
		_, rest, found := bytes.Cut(body, []byte{serialMark})
		if !found {
			return nil
		}
		digits := rest[:min(serialDigits, len(rest))]
		serial, err := strconv.Atoi(string(digits))
		if err != nil || serial < 0 || serial >= t.first+t.count {
			return fmt.Errorf("the event #%s arrived, but was never published", digits)
		}
		if body, found = bytes.CutPrefix(rest[len(digits):], t.arriving.tail(serial)); !found {
			return fmt.Errorf("the event %s arrived with other Data than it was published with", orderNumber(serial))
		}
		if err := t.tick(account, webhook, serial-t.first, now); err != nil {
			return err
		}
	}
}

func (t *tally) tick(account, webhook, index int, now int64) error {
	if index >= 0 && account != t.accountOf(index) {
		return fmt.Errorf("the event %s arrived at a webhook of another account", orderNumber(t.first+index))
	}
	// Delivery is at least once, so a repeat is no fault. Nor does it count.
	if bit := uint64(1) << webhook; index < 0 || t.events[index].reached.Or(bit)&bit != 0 {
		t.repeats.Add(1)
		return nil
	}
	t.events[index].arrived.Store(now)
	if at := &t.webhooks[webhook]; at.missing.Add(-1) == 0 {
		at.last = time.Now()
		close(at.done)
	}
	return nil
}

// waitAll is wait for every webhook.
func (t *tally) waitAll(ctx context.Context, patience time.Duration) (last time.Time, err error) {
	for webhook := range t.webhooks {
		at, err := t.wait(ctx, webhook, patience)
		if err != nil {
			return at, err
		}
		if at.After(last) {
			last = at
		}
	}
	return last, nil
}

// wait returns when the last event arrived at a webhook. It fails if none arrives there for as long as patience.
func (t *tally) wait(ctx context.Context, webhook int, patience time.Duration) (time.Time, error) {
	at := &t.webhooks[webhook]
	for {
		before := at.missing.Load()
		select {
		case <-at.done:
			if len(t.firstFault) == 0 {
				return at.last, nil
			}
			return time.Time{}, <-t.firstFault
		case err := <-t.firstFault:
			return time.Time{}, err
		case <-ctx.Done():
			return time.Time{}, context.Cause(ctx)
		case <-time.After(patience):
			if at.missing.Load() == before {
				return time.Time{}, t.lost(webhook, before)
			}
		}
	}
}

var errLost = errors.New("events were lost")

func (t *tally) lost(webhook int, missing int64) error {
	index := 0
	for index < t.count-1 && t.events[index].reached.Load()&(1<<webhook) != 0 {
		index++
	}
	return fmt.Errorf("%w: %d of %d did not arrive at webhook %d, first of all %s",
		errLost, missing, t.count, webhook, orderNumber(t.first+index))
}

// latencies are the milliseconds from each event's publish call to the answer, and to its last arrival.
func (t *tally) latencies() (answers, arrivals []float64) {
	for i := range t.events {
		event := &t.events[i]
		if sent := event.sent.Load(); sent != 0 {
			answers = append(answers, milliseconds(time.Duration(event.answered.Load()-sent)))
			arrivals = append(arrivals, milliseconds(time.Duration(event.arrived.Load()-sent)))
		}
	}
	return answers, arrivals
}
