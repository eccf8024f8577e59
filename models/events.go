package models

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"unique"

	"gorm.io/gorm"
)

// Event is an entry of an account's log.
type Event struct {
	Seq int64
	// CreatedAt never falls as Seq rises.
	CreatedAt    Millis
	Name, Module string
	// Size is the length of Data, and 0 once that is erased.
	Size int
	Data []byte
}

const eventColumns = "account_id, seq, created_at, name, module, size, data"

// What readEvents reads in the place of Data.
const (
	withData    = "data"
	withoutData = "NULL"
)

// ID returns the event's public id.
func (e *Event) ID(account int64) ID { return eventID(account, e.Seq, e.CreatedAt) }

// Erased reports whether the event's Data is gone.
func (e *Event) Erased() bool { return e.Size == 0 }

func readEvents(query *gorm.DB, data string) ([]Event, error) {
	events := []Event{}
	err := scanEvents(query, data, func(e Event) { events = append(events, e) })
	return events, err
}

func scanEvents(query *gorm.DB, data string, visit func(Event)) error {
	var e Event
	return scan(query.Select("seq, created_at, name, module, size, "+data), func(rows *sql.Rows) error {
		if err := rows.Scan(&e.Seq, (*int64)(&e.CreatedAt), &e.Name, &e.Module, &e.Size, &e.Data); err != nil {
			return err
		}
		e.Name, e.Module = unique.Make(e.Name).Value(), unique.Make(e.Module).Value()
		visit(e)
		return nil
	})
}

// eventsAt returns those of the events at some positions that are retained, by position.
func eventsAt(db *gorm.DB, account int64, seqs []int64, data string) (map[int64]Event, error) {
	events := make(map[int64]Event, len(seqs))
	for chunk := range slices.Chunk(seqs, maxStatementTuples) {
		query := db.Table("events").Where("account_id = ? AND seq IN ?", account, chunk)
		if err := scanEvents(query, data, func(e Event) { events[e.Seq] = e }); err != nil {
			return nil, err
		}
	}
	return events, nil
}

// Event returns one event of an account.
func (s *Store) Event(ctx context.Context, account int64, id ID) (event Event, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		event, err = eventByID(db, account, id, withData)
		return err
	})
	return event, err
}

func eventByID(db *gorm.DB, account int64, id ID, data string) (Event, error) {
	events, err := eventsAt(db, account, []int64{id.seq()}, data)
	event, found := events[id.seq()]
	if err == nil && (!found || event.ID(account) != id) {
		err = ErrNotFound
	}
	return event, err
}

// OldestEventAt returns when an account's oldest retained event was published, or 0.
func (s *Store) OldestEventAt(ctx context.Context, account int64) (Millis, error) {
	times, err := all[Millis](ctx, s.read, func(db *gorm.DB) *gorm.DB { return oldestEventAt(db, account) })
	if len(times) == 0 {
		return 0, err
	}
	return times[0], err
}

func oldestEventAt(db *gorm.DB, account int64) *gorm.DB {
	return stretch{0, Endless}.of(db, account).Select("created_at").Order("seq").Limit(1)
}

// seqAt returns a position up to which all events were published by a time, and after which none was.
func seqAt(db *gorm.DB, log Log, at Millis) (int64, error) {
	if at >= log.ChangedAt {
		return log.Head, nil
	}
	low, high := int64(0), log.Head
	// Looking at the oldest event first settles the common case of retention at once.
	for middle := low; low < high; middle = low + (high-low)/2 {
		var next Event
		err := stretch{middle, high}.of(db, log.AccountID).Select("seq, created_at").Order("seq").Take(&next).Error
		switch {
		case errors.Is(err, gorm.ErrRecordNotFound), err == nil && next.CreatedAt > at:
			high = middle
		case err != nil:
			return 0, err
		default:
			low = next.Seq
		}
	}
	return low, nil
}

// Period is the times from Since to Until, both included. An end that is 0 is open.
type Period struct{ Since, Until Millis }

// stretchOf returns the part of a log that was published in the period.
func (p Period) stretchOf(db *gorm.DB, log Log) (part stretch, err error) {
	part.upTo = log.Head
	if p.Until != 0 {
		part.upTo, err = seqAt(db, log, p.Until)
	}
	if p.Since != 0 && err == nil {
		part.after, err = seqAt(db, log, p.Since-1)
	}
	return part, err
}
