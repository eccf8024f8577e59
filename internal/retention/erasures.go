package retention

import (
	"context"
	"errors"
	"time"

	"github.com/waggle/waggle/internal/shape"
	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

// erasuresEvery is how often a node looks for erasures that were cut off.
const erasuresEvery = 5 * time.Second

// finishErasures finishes the erasures by condition that a crash, a stop or a failure of the database
// has cut off, until ctx ends.
func (s *Service) finishErasures(ctx context.Context) {
	startedAt := time.Now()
	for pause := time.Duration(0); wait.For(ctx, pause); {
		abandoned := models.Now().Add(-models.ErasureAbandonedAfter)
		if !s.Store.Shared() {
			// This is the database's only node, so any erasure that began before it started is abandoned.
			abandoned = max(abandoned, models.At(startedAt))
		}
		err := s.finishErasure(ctx, abandoned)
		pause = 0
		if err != nil {
			pause = erasuresEvery
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, models.ErrNotFound) {
			s.Log.Error("cannot look for or finish interrupted erasures; trying again", "error", err)
		}
	}
}

func (s *Service) finishErasure(ctx context.Context, abandoned models.Millis) error {
	erasure, err := s.Store.TakeOverErasure(ctx, abandoned)
	if err != nil {
		return err
	}
	where, err := shape.ParseWhere([]byte(erasure.Condition))
	if err != nil || where == nil {
		// The parser's message may quote the condition, which names a customer.
		return errors.New("a stored condition cannot be read")
	}
	count, err := s.Store.FinishErasure(ctx, erasure, where.Sieve().Holds)
	if err == nil {
		s.Log.Info("finished an erasure that was interrupted", "account", erasure.AccountID, "events", count)
	}
	return err
}
