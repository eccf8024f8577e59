package models

import (
	"context"
	"slices"

	"gorm.io/gorm"
)

// Event is an entry of an account's log.
type Event struct {
	Seq int64
	// CreatedAt is when the event was published. It is never earlier than that of the event before it.
	CreatedAt    Millis
	Name, Module string
	// Size is the length of Data, and 0 once that is erased.
	Size int
	Data []byte
	// Plain says that Data is known to have no member named Action, which saves searching it for each request. See wire.Event. It is not
	// stored.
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
	seqs = slices.Compact(slices.Sorted(slices.Values(seqs)))
	events := make(map[int64]Event, len(seqs))
	keep := func(c chunk) {
		for _, e := range c.events {
			if _, wanted := slices.BinarySearch(seqs, e.Seq); wanted {
				// Copying Data lets the rest of the chunk be garbage collected.
				e.Data = slices.Clone(e.Data)
				events[e.Seq] = e
			}
		}
	}
	for runs := range slices.Chunk(runsOf(seqs), maxUnionParts) {
		query, err := chunksOver(db, account, runs)
		if err != nil {
			return nil, err
		}
		if err := scanChunks(query, data, keep); err != nil {
			return nil, err
		}
	}
	return events, nil
}

// runsOf returns the stretches that some sorted positions make up.
func runsOf(seqs []int64) (runs []stretch) {
	for _, seq := range seqs {
		if last := len(runs) - 1; last >= 0 && runs[last].upTo == seq-1 {
			runs[last].upTo = seq
		} else {
			runs = append(runs, stretch{seq - 1, seq})
		}
	}
	return runs
}

// chunksOver queries the chunks that overlap some stretches. For more than one it
// first finds their keys, so that a chunk in which many of them lie is read only once.
func chunksOver(db *gorm.DB, account int64, runs []stretch) (*gorm.DB, error) {
	if len(runs) == 1 {
		return runs[0].inOrder(db, account), nil
	}
	parts := make([]*gorm.DB, len(runs))
	for i, run := range runs {
		parts[i] = run.inOrder(db, account).Select("last_seq")
	}
	var keys []int64
	if err := union(db, parts).Scan(&keys).Error; err != nil {
		return nil, err
	}
	return db.Table("events").Where("account_id = ? AND last_seq IN ?", account, keys), nil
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

// probesAtOnce is how many places of a log one step of seqAt looks at.
const probesAtOnce = 32

// seqAt returns the position that divides a log at a time: the events up to it were published by then, and those after it later.
func seqAt(db *gorm.DB, log Log, at Millis) (int64, error) {
	if at >= log.ChangedAt {
		return log.Head, nil
	}
	unknown := stretch{0, log.Head}
	// The first step probes only the oldest event. That settles retention's usual case, in which no event is old enough.
	for probes := int64(1); unknown.after < unknown.upTo; probes = probesAtOnce {
		var err error
		if unknown, err = narrowDown(db, log.AccountID, unknown, at, probes); err != nil {
			return 0, err
		}
	}
	return unknown.after, nil
}

// narrowDown looks at the first chunk after each of some evenly spread positions, and
// returns the part of a stretch in which the first event later than a time must lie.
func narrowDown(db *gorm.DB, account int64, over stretch, at Millis, probes int64) (stretch, error) {
	var parts []*gorm.DB
	var starts []int64
	step := (over.upTo - over.after + probes - 1) / probes
	for start := over.after; start < over.upTo; start += step {
		starts = append(starts, start)
		next := db.Table("events").Where("account_id = ? AND last_seq > ? AND last_seq <= ?", account, start, over.upTo)
		parts = append(parts, next.Select("last_seq, created_at").Order("last_seq").Limit(1))
	}
	var found []struct {
		LastSeq   int64
		CreatedAt Millis
	}
	if err := union(db, parts).Scan(&found).Error; err != nil {
		return stretch{}, err
	}
	for _, c := range found {
		if c.CreatedAt <= at {
			over.after = max(over.after, c.LastSeq)
		}
	}
	// The first probe that starts at or after the new lower bound found a later event or none, so its start is the new upper bound.
	if i, _ := slices.BinarySearch(starts, over.after); i < len(starts) {
		over.upTo = starts[i]
	}
	return over, nil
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
