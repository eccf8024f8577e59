package models

import (
	"context"
	"slices"

	"github.com/waggle/waggle/models/internal/sqlbatch"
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
	// Queued counts the pairs of a new event and a webhook whose filters match its name.
	Queued int
	// Repeated counts the events that were stored before.
	Repeated int
}

// Addition is events for one account's log, and what became of them.
type Addition struct {
	Account int64
	Events  []NewEvent

	// Appended is valid if Err is nil.
	Appended
	Err error
}

// Append adds events to an account's log, all or none, and returns once they are on disk. It retains their Data, so the caller must not
// change it.
func (s *Store) Append(ctx context.Context, account int64, events []NewEvent) (Appended, error) {
	addition := Addition{Account: account, Events: events}
	s.AppendAll(ctx, &addition)
	return addition.Appended, addition.Err
}

// AppendAll is Append for several accounts. The additions share their commits, but each succeeds or fails by itself.
func (s *Store) AppendAll(ctx context.Context, additions ...*Addition) {
	jobs := make([]*job, len(additions))
	// A job may outlast this call, so it must not write to its Addition.
	appended := make([]Appended, len(additions))
	for i, addition := range additions {
		jobs[i] = appending(addition.Account, addition.Events, &appended[i])
	}
	errs := s.writer.awaitAll(ctx, jobs)
	for i, addition := range additions {
		addition.Err = errs[i]
		if addition.Err == nil {
			addition.Appended = appended[i]
		}
	}
}

func appending(account int64, events []NewEvent, result *Appended) *job {
	j := &job{account: account, needs: needs{route: true}}
	for _, event := range events {
		j.size += len(event.Data) + rowBytes
		if event.Key != "" {
			j.keys = append(j.keys, event.Key)
		}
	}
	packed := packAhead(events, j.size)
	j.apply = func(t *txn, log *Log) (err error) {
		*result, err = t.append(log, events, packed)
		return err
	}
	return j
}

// packAheadBytes is the size from which a call's events are compressed before the commit, into chunks that no other call shares.
const packAheadBytes = 16 << 10

// packAhead compresses a call's events on the caller's goroutine, which keeps that time out of the commit. It returns nil for a small call.
func packAhead(events []NewEvent, size int) (chunks []chunk) {
	if size < packAheadBytes {
		return nil
	}
	for _, e := range events {
		chunks = fill(chunks, Event{Size: len(e.Data), Data: e.Data})
	}
	for i := range chunks {
		chunks[i].compress()
	}
	return chunks
}

// addChunks adds a call's new events to the transaction's chunks. packed is nil,
// or holds the chunks that packAhead has already compressed for these events.
func (t *txn) addChunks(account int64, events []Event, packed []chunk) {
	chunks := t.chunks[account]
	for _, c := range packed {
		c.events, events = events[:len(c.events)], events[len(c.events):]
		c.first, c.last = c.events[0].Seq, c.events[len(c.events)-1].Seq
		chunks = append(chunks, c)
	}
	for _, e := range events {
		chunks = fill(chunks, e)
	}
	t.chunks[account] = chunks
}

func (t *txn) append(log *Log, events []NewEvent, packed []chunk) (Appended, error) {
	if err := t.checkKeys(log.AccountID, events); err != nil {
		return Appended{}, err
	}
	route := t.store.writer.routes.of(log.AccountID)
	appended := Appended{IDs: make([]ID, len(events))}
	change := t.changes[log.AccountID]
	change.Events = slices.Grow(change.Events, len(events))
	for i, e := range events {
		if earlier, found := t.usedKey(log.AccountID, e.Idempotency); found {
			appended.IDs[i] = earlier.id
			appended.Repeated++
			continue
		}
		log.Head++
		event := Event{Seq: log.Head, CreatedAt: t.touch(log), Name: e.Name, Module: e.Module, Size: len(e.Data), Data: e.Data, Plain: e.Plain}
		change.Events = append(change.Events, event)
		t.count(log, event, 1)

		appended.IDs[i] = event.ID(log.AccountID)
		appended.Queued += route.matching(e.Name)
		t.useKey(log.AccountID, e.Idempotency, appended.IDs[i])
	}
	if appended.Repeated > 0 {
		packed = nil
	}
	t.addChunks(log.AccountID, change.Events[len(change.Events)-len(events)+appended.Repeated:], packed)
	return appended, nil
}

func (t *txn) eventRows() *sqlbatch.Statement {
	rows := sqlbatch.Into("INSERT", "events", chunkColumns)
	for account, chunks := range t.chunks {
		for _, c := range chunks {
			rows.Add(c.values(account)...)
		}
	}
	return &rows
}

// checkKeys returns a KeyConflictError if an idempotency key was used for other content, earlier or within this call. It runs before
// anything is changed.
func (t *txn) checkKeys(account int64, events []NewEvent) error {
	inCall := map[string][16]byte{}
	for i, e := range events {
		if e.Key == "" {
			continue
		}
		content, known := inCall[e.Key]
		if earlier, found := t.usedKey(account, e.Idempotency); found {
			content, known = earlier.content, true
		}
		if known && content != e.Content {
			return KeyConflictError{Index: i}
		}
		inCall[e.Key] = e.Content
	}
	return nil
}
