package dispatch

import (
	"errors"
	"time"

	"github.com/waggle/waggle/models"
)

// lingerFor is how long a busy lane may keep its successes to itself. A crash repeats those.
const lingerFor = 50 * time.Millisecond

// write is progress on its way to the database. A lane has one under way at a
// time, so they arrive in order, and each takes all that has piled up.
type write struct {
	models.Progress
	// feed is the one that Cut moves, and parcels become ready with it.
	feed    *feed
	parcels []*parcel
	// barrier holds the lane back until the write is done.
	barrier bool
	// urgent is set if it has a failure, whose retry waits for it.
	urgent bool
	// failed is set while the write waits to be made again.
	failed bool
}

func (w *write) holdsBack() bool { return w != nil && w.barrier }

func (w *write) addCut(f *feed, to int64, parcels []*parcel) {
	w.feed, w.parcels = f, parcels
	w.Cut = &models.Cut{Cursor: f.Cursor, To: to, Deliveries: make([]models.Delivery, len(parcels))}
	open := &openCut{left: len(parcels)}
	for i, p := range parcels {
		w.Cut.Deliveries[i], p.cut, open.first = p.Delivery, open, parcels[0].ID
	}
}

// openCut counts the deliveries of a cut that have not succeeded yet. If one
// fails or is dropped, the store unpacks the cut instead.
type openCut struct {
	first models.ID
	left  int
}

func (w *write) addResult(p *parcel, r models.Result) {
	if w.Results == nil && p.cut != nil {
		w.Results = make([]models.Result, 0, p.cut.left)
	}
	w.Results, w.urgent = append(w.Results, r), w.urgent || r.Delivery.State != models.Delivered
	if p.cut != nil && r.Delivery.State == models.Delivered {
		if p.cut.left--; p.cut.left == 0 {
			w.Spent = append(w.Spent, p.cut.first)
		}
	}
}

// out returns the next write.
func (l *lane) out() *write {
	if l.outbox == nil {
		l.outbox = &write{Progress: models.Progress{Lane: l.id}}
	}
	return l.outbox
}

// flush starts the next write, unless one is under way.
func (l *lane) flush(now time.Time) {
	w := l.writing
	switch {
	case w != nil && w.failed:
		w.failed = false
	case w == nil && l.outbox != nil && l.mayLinger(now):
		l.wakeAt(l.flushedAt.Add(lingerFor))
		return
	case w == nil && l.outbox != nil:
		w, l.writing, l.outbox, l.flushedAt = l.outbox, l.outbox, nil, now
		w.Epoch, w.Leaving = l.epoch, l.leave != nil && l.Store.Shared()
		w.Health, w.Succeeded = l.health.news()
		if len(w.Results) > 0 {
			l.stats.add(l.account.id, l.target.holder, w.Results)
		}
	default:
		return
	}
	l.Store.Record(&w.Progress, func(err error) { l.post(func() { l.written(w, err) }) })
}

// mayLinger reports whether the next write has only successes, and more are about
// to come. Nothing waits for those, and fewer commits leave more time for sending.
func (l *lane) mayLinger(now time.Time) bool {
	return !l.outbox.urgent && l.outbox.Cut == nil && !l.outbox.barrier && l.leave == nil && l.inFlight > 0 && now.Sub(l.flushedAt) < lingerFor
}

func (l *lane) written(w *write, err error) {
	if err != nil {
		// Whether or not the cut is stored, the queue and the cursor will tell.
		l.dropReady()
		l.startOver()
	}
	switch {
	case errors.Is(err, models.ErrNotFound):
		l.close()
	case err != nil && !errors.Is(err, models.ErrStale):
		w.Cut, w.failed, w.barrier = nil, true, true
		l.rest("store a lane's progress", err)
		return
	}
	l.writing = nil
	for i := range w.Results {
		d := &w.Results[i].Delivery
		delete(l.held, d.ID)
		if d.DueAt != 0 && (l.dueAt == 0 || d.DueAt < l.dueAt) {
			l.dueAt = d.DueAt
		}
	}
	if w.Cut != nil && err == nil {
		l.cutStored(w.feed, w.Cut.To)
		l.ready = append(l.ready, w.parcels...)
	}
	if w.MoreToRevive {
		l.holdBack()
		l.out().ReviveSince = w.ReviveSince
	}
	if w.barrier || w.Cut != nil && len(w.parcels) < len(w.Cut.Deliveries) {
		l.dueAt = models.LongAgo
	}
}
