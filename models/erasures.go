package models

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
)

const (
	// ErasureAbandonedAfter is how long an erasure shows no sign of life before another node takes it over.
	ErasureAbandonedAfter = 15 * time.Second
	// erasureNoteEvery is how often an erasure stores how far it has come.
	erasureNoteEvery = time.Second
	// matchStepBytes is how much Data one query of an erasure reads.
	matchStepBytes = 4 << 20
)

// Erasure is an erasure by condition. It is stored from its start until it has finished.
type Erasure struct {
	ID        ID
	AccountID int64
	// Condition may identify a customer, so it is stored encrypted, in Sealed.
	Condition string `gorm:"-"`
	Sealed    []byte
	// The erasure has yet to look at the positions after After and up to Last.
	After int64 `gorm:"column:after_seq"`
	Last  int64 `gorm:"column:last_seq"`
	// WorkedAt is when a node last stored its progress with the erasure, or took it over.
	WorkedAt Millis
}

// Matcher reports whether an event's Data is to be erased. It is called concurrently.
type Matcher func(data []byte) bool

// BeginErasure stores an erasure of the events that an account has now. The caller goes on with FinishErasure.
func (s *Store) BeginErasure(ctx context.Context, account int64, condition string) (Erasure, error) {
	e := Erasure{ID: s.NewID(), AccountID: account, Condition: condition}
	err := s.update(ctx, account, func(t *txn, log *Log) (err error) {
		e.Sealed, err = t.seal(account, []byte(condition))
		if err != nil {
			return err
		}
		e.Last = log.Head
		e.WorkedAt = t.now
		return t.db.Create(&e).Error
	})
	return e, err
}

// TakeOverErasure returns an erasure that has shown no sign of life since a time, or ErrNotFound.
// Should its first node be alive after all, both do the same work, which does no harm.
func (s *Store) TakeOverErasure(ctx context.Context, since Millis) (Erasure, error) {
	e, err := one[Erasure](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Where("worked_at < ?", since).Order("worked_at") })
	if err != nil {
		return e, err
	}
	err = use(ctx, s.write, func(db *gorm.DB) error {
		return mustAffect(db.Model(&Erasure{}).Where("id = ? AND worked_at = ?", e.ID, e.WorkedAt).Update("worked_at", Now()))
	})
	if err != nil {
		return e, err
	}
	condition, err := s.sealer.open(e.AccountID, e.Sealed)
	e.Condition = string(condition)
	return e, err
}

// FinishErasure does the rest of an erasure, in many short transactions, and returns how many events it erased.
func (s *Store) FinishErasure(ctx context.Context, e Erasure, matches Matcher) (count int64, err error) {
	notedAt := time.Now()
	// note stores that the erasure has got as far as a position, at most once in erasureNoteEvery.
	note := func(done int64) error {
		if time.Since(notedAt) < erasureNoteEvery {
			return nil
		}
		notedAt = time.Now()
		return s.update(ctx, e.AccountID, func(t *txn, _ *Log) error {
			return t.db.Model(&Erasure{ID: e.ID}).Updates(Erasure{After: done, WorkedAt: t.now}).Error
		})
	}
	err = s.findMatches(ctx, e.AccountID, stretch{e.After, e.Last}, matches, func(found []Event, lookedUpTo int64) error {
		for len(found) > 0 {
			step, err := s.eraseSome(ctx, e.AccountID, found)
			if err != nil {
				return err
			}
			count += step.erased
			if err := note(found[step.done-1].Seq); err != nil {
				return err
			}
			found = found[step.done:]
		}
		return note(lookedUpTo)
	})
	if err != nil {
		return count, err
	}
	return count, s.update(ctx, e.AccountID, func(t *txn, _ *Log) error { return t.db.Delete(&Erasure{ID: e.ID}).Error })
}

// CountMatches returns how many events an erasure would take.
func (s *Store) CountMatches(ctx context.Context, account int64, matches Matcher) (count int64, err error) {
	log, err := s.Log(ctx, account)
	if err != nil {
		return 0, err
	}
	err = s.findMatches(ctx, account, stretch{0, log.Head}, matches, func(found []Event, _ int64) error {
		count += int64(len(found))
		return nil
	})
	return count, err
}

// findMatches calls visit with the matching events of a stretch, oldest first and without their Data, and with
// the position up to which it has looked. It reads several parts of the stretch concurrently, and takes no lock.
func (s *Store) findMatches(ctx context.Context, account int64, over stretch, matches Matcher, visit func([]Event, int64) error) error {
	var blocks []block
	err := use(ctx, s.read, func(db *gorm.DB) (err error) {
		blocks, err = readBlocks(db, account, over)
		return err
	})
	if err != nil {
		return err
	}
	var steps []stretch
	for _, b := range blocks {
		rows := b.pageRows(matchStepBytes)
		for part := b.within(over); part.after < part.upTo; part.after += rows {
			steps = append(steps, stretch{part.after, min(part.after+rows, part.upTo)})
		}
	}
	for together := range slices.Chunk(steps, searchWorkers) {
		found := make([][]Event, len(together))
		var reading errgroup.Group
		for i, step := range together {
			reading.Go(func() (err error) {
				found[i], err = s.matchesIn(ctx, account, step, matches)
				return err
			})
		}
		if err := reading.Wait(); err != nil {
			return err
		}
		if err := visit(slices.Concat(found...), together[len(together)-1].upTo); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) matchesIn(ctx context.Context, account int64, part stretch, matches Matcher) (found []Event, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		if err := s.searches.Acquire(db.Statement.Context, 1); err != nil {
			return err
		}
		defer s.searches.Release(1)
		found = nil
		buffer := make([]byte, chunkformat.MaxBytes)
		return scanChunksInto(buffer, part.inOrder(db, account), withData, func(c chunk) {
			for _, e := range part.trim(c.events) {
				if !e.Erased() && matches(e.Data) {
					e.Data = nil
					found = append(found, e)
				}
			}
		})
	})
	return found, err
}
