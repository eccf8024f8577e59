// Package eventlog reads accounts' logs for those who follow them. It keeps the
// events that were written or read last in memory, once for all readers.
package eventlog

import (
	"context"
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/waggle/waggle/internal/shape"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

const (
	// cacheBytes bounds the events in memory, over all accounts.
	cacheBytes = 16 << 20
	// maxIndexBytes bounds the memory that parsing adds to the cached events. Webhooks with a Where, Only or Omit need it.
	maxIndexBytes = 24 << 20
	// eventBytes is what an event in memory costs beyond its Data.
	eventBytes = 160
	// A read from the database is sized by how many events the reader wants, within these bounds.
	minReadBytes = 64 << 10
	maxReadBytes = 1 << 20
	// maxWalk is how many events one walk looks at, so that its caller gets to do other things.
	maxWalk = 16384
)

// Cache keeps pages of the logs. It may be used concurrently.
type Cache struct {
	store *models.Store

	mu sync.Mutex
	// pages holds all cached pages in the order in which they are evicted. Each Log also lists its own, sorted by position and without
	// overlap.
	pages             []*page
	bytes, indexBytes int

	stopped chan struct{}
}

type page struct {
	models.Page
	log               *Log
	bytes, indexBytes int
	// documents holds the parsed Data of each event. It is allocated when the first of the page's events is parsed.
	documents []atomic.Pointer[shape.Document]
}

// NewCache returns an empty Cache.
func NewCache(store *models.Store) *Cache { return &Cache{store: store, stopped: make(chan struct{})} }

// Log is what a node knows of one account's log.
type Log struct {
	cache   *Cache
	account int64
	// head and erasures only rise, and may lag the database.
	head, erasures atomic.Int64
	// pages holds the log's cached pages, sorted by position. The cache's mu guards it.
	pages []*page
	// reading is held while a page is read, so that readers at one position read it once.
	reading sync.Mutex

	followers followers
}

// Open returns an account's log, of which nothing is known until Observe.
func (c *Cache) Open(account int64) *Log {
	return &Log{cache: c, account: account, followers: followers{turn: make(chan struct{}, 1)}}
}

// Head returns a position up to which the log is committed.
func (l *Log) Head() int64 { return l.head.Load() }

// Erasures returns the log's count of erasures. An event that was read while the count was lower may have been erased since.
func (l *Log) Erasures() int64 { return l.erasures.Load() }

// Observe applies a change to the log, and returns by how many events the log has grown. The change's events are cached if keep is set, or if
// the feed was read lately. Calls for one log must not overlap.
func (l *Log) Observe(change models.Change, keep bool) int64 {
	l.noteErasures(change.Log.Erasures)
	if count := int64(len(change.Events)); count > 0 && (keep || l.followers.present()) {
		l.add(models.Page{After: change.Log.Head - count, UpTo: change.Log.Head, Events: change.Events}, change.Log.Erasures)
	}
	grown := max(change.Log.Head-l.head.Load(), 0)
	l.head.Add(grown)
	l.followers.notify(grown > 0, change.Log.ChangedAt)
	return grown
}

// Close forgets the events of an account that was deleted, and wakes those who wait for them.
func (l *Log) Close() {
	l.noteErasures(math.MaxInt64)
	l.followers.notify(true, 0)
}

// noteErasures drops the log's pages if its count of erasures has risen.
func (l *Log) noteErasures(erasures int64) {
	if erasures <= l.erasures.Load() {
		return
	}
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range l.pages {
		c.uncharge(p)
	}
	c.pages = slices.DeleteFunc(c.pages, func(p *page) bool { return p.log == l })
	l.pages = nil
	l.erasures.Store(max(erasures, l.erasures.Load()))
}

// pageAfter returns the index of the first page that reaches beyond position seq. The caller must hold the cache's mutex.
func (l *Log) pageAfter(seq int64) int {
	return sort.Search(len(l.pages), func(i int) bool { return l.pages[i].UpTo > seq })
}

// add keeps a page, unless there has been an erasure since it was read.
func (l *Log) add(events models.Page, erasures int64) {
	p := &page{Page: events, log: l}
	for i := range events.Events {
		p.bytes += events.Events[i].Size + eventBytes
	}
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	i := l.pageAfter(p.After)
	overlaps := i < len(l.pages) && l.pages[i].After < p.UpTo
	if p.bytes == 0 || erasures != l.erasures.Load() || overlaps {
		return
	}
	l.pages = slices.Insert(l.pages, i, p)
	c.pages = append(c.pages, p)
	c.bytes += p.bytes
	for c.bytes > cacheBytes {
		c.evictOldest()
	}
}

func (c *Cache) uncharge(p *page) {
	c.bytes -= p.bytes
	c.indexBytes -= p.indexBytes
}

func (c *Cache) evictOldest() {
	p := c.pages[0]
	c.pages[0] = nil
	c.pages = c.pages[1:]
	c.uncharge(p)
	l := p.log
	if i := l.pageAfter(p.After); i == 0 {
		// This is the usual case, and needs no copying.
		l.pages[0] = nil
		l.pages = l.pages[1:]
	} else {
		l.pages = slices.Delete(l.pages, i, i+1)
	}
}

// find returns the cached page that covers the position after the given one. If there is none, it returns the position at which the gap in the
// cache ends, but at most limit.
func (l *Log) find(after, limit int64) (found *page, gapEnd int64) {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	i := l.pageAfter(after)
	switch {
	case i == len(l.pages):
		return nil, limit
	case l.pages[i].After <= after:
		return l.pages[i], 0
	default:
		return nil, min(limit, l.pages[i].After)
	}
}

// InMemory reports whether a walk from a position can begin without the database.
func (l *Log) InMemory(after int64) bool {
	p, _ := l.find(after, after)
	return p != nil
}

// Walk is a pass over the events that a cursor wants.
type Walk struct {
	Cursor models.Cursor
	// UpTo is a committed position at which the walk ends, and Limit is how many events it takes at most.
	UpTo  int64
	Limit int
	// MayRead allows the walk to read from the database. Without it, the walk ends at the first gap in the cache.
	MayRead bool
	// ForFeed marks a walk for the feed. Such walks read from the database one at a time.
	ForFeed bool
	// Take is called for each wanted event, and reports whether it counts towards Limit. It must not keep Data.
	Take func(*models.Event) bool
}

// Walk returns the position up to which all wanted events were passed to Take.
func (l *Log) Walk(ctx context.Context, w Walk) (int64, error) {
	cursor := w.Cursor
	readBytes := min(max(int64(w.Limit)<<10, minReadBytes), maxReadBytes)
	read := l.read
	if w.ForFeed {
		read = l.readInTurn
	}
	for looked := 0; cursor.Position < w.UpTo && w.Limit > 0 && looked < maxWalk; {
		p, _ := l.find(cursor.Position, w.UpTo)
		if p == nil && !w.MayRead {
			break
		}
		if p == nil {
			var err error
			if p, err = read(ctx, cursor, w.UpTo, readBytes); err != nil {
				return 0, err
			}
			// The walk stops reading once a read has returned events. Reading further ahead could evict them before their requests are sent.
			w.MayRead = len(p.Events) == 0
		}
		events := eventsAfter(p.Events, cursor.Position)
		for i := range events {
			if events[i].Seq <= w.UpTo && cursor.Wants(&events[i]) && w.Take(&events[i]) {
				w.Limit--
			}
			if w.Limit == 0 {
				return events[i].Seq, nil
			}
		}
		cursor.Position = min(p.UpTo, w.UpTo)
		looked += len(events) + 1
	}
	return cursor.Position, nil
}

func eventsAfter(events []models.Event, seq int64) []models.Event {
	return events[sort.Search(len(events), func(i int) bool { return events[i].Seq > seq }):]
}

// read returns the next page for a cursor, from the cache or the database. The page may begin before the cursor's position, or after it if the
// cursor wants none of the events in between.
func (l *Log) read(ctx context.Context, cursor models.Cursor, upTo, bytes int64) (*page, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	p, gapEnd := l.find(cursor.Position, upTo)
	if p != nil {
		return p, nil
	}
	erasures := l.erasures.Load()
	events, err := l.cache.store.NextPage(ctx, cursor, gapEnd, bytes)
	if err != nil {
		return nil, err
	}
	for i := range events.Events {
		events.Events[i].Plain = wire.IsPlain(events.Events[i].Data)
	}
	l.add(events, erasures)
	return &page{Page: events}, nil
}

// Events returns the events at some rising positions. One that is no longer stored reads as erased.
func (l *Log) Events(ctx context.Context, seqs []int64) ([]models.Event, error) {
	if events, found := l.eventsInMemory(seqs); found {
		return events, nil
	}
	// All events are read from the database. Taking some from the cache would keep their whole pages in memory during the query.
	return l.cache.store.EventsAt(ctx, l.account, seqs)
}

func (l *Log) eventsInMemory(seqs []int64) ([]models.Event, bool) {
	events := make([]models.Event, len(seqs))
	var rest []models.Event
	for i, seq := range seqs {
		if len(rest) == 0 || rest[len(rest)-1].Seq < seq {
			p, _ := l.find(seq-1, seq)
			if p == nil {
				return nil, false
			}
			rest = p.Events
		}
		if len(rest) > 0 && rest[0].Seq != seq {
			rest = eventsAfter(rest, seq-1)
		}
		if len(rest) == 0 || rest[0].Seq != seq {
			return nil, false
		}
		events[i] = rest[0]
		rest = rest[1:]
	}
	return events, true
}
