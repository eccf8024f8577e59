// Package upload publishes the events of a file or a stream, in order,
// in constant memory, and so that an interrupted run can be resumed.
//
// An event with no IdempotencyKey gets one made of the run's random name and the event's number within its account. A
// resumed run has the same name, so the gateway drops whatever it already has, even if the answer to that call was lost.
package upload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

// Job holds the settings for publishing one input.
type Job struct {
	Client *client.Client
	// Event, if set, is the name for an input of bare Data objects.
	Event string
	// Each, if set, is the path to the records in each of the input's objects, or "." for those objects themselves.
	Each string
	// Linger is how long an event may wait for a fuller call. With 0, a call is sent only when it is full or the input ends.
	Linger time.Duration

	Resume   bool
	StateDir string
	// Account and Path tell one run's record from another's. Path is empty for a stream.
	Account, Path string

	// Before is called after the run's record is saved and before the first call. An error from it stops the run.
	Before     func() error
	OnProgress func(events int, bytes int64)
	OnNote     func(format string, args ...any)
}

// Result is how far a run got.
type Result struct {
	// Published counts the events that this run stored, and Repeated those that the gateway already had.
	Published, Repeated int
	// Queued counts the pairs of a Published event and a matching webhook.
	Queued int
	// FirstID and LastID belong to the first and the last event that this run sent.
	FirstID string `json:"FirstId"`
	LastID  string `json:"LastId"`

	// Line is the line on which the last published or repeated event starts.
	Line int `json:"-"`
	// InDoubt counts the events of a last call that got no clear answer, and so may or may not be stored.
	InDoubt int `json:"-"`
	// Resumable is set once the run's record has been saved.
	Resumable bool `json:"-"`
}

type run struct {
	Job
	journal journal
	record  record
	result  Result
	// counts has how many events have named each account so far, by its spelling.
	counts map[string]int
}

// Run publishes the input. The result holds even if there is an error.
func (j Job) Run(ctx context.Context, input io.Reader) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := run{Job: j, counts: map[string]int{}}
	err := r.publishAll(ctx, scanAhead(ctx, newScanner(input, j.Event, j.Each)))
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return r.result, err
}

func (r *run) publishAll(ctx context.Context, events <-chan scanned) error {
	first, err := receive(ctx, events)
	if err != nil {
		return err
	}
	if err := r.begin(first); err != nil {
		return err
	}
	if first.err == nil {
		if err := r.Before(); err != nil {
			return err
		}
	}
	calls := make(chan call)
	go group(ctx, first, events, r.Linger, calls)
	for {
		next, err := receive(ctx, calls)
		if err != nil {
			return err
		}
		if err := r.take(ctx, next); err != nil || next.err != nil {
			return err
		}
	}
}

// take publishes the events of a call. If the call ends with an error in the input, none of them is published, just as when the gateway
// refuses one. So an input that fits into one call is published either whole or not at all.
func (r *run) take(ctx context.Context, c call) error {
	for i := range c.items {
		c.items[i].key = r.nextKey(c.items[i].event.Account)
	}
	items, err := r.skipDone(c)
	if err != nil {
		return err
	}
	if c.err != nil && !errors.Is(c.err, io.EOF) {
		return c.err
	}
	if len(items) > 0 {
		if err := r.publish(ctx, items); err != nil {
			return err
		}
	}
	if len(c.items) > 0 {
		last := c.items[len(c.items)-1]
		r.OnProgress(last.number, last.bytesRead)
	}
	return nil
}

// nextKey returns the key for an account's next event. Each account's events are numbered
// separately, so that removing a line of one account does not give another account's events new
// keys. The gateway compares keys only within an account, and would store those events again.
func (r *run) nextKey(account string) string {
	r.counts[account]++
	key := fmt.Sprintf("%s-%010d", r.record.Run, r.counts[account])
	if account == "" {
		return key
	}
	// Two spellings may mean the same account, and must not share keys.
	spelling := sha256.Sum256([]byte(account))
	return fmt.Sprintf("%s-%x", key, spelling[:8])
}

func (r *run) publish(ctx context.Context, items []item) error {
	events := make([]api.NewEvent, len(items))
	for i, it := range items {
		events[i] = it.event
		events[i].IdempotencyKey = cmp.Or(it.event.IdempotencyKey, it.key)
	}
	answer, err := r.Client.Publish(ctx, events...)
	if err == nil && len(answer.IDs) != len(events) {
		err = fmt.Errorf("%s answered %d events with %d ids", r.Client.URL(), len(events), len(answer.IDs))
	}
	if err != nil {
		refusal, answered := errors.AsType[*client.Error](err)
		// A key conflict fails only that account's events, so the other accounts' may have been stored.
		forMany := slices.ContainsFunc(events, func(e api.NewEvent) bool { return e.Account != events[0].Account })
		inPart := forMany && client.Status(err) == http.StatusConflict
		if !answered || inPart || refusal.Temporary() || refusal.Status >= http.StatusInternalServerError {
			r.result.InDoubt = len(items)
		}
		return locate(err, items)
	}
	last := items[len(items)-1]
	r.result.add(answer, last.line)
	r.record.Done, r.record.Digest = last.number, last.digest
	_ = r.journal.save(r.record) // If this fails, a resumed run only repeats some calls.
	return nil
}

func (r *Result) add(answer api.Published, line int) {
	if r.FirstID == "" {
		r.FirstID = answer.IDs[0]
	}
	r.LastID, r.Line = answer.IDs[len(answer.IDs)-1], line
	r.Published += len(answer.IDs) - answer.Repeated
	r.Repeated += answer.Repeated
	r.Queued += answer.Queued
}

// elementPlace is how the gateway starts an error about one element of the array.
var elementPlace = regexp.MustCompile(`^\[(\d+)\][.: ]*`)

// locate turns the gateway's place in a call into a line of the input.
func locate(err error, items []item) error {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return err
	}
	place := elementPlace.FindStringSubmatch(refusal.Message)
	if place == nil {
		return err
	}
	index, _ := strconv.Atoi(place[1])
	if index >= len(items) {
		return err
	}
	it := items[index]
	if refusal.Status == http.StatusConflict && it.event.IdempotencyKey == "" {
		return it.fault(ErrChanged)
	}
	return it.fault(errors.New(refusal.Message[len(place[0]):]))
}
