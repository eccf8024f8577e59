package models

import (
	"context"
	"maps"
	"slices"
	"time"
)

// One transaction of an erasure takes runs of neighbouring events until it reaches one of these bounds.
const (
	eraseStepFor        = 5 * time.Millisecond
	eraseStepDeliveries = 200
)

// A run is a group of neighbouring events that are erased together. Every
// delivery with an event between its ends is read, so these bounds keep it short.
const (
	maxRunPositions = 64
	maxRunBytes     = 1 << 20
)

// EraseEvent removes an event's Data, and the answers to the requests that carried it.
func (s *Store) EraseEvent(ctx context.Context, account int64, id ID) error {
	return s.update(ctx, account, func(t *txn, log *Log) error {
		event, err := eventByID(t.db, account, id, withoutData)
		if err != nil {
			return err
		}
		_, err = t.eraseEvents(log, []Event{event})
		return err
	})
}

// eraseStep is what one transaction has done of a list of events.
type eraseStep struct {
	// done is how many events at the start of the list the transaction has dealt with. It is at least one.
	done int
	// erased counts the events that it erased, which leaves out those that were erased or removed already.
	erased int64
}

func (s *Store) eraseSome(ctx context.Context, account int64, events []Event) (step eraseStep, err error) {
	err = s.update(ctx, account, func(t *txn, log *Log) error {
		step, err = t.eraseEvents(log, events)
		return err
	})
	return step, err
}

// eraseEvents erases the first of some events, sorted by position, and as many more as it can in a short time.
func (t *txn) eraseEvents(log *Log, events []Event) (step eraseStep, err error) {
	began := time.Now()
	var erased []int64
	// A delivery may carry events of several runs. The deliveries are collected first, so that each is changed only once.
	carriers := map[ID]Delivery{}
	for step.done == 0 || step.done < len(events) && time.Since(began) < eraseStepFor && len(carriers) < eraseStepDeliveries {
		run := firstRun(events[step.done:])
		step.done += len(run)
		seqs, err := t.eraseData(log, run)
		if err != nil {
			return step, err
		}
		if len(seqs) == 0 {
			continue
		}
		erased = append(erased, seqs...)
		deliveries, err := t.store.carrying(t.db, log.AccountID, stretch{seqs[0] - 1, seqs[len(seqs)-1]})
		if err != nil {
			return step, err
		}
		for _, d := range deliveries {
			if len(inBoth(d.Seqs, seqs)) > 0 {
				carriers[d.ID] = d
			}
		}
	}
	step.erased = int64(len(erased))
	if len(erased) == 0 {
		return step, nil
	}
	deliveries := slices.SortedFunc(maps.Values(carriers), newestFirst)
	if err := t.leaveOutErased(log, deliveries, erased); err != nil {
		return step, err
	}
	return step, t.eraseResponses(log, idsOf(deliveries))
}

// firstRun returns the first of some events, and those that follow it closely.
func firstRun(events []Event) []Event {
	bytes := 0
	for i, e := range events {
		if i > 0 && (e.Seq-events[0].Seq >= maxRunPositions || bytes+e.Size > maxRunBytes) {
			return events[:i]
		}
		bytes += e.Size
	}
	return events
}

// eraseData removes the Data of some events from their chunks, and returns the positions of those that still had it.
func (t *txn) eraseData(log *Log, run []Event) (erased []int64, err error) {
	seqs := make([]int64, len(run))
	for i, e := range run {
		seqs[i] = e.Seq
	}
	err = t.rewrite(log.AccountID, stretch{seqs[0] - 1, seqs[len(seqs)-1]}, func(stored []Event) []Event {
		for i := range stored {
			e := &stored[i]
			if _, wanted := slices.BinarySearch(seqs, e.Seq); wanted && !e.Erased() {
				t.count(log, *e, -1)
				erased = append(erased, e.Seq)
				e.Size = 0
				e.Data = nil
			}
		}
		return stored
	})
	return erased, err
}

// inBoth returns the positions that two rising lists share.
func inBoth(some, others []int64) []int64 {
	var shared []int64
	for _, seq := range some {
		if _, found := slices.BinarySearch(others, seq); found {
			shared = append(shared, seq)
		}
	}
	return shared
}

// leaveOutErased takes erased events out of the deliveries that have not brought them to their receiver.
func (t *txn) leaveOutErased(log *Log, deliveries []Delivery, erased []int64) error {
	var lanes []LaneID
	for _, d := range deliveries {
		wasPending := d.State == Pending
		changed := false
		var takenOut []int64
		for _, seq := range inBoth(d.Seqs, erased) {
			wasBatch := d.Splittable()
			if !d.Erase(seq) {
				continue
			}
			changed = true
			if wasBatch {
				takenOut = append(takenOut, seq)
			}
		}
		if !changed {
			continue
		}
		t.save(d)
		if wasPending && !slices.Contains(lanes, d.LaneID) {
			lanes = append(lanes, d.LaneID)
		}
		if len(takenOut) > 0 {
			if err := t.noteSkipped(d.LaneID, takenOut, true); err != nil {
				return err
			}
		}
	}
	return t.reset(log, lanes...)
}
