package models

import (
	"context"
	"errors"
	"slices"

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
	// Plain is that of wire.Event. It is not stored.
	Plain bool
}

// ID returns the event's public id.
func (e *Event) ID(account int64) ID { return eventID(account, e.Seq, e.CreatedAt) }

// Erased reports whether the event's Data is gone.
func (e *Event) Erased() bool { return e.Size == 0 }

// readEvents returns the events of an account in a stretch, oldest first.
func readEvents(db *gorm.DB, account int64, part stretch, data string) ([]Event, error) {
	events := []Event{}
	err := scanChunks(part.inOrder(db, account), data, func(c chunk) { events = append(events, part.trim(c.events)...) })
	return events, err
}

// eventsAt returns those of the events at some positions that are retained, by position.
func eventsAt(db *gorm.DB, account int64, seqs []int64, data string) (map[int64]Event, error) {
	events := make(map[int64]Event, len(seqs))
	for rest := slices.Compact(slices.Sorted(slices.Values(seqs))); len(rest) > 0; {
		run := stretch{rest[0] - 1, rest[0]}
		for n := 1; n < len(rest) && rest[n] == run.upTo+1; n++ {
			run.upTo++
		}
		// The run's last chunk may have more of them.
		err := scanChunks(run.inOrder(db, account), data, func(c chunk) {
			for _, e := range c.events {
				if _, wanted := slices.BinarySearch(rest, e.Seq); wanted {
					// The copy lets go of the rest of the chunk.
					e.Data = slices.Clone(e.Data)
					events[e.Seq] = e
				}
			}
			run.upTo = max(run.upTo, c.last)
		})
		if err != nil {
			return nil, err
		}
		done, _ := slices.BinarySearch(rest, run.upTo+1)
		rest = rest[done:]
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
	times, err := all[Millis](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Table("events").Where("account_id = ?", account).Select("created_at").Order("last_seq").Limit(1)
	})
	if len(times) == 0 {
		return 0, err
	}
	return times[0], err
}

// seqAt returns a position up to which all events were published by a time, and after which none was.
func seqAt(db *gorm.DB, log Log, at Millis) (int64, error) {
	if at >= log.ChangedAt {
		return log.Head, nil
	}
	low, high := int64(0), log.Head
	// Looking at the oldest event first settles the common case of retention at once.
	for middle := low; low < high; middle = low + (high-low)/2 {
		var next struct {
			LastSeq   int64
			CreatedAt Millis
		}
		err := db.Table("events").Where("account_id = ? AND last_seq > ? AND last_seq <= ?", log.AccountID, middle, high).
			Select("last_seq, created_at").Order("last_seq").Take(&next).Error
		switch {
		case errors.Is(err, gorm.ErrRecordNotFound), err == nil && next.CreatedAt > at:
			high = middle
		case err != nil:
			return 0, err
		default:
			low = next.LastSeq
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
