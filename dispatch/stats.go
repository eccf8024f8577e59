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
