package eventlog

import (
	"slices"
	"sync/atomic"

	"github.com/waggle/waggle/internal/shape"
	"github.com/waggle/waggle/models"
)

// Parse is a models.Parser for the log's events. While an event is in memory, it is parsed only once, and all conditions and field selections
// share the result.
func (l *Log) Parse(e *models.Event) *shape.Document {
	p, i := l.placeOf(e.Seq)
	if p == nil || p.Events[i].Size != e.Size {
		return shape.Parse(e.Data)
	}
	if document := p.documents[i].Load(); document != nil {
		return document
	}
	// The page's own Data is parsed, so that the Document keeps no second copy alive.
	document := shape.Parse(p.Events[i].Data)
	if p.documents[i].CompareAndSwap(nil, document) {
		l.charge(p, document.IndexBytes())
	}
	return document
}

// placeOf returns the cached page that holds an event, and the event's index in it, or nil. It allocates the page's documents on first use.
func (l *Log) placeOf(seq int64) (*page, int) {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	at := l.pageAfter(seq - 1)
	if at == len(l.pages) {
		return nil, 0
	}
	p := l.pages[at]
	// Most pages have an event at every position.
	i := int(seq - p.After - 1)
	if i < 0 || i >= len(p.Events) || p.Events[i].Seq != seq {
		var found bool
		i, found = slices.BinarySearchFunc(p.Events, seq, func(e models.Event, seq int64) int { return int(e.Seq - seq) })
		if !found {
			return nil, 0
		}
	}
	if p.documents == nil {
		p.documents = make([]atomic.Pointer[shape.Document], len(p.Events))
	}
	return p, i
}

// charge counts a Document's memory against a page, if that is still in the cache.
func (l *Log) charge(p *page, bytes int) {
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := l.pageAfter(p.After); at == len(l.pages) || l.pages[at] != p {
		return
	}
	p.indexBytes += bytes
	c.indexBytes += bytes
	for c.indexBytes > maxIndexBytes {
		c.evictOldest()
	}
}
