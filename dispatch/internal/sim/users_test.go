package sim

import (
	"fmt"
	"slices"

	"github.com/waggle/waggle/models"
)

// What users do to a webhook. Each action goes to the store, and into the receiver's ledger.

func (h *hook) settings() *models.Webhook { return h.fake.lanes[h.id].webhook }

func (h *hook) update(change func(*models.Webhook)) {
	h.store.updateWebhook(h.id, change)
	w := h.settings()
	h.trace("%x is changed to %+v", h.id, w)
	h.ordered = h.ordered && w.Ordered
	if !w.Paused {
		h.silentFrom = 0
	} else if h.silentFrom == 0 {
		h.silentFrom = h.now
	}
	h.announce(nil)
}

func (h *hook) setPaused(paused bool) { h.update(func(w *models.Webhook) { w.Paused = paused }) }

func (h *hook) changeURL() {
	url := fmt.Sprintf("https://shop.example/%d", h.Int64())
	h.update(func(w *models.Webhook) { w.URI = url })
}

// testSucceeds stores what a successful test tells the lane.
func (h *hook) testSucceeds() {
	h.trace("a test of %x succeeds", h.id)
	_ = h.store.record(&models.Progress{Lane: h.id, Repaired: true})
	h.announce(nil)
}

func (h *hook) remove() {
	h.trace("%x is deleted", h.id)
	h.store.deleteWebhook(h.id)
	for seq := range h.events {
		h.excuse(seq)
	}
	if h.silentFrom == 0 {
		h.silentFrom = h.now
	}
	h.announce(nil)
}

func (h *hook) skip(upTo int64) {
	h.trace("%x skips up to %d", h.id, upTo)
	h.store.skip(h.id, upTo)
	for seq, e := range h.events {
		if upTo == 0 || seq <= upTo {
			h.excuse(seq)
			e.skippedAt = h.now
			e.trimmed = true
		}
	}
	h.announce(nil)
}

func (h *hook) replay(seqs []int64) {
	picked := h.store.replay(h.id, h.newID(&h.ids), seqs)
	h.trace("%x replays %v", h.id, picked)
	for _, seq := range picked {
		h.owe(seq)
	}
	h.name(picked)
	h.announce(nil)
}

func (w *world) erase(account, seq int64) {
	w.trace("the event %d of account %d is erased", seq, account)
	w.store.erase(account, seq)
	for _, h := range w.hooks {
		if h.id.Account() == account && !h.id.Direct() {
			h.excuse(seq)
			h.of(seq).trimmed = true
		}
	}
	w.announce(nil)
	w.tell(nil, func(n *node) { n.hearOfLog(account) })
}

func (h *hook) retry(d models.Delivery) {
	if h.store.retry(d) {
		h.trace("%s is retried", short(d.ID))
		h.name(d.Seqs)
	}
	h.announce(nil)
}

func (h *hook) retryFailed() {
	for _, d := range h.deliveries(models.Failed) {
		h.retry(d)
	}
}

// split is the one action that may double events. A batch may be processed, before or after, unless all its sends were refused.
func (h *hook) split(d models.Delivery) {
	if h.store.split(d) != nil {
		h.trace("%s is split", short(d.ID))
		h.name(d.Seqs)
		for _, seq := range d.Seqs {
			if d.Doubtful || h.seen[d.ID] {
				h.of(seq).allowed++
			}
		}
	}
	h.announce(nil)
}

func (h *hook) cancel() {
	h.trace("%x has all cancelled", h.id)
	for _, d := range h.deliveries(models.Pending, models.Failed) {
		h.excused[d.ID] = true
		for _, seq := range d.Seqs {
			h.of(seq).owed = max(h.of(seq).owed-1, 0)
			h.of(seq).named = true
		}
	}
	h.store.cancel(h.id)
	h.announce(nil)
}

// deliveries returns those in some states, oldest first.
func (h *hook) deliveries(states ...models.State) []models.Delivery {
	l := h.fake.lanes[h.id]
	if l == nil {
		return nil
	}
	return slices.DeleteFunc(l.all(), func(d models.Delivery) bool { return !slices.Contains(states, d.State) })
}
