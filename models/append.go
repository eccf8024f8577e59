package models

import (
	"context"
	"fmt"
	"slices"

	"github.com/waggle/waggle/filter"
)

// NewEvent is an event to append to a log.
type NewEvent struct {
	Name, Module string
	Data         []byte
	Plain        bool
	Idempotency
}

// Appended is what became of the events of one call.
type Appended struct {
	IDs []ID
	// Queued counts the pairs of a new event and a webhook that will get it.
	Queued int
	// Repeated counts the events that were stored before.
	Repeated int
}

// Append adds events to an account's log, all or none, and returns once they
// are on disk. It keeps their Data.
func (s *Store) Append(ctx context.Context, account int64, events []NewEvent) (Appended, error) {
	var appended Appended
	j := &job{account: account, apply: func(t *txn, log *Log) (err error) {
		appended, err = t.append(log, events)
		return err
	}}
	for _, event := range events {
		j.size += len(event.Data) + rowBytes
		if event.Key != "" {
			j.receipts = append(j.receipts, event.Key)
		}
	}
	if err := s.writer.await(ctx, j); err != nil {
		return Appended{}, err
	}
	return appended, nil
}

func (t *txn) append(log *Log, events []NewEvent) (Appended, error) {
	if err := t.checkKeys(log.AccountID, events); err != nil {
		return Appended{}, err
	}
	route, err := t.store.writer.routes.of(t, log)
	if err != nil {
		return Appended{}, err
	}
	appended := Appended{IDs: make([]ID, len(events))}
	change := t.changes[log.AccountID]
	change.Events = slices.Grow(change.Events, len(events))
	for i, e := range events {
		if earlier, found := t.receipt(log.AccountID, e.Idempotency); found {
			appended.IDs[i] = earlier.id
			appended.Repeated++
			continue
		}
		log.Head++
		event := Event{Seq: log.Head, CreatedAt: t.touch(log), Name: e.Name, Module: e.Module, Size: len(e.Data), Data: e.Data, Plain: e.Plain}
		change.Events = append(change.Events, event)
		t.count(log.AccountID, event, 1)

		appended.IDs[i] = event.ID(log.AccountID)
		appended.Queued += route.matching(e.Name)
		t.addReceipt(log.AccountID, e.Idempotency, appended.IDs[i])
	}
	return appended, nil
}

// eventRows packs the events that were appended. Only the writer appends, so they can use its buffers.
func (t *txn) eventRows() *bulk {
	rows := into("INSERT", "events", chunkColumns)
	for account, change := range t.changes {
		for _, c := range chunksOf(change.Events) {
			rows.add(t.store.writer.packer.row(account, c)...)
		}
	}
	return &rows
}

// checkKeys finds a key that stands for two contents, before anything is changed.
func (t *txn) checkKeys(account int64, events []NewEvent) error {
	inCall := map[string][16]byte{}
	for i, e := range events {
		if e.Key == "" {
			continue
		}
		content, known := inCall[e.Key]
		if earlier, found := t.receipt(account, e.Idempotency); found {
			content, known = earlier.content, true
		}
		if known && content != e.Content {
			return KeyConflictError{Index: i}
		}
		inCall[e.Key] = e.Content
	}
	return nil
}

// routes is the writer's own memory of each account's filters.
type routes map[int64]*route

// route is an account's filters as of one Log.Routing.
type route struct {
	routing int64
	filters []filter.Set
	counts  map[string]int
}

// maxRouteNames bounds a route's memory, since a relay may bring any name.
const maxRouteNames = 1000

func (r routes) of(t *txn, log *Log) (*route, error) {
	if known := r[log.AccountID]; known != nil && known.routing == log.Routing && len(known.counts) < maxRouteNames {
		return known, nil
	}
	var webhooks []Webhook
	if err := liveWebhooks(t.db, log.AccountID).Select("spans").Find(&webhooks).Error; err != nil {
		return nil, fmt.Errorf("read the filters: %w", err)
	}
	fresh := &route{routing: log.Routing, counts: map[string]int{}}
	for _, webhook := range webhooks {
		fresh.filters = append(fresh.filters, webhook.Spans.Latest())
	}
	r[log.AccountID] = fresh
	return fresh, nil
}

func (r *route) matching(name string) int {
	count, known := r.counts[name]
	if !known {
		for _, filters := range r.filters {
			if filters.Match(name) {
				count++
			}
		}
		r.counts[name] = count
	}
	return count
}
