package dispatch

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

const (
	tailBytes = 16 << 20
	// eventBytes is what an event in memory costs beyond its Data.
	eventBytes = 160
)

// tail keeps the pages of the logs that were written or read last, for all lanes.
type tail struct {
	mu sync.Mutex
	// pages is oldest first. Each account has its own too, by position and without overlap.
	pages []*page
	bytes int
}

type page struct {
	models.Page
	account *account
	bytes   int
}

// pageAfter returns the index of the account's first page that goes on after a position.
func (a *account) pageAfter(seq int64) int {
	return sort.Search(len(a.pages), func(i int) bool { return a.pages[i].UpTo > seq })
}

// add keeps a page, unless there has been an erasure since it was read.
func (t *tail) add(a *account, events models.Page, erasures int64) {
	p := &page{Page: events, account: a}
	for i := range events.Events {
		p.bytes += events.Events[i].Size + eventBytes
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	i := a.pageAfter(p.After)
	if p.bytes == 0 || erasures != a.erasures.Load() || i < len(a.pages) && a.pages[i].After < p.UpTo {
		return
	}
	a.pages, t.pages, t.bytes = slices.Insert(a.pages, i, p), append(t.pages, p), t.bytes+p.bytes
	for t.bytes > tailBytes {
		t.evict()
	}
}

func (t *tail) evict() {
	p := t.pages[0]
	t.pages[0], t.pages, t.bytes = nil, t.pages[1:], t.bytes-p.bytes
	a := p.account
	if i := a.pageAfter(p.After); i == 0 {
		a.pages[0], a.pages = nil, a.pages[1:]
	} else {
		a.pages = slices.Delete(a.pages, i, i+1)
	}
}

// erased drops an account's pages if its count of erasures has risen.
func (t *tail) erased(a *account, erasures int64) {
	if erasures <= a.erasures.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range a.pages {
		t.bytes -= p.bytes
	}
	t.pages, a.pages = slices.DeleteFunc(t.pages, func(p *page) bool { return p.account == a }), nil
	a.erasures.Store(max(erasures, a.erasures.Load()))
}

// find returns the page that goes on right after a position. Without one, it
// returns how far the gap reaches, up to a limit.
func (t *tail) find(a *account, after, limit int64) (found *page, gapEnd int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := a.pageAfter(after)
	switch {
	case i == len(a.pages):
		return nil, limit
	case a.pages[i].After <= after:
		return a.pages[i], 0
	default:
		return nil, min(limit, a.pages[i].After)
	}
}

// read returns a page that takes a feed on from its cursor towards upTo. It may
// begin earlier, and later where the feed wants nothing before it. From the
// database it reads about so many bytes.
func (d *Dispatcher) read(a *account, feed models.Cursor, upTo, bytes int64) (models.Page, error) {
	if p, _ := d.tail.find(a, feed.Position, upTo); p != nil {
		return p.Page, nil
	}
	a.reading.Lock()
	defer a.reading.Unlock()
	p, gapEnd := d.tail.find(a, feed.Position, upTo)
	if p != nil {
		return p.Page, nil
	}
	erasures := a.erasures.Load()
	events, err := d.Store.NextPage(context.Background(), feed, gapEnd, bytes)
	for i := range events.Events {
		events.Events[i].Plain = wire.IsPlain(events.Events[i].Data)
	}
	if err == nil {
		d.tail.add(a, events, erasures)
	}
	return events, err
}
