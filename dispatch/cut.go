package dispatch

import (
	"slices"
	"sort"
	"time"

	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

const (
	// A read from the database starts small, for a lane that needs little, and doubles.
	firstReadBytes = 64 << 10
	maxReadBytes   = 1 << 20
	// maxScan is how many events one step looks at before it tends to other things.
	maxScan = 16384
	// idleStride is how far a cursor moves over unwanted events before that alone is worth a write.
	idleStride = 4096
	// denseRun is how many events in a row a lane wants before it shares their chunks
	// with other lanes. Until then it copies them, so that a few do not keep many in memory.
	denseRun = 32
)

// feed is a stored feed and how far beyond its cursor the lane has looked.
type feed struct {
	models.Cursor
	scanned int64
	// open has the wanted events up to scanned: the batch that is filling.
	open      []models.Event
	openBytes int
	// lastBatch is how many events the one before had.
	lastBatch int
	// inARow counts the wanted events since the last that was not.
	inARow int
}

func (f *feed) isReplay() bool { return f.ID != models.ID{} }

// cutLimits says what a cut may make.
type cutLimits struct {
	// total is how many deliveries, and partial how many of them need not be full.
	total, partial int
	// events is how many make a batch full.
	events int
	probe  bool
}

// cutter makes one cut from one feed.
type cutter struct {
	*lane
	cutLimits
	feed    *feed
	now     time.Time
	parcels []*parcel
}

// cut stores new deliveries from one of the feeds, which take turns. They are
// ready once that write is done. No other write may be under way.
func (l *lane) cut(now time.Time, limits cutLimits) error {
	if limits.total <= 0 || len(l.feeds) == 0 {
		return nil
	}
	// This comes before reading the head, so that no event falls between the two.
	l.interest.Store(&l.target.filters)
	for range l.feeds {
		f := l.feeds[0]
		copy(l.feeds, l.feeds[1:])
		l.feeds[len(l.feeds)-1] = f

		c := cutter{lane: l, cutLimits: limits, feed: f, now: now}
		err := c.run()
		if err != nil {
			// They were never stored, and the lane is about to drop what is ready.
			l.ready = append(l.ready, c.parcels...)
			return err
		}
		to := f.scanned
		if len(f.open) > 0 {
			to = f.open[0].Seq - 1
		}
		if len(c.parcels) > 0 || to-f.Position >= idleStride || to == f.Last {
			l.out().addCut(f, to, c.parcels)
			return nil
		}
	}
	return nil
}

func (c *cutter) run() error {
	f := c.feed
	end := min(f.Last, c.account.head.Load())
	bytes := min(max(firstReadBytes, int64(c.total*c.events)<<10), maxReadBytes)
	for looked := 0; f.scanned < end; bytes = min(2*bytes, maxReadBytes) {
		if looked >= maxScan {
			c.post(nil)
			return nil
		}
		rest := f.Cursor
		rest.Position = f.scanned
		page, err := c.read(c.account, rest, end, bytes)
		if err != nil {
			return err
		}
		events := page.Events[sort.Search(len(page.Events), func(i int) bool { return page.Events[i].Seq > f.scanned }):]
		for i := range events {
			if f.inARow++; !f.Wants(&events[i]) {
				f.inARow = 0
			} else if !c.add(events[i], page.Packed && f.inARow < denseRun) {
				f.scanned = min(events[i].Seq-1, f.Last)
				return nil
			}
		}
		f.scanned, looked = min(page.UpTo, f.Last), looked+len(events)+1
	}
	if len(f.open) > 0 && (c.full(0) || c.waited()) {
		c.closeBatch()
	}
	return nil
}

// add puts an event into the open batch, after closing that if it is full. It reports whether there was room.
func (c *cutter) add(e models.Event, copied bool) bool {
	f, size := c.feed, c.target.sizeOf(&e)
	if len(f.open) > 0 && c.full(size) && !c.closeBatch() || len(c.parcels) == c.total {
		return false
	}
	if f.open == nil {
		f.open = make([]models.Event, 0, f.lastBatch)
	}
	if copied {
		e.Data = slices.Clone(e.Data)
	}
	f.open, f.openBytes = append(f.open, e), f.openBytes+size
	return true
}

// full reports whether the open batch cannot take so many bytes more.
func (c *cutter) full(bytes int) bool {
	return len(c.feed.open) >= c.events || c.target.envelopeBytes+c.feed.openBytes+bytes > c.target.batchBytes
}

// waited reports whether the open batch goes out although it is not full.
func (c *cutter) waited() bool {
	if len(c.parcels) >= c.partial {
		return false
	}
	closes := c.feed.open[0].CreatedAt.Time().Add(c.target.window)
	if c.target.window > 0 && !c.feed.isReplay() && c.now.Before(closes) {
		c.wakeAt(closes)
		return false
	}
	return true
}

// closeBatch makes a delivery of the open batch, and reports whether there was room for one.
func (c *cutter) closeBatch() bool {
	f := c.feed
	seqs := make([]int64, len(f.open))
	for i := range f.open {
		seqs[i] = f.open[i].Seq
	}
	p := c.hold(models.NewDelivery(c.Store.NewID(), c.id, seqs, c.target.envelopeBytes+f.openBytes), c.now)
	if p == nil {
		return false
	}
	p.Events, p.probe = f.open, c.cutLimits.probe
	f.open, f.openBytes, f.lastBatch = nil, 0, len(f.open)
	c.parcels = append(c.parcels, p)
	return true
}

// rewind forgets the open batches, so that the next cut may make smaller ones.
func (l *lane) rewind() {
	for _, f := range l.feeds {
		if len(f.open) > 0 {
			f.scanned, f.open, f.openBytes = f.open[0].Seq-1, nil, 0
		}
	}
}

// cutStored moves a feed's cursor as the database now has it.
func (l *lane) cutStored(f *feed, to int64) {
	if f.Position = to; to == f.Last {
		l.feeds = slices.DeleteFunc(l.feeds, func(other *feed) bool { return other == f })
	}
}

// halve returns the two deliveries that take the place of one that was too
// large. Their ids sort where the whole's does, however often they are halved.
func (t *target) halve(p *parcel) []models.Delivery {
	middle := len(p.Seqs) / 2
	half := func(offset, from, to int) models.Delivery {
		size := t.envelopeBytes
		for i := from; i < to; i++ {
			size += wire.NotificationSize(wireEvent(&p.Events[i]))
		}
		return models.NewDelivery(p.ID.Plus(offset), p.LaneID, p.Seqs[from:to], size)
	}
	return []models.Delivery{half(1, 0, middle), half(2*middle, middle, len(p.Seqs))}
}
