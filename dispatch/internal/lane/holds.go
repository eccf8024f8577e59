package lane

import (
	"cmp"
	"slices"

	"github.com/waggle/waggle/models"
)

// maxHolds bounds the URLs of one origin that are held at once. Past it, the hold that ends first is dropped, and only its throttled
// delivery still waits.
const maxHolds = 64

// hold is a URL that has answered with Retry-After. A webhook has one URL, whose key is 0.
//
// Nothing is sent before Until. Then one request goes alone, as a trial, and
// the rest follow once that is not throttled.
type hold struct {
	URL   uint32
	Until models.Millis

	// open is set after a trial that was not throttled, and onTrial while one is in the lane's hands.
	open, onTrial bool
	// cleared is what the lane's count of failures was at the start of the latest request that the URL accepted.
	cleared int64
}

func (h *hold) blocks(now models.Millis) bool { return now < h.Until || h.onTrial }

type holds []*hold

func (hs holds) find(url uint32) *hold {
	for _, h := range hs {
		if h.URL == url {
			return h
		}
	}
	return nil
}

func (hs *holds) add(url uint32, until models.Millis) {
	h := hs.find(url)
	if h == nil {
		if len(*hs) == maxHolds {
			first := slices.MinFunc(*hs, func(a, b *hold) int { return cmp.Compare(a.Until, b.Until) })
			*hs = slices.DeleteFunc(*hs, func(other *hold) bool { return other == first })
		}
		h = &hold{URL: url}
		*hs = append(*hs, h)
	}
	h.Until = max(h.Until, until)
	h.open = false
}

// end lets the holds that are in force run out now.
func (hs holds) end(now models.Millis) {
	for _, h := range hs {
		h.Until = min(h.Until, now)
	}
}

// blocked lists the URLs to which nothing more may be sent now.
func (hs holds) blocked(now models.Millis) (urls []uint32) {
	for _, h := range hs {
		if h.blocks(now) {
			urls = append(urls, h.URL)
		}
	}
	return urls
}

// latest returns when the last hold ends.
func (hs holds) latest() (until models.Millis) {
	for _, h := range hs {
		until = max(until, h.Until)
	}
	return until
}

// next returns when the next hold ends, or 0 if none is in force.
func (hs holds) next(now models.Millis) (until models.Millis) {
	for _, h := range hs {
		if h.Until > now && (until == 0 || h.Until < until) {
			until = h.Until
		}
	}
	return until
}
