package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/waggle/waggle/models"
)

// stats sums up attempts for the charts between two writes. A crash loses those few seconds of them.
type stats struct {
	mu   sync.Mutex
	sums map[models.StatKey]models.Stat
}

func (s *stats) add(account int64, holder string, sum models.Stat) {
	key := models.StatKey{Account: account, Minute: models.At(models.Now().Time().Truncate(time.Minute))}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addTo(key, sum)
	if holder != "" {
		key.Holder = holder
		s.addTo(key, sum)
	}
}

func (s *stats) addTo(key models.StatKey, more models.Stat) {
	if s.sums == nil {
		s.sums = map[models.StatKey]models.Stat{}
	}
	sum := s.sums[key]
	sum.Add(more)
	s.sums[key] = sum
}

// Statistics are written every two Polls. Each rowsPerPoll rows put that off by another Poll, up to maxStatsPolls.
const (
	rowsPerPoll   = 100
	maxStatsPolls = 15
)

// storeStats writes the statistics until ctx ends. With thousands of busy accounts it does so less often, since each has rows of its own.
func (d *Dispatcher) storeStats(ctx context.Context) {
	polls := 0
	d.every(ctx, d.Poll, "store statistics", func(ctx context.Context) error {
		polls++
		if polls < min(2+d.stats.rows()/rowsPerPoll, maxStatsPolls) {
			return nil
		}
		polls = 0
		return d.flushStats(ctx)
	})
}

func (s *stats) rows() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sums)
}

func (d *Dispatcher) flushStats(ctx context.Context) error {
	d.stats.mu.Lock()
	sums := d.stats.sums
	d.stats.sums = nil
	d.stats.mu.Unlock()
	if len(sums) == 0 {
		return nil
	}
	return d.Store.AddStats(ctx, sums)
}
