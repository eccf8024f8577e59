package models_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
)

// history is a log of several blocks, and a plain model of who wants what.
type history struct {
	*testing.T
	store   *models.Store
	account int64
	lane    models.LaneID
	// waiting has the positions that the webhook waits for.
	waiting    []int64
	deliveries []models.Delivery
	names      map[int64]string
}

// makeHistory publishes, changes filters, erases and forms deliveries at random.
func makeHistory(t *testing.T, seed uint64) *history {
	h := &history{T: t, store: open(t), names: map[int64]string{}}
	random := rand.New(rand.NewPCG(seed, 0))
	names := []string{"order.created", "order.updated", "article.created"}
	sets := []filter.Set{{"*"}, {"order.*"}, {"*.created"}, {"rare.event"}}
	filters := sets[0]
	h.account = newAccount(t, h.store)
	h.lane = newWebhook(t, h.store, h.account, filters...)

	for head := int64(0); head < 9000; {
		batch := make([]string, 1+random.IntN(1000))
		for i := range batch {
			if batch[i] = names[random.IntN(len(names))]; random.IntN(2000) == 0 {
				batch[i] = "rare.event"
			}
		}
		appended, err := h.store.Append(t.Context(), h.account, named(batch...))
		rig.Check(t, err)
		erased := random.IntN(len(batch))
		rig.Check(t, h.store.EraseEvent(t.Context(), h.account, appended.IDs[erased]))
		for i, name := range batch {
			head++
			if h.names[head] = name; filters.Match(name) && i != erased {
				h.waiting = append(h.waiting, head)
			}
		}
		if random.IntN(3) == 0 {
			filters = sets[random.IntN(len(sets))]
			rig.Check(t, h.store.UpdateWebhook(t.Context(), h.lane, models.ID{}, func(w *models.Webhook) { w.Filters = filters }))
		}
		if n := min(1<<random.IntN(9), len(h.waiting)); n > 0 {
			d, err := form(t, h.store, stateOf(t, h.store, h.lane), h.waiting[:n]...)
			rig.Check(t, err)
			h.deliveries, h.waiting = append(h.deliveries, d), h.waiting[n:]
		}
	}
	return h
}

func (h *history) list(pattern string) []int64 {
	return h.pages(models.EventQuery{Pattern: pattern, Limit: 500})
}

func (h *history) pages(query models.EventQuery) (seqs []int64) {
	for {
		events, next, err := h.store.Events(h.Context(), h.account, query)
		rig.Check(h, err)
		for _, event := range events {
			seqs = append(seqs, event.Seq)
		}
		if query.Before = next; next == 0 {
			slices.Reverse(seqs)
			return seqs
		}
	}
}

func (h *history) checkBacklog() {
	state := stateOf(h.T, h.store, h.lane)
	backlogs, err := h.store.Backlogs(h.Context(), h.account, []models.LaneState{state})
	if err != nil || backlogs[0].Events != int64(len(h.waiting)) {
		h.Errorf("the backlog counts %v, want %d (%v)", backlogs, len(h.waiting), err)
	}
	var read []int64
	for cursor, head := state.Cursors()[0], int64(len(h.names)); cursor.Position < head; {
		page, err := h.store.NextPage(h.Context(), cursor, head, 256<<10)
		rig.Check(h, err)
		for _, event := range page.Events {
			if cursor.Wants(&event) {
				read = append(read, event.Seq)
			}
		}
		cursor.Position = page.UpTo
	}
	if !slices.Equal(read, h.waiting) {
		h.Errorf("reading the cursor gives %d events, want %d", len(read), len(h.waiting))
	}
}

func TestTheLogAgreesWithAPlainModel(t *testing.T) {
	for seed := range uint64(2) {
		t.Run("", func(t *testing.T) {
			h := makeHistory(t, seed)
			h.checkBacklog()
			rare := h.list("rare.*")
			for seq, name := range h.names {
				if slices.Contains(rare, seq) != (name == "rare.event") {
					t.Fatalf("the list of rare events is wrong about %d", seq)
				}
			}
			anything := func() func([]byte) bool { return func([]byte) bool { return true } }
			for _, query := range []models.EventQuery{{Pattern: "rare.*", Limit: 1}, {Pattern: "order.created", Limit: 499}} {
				if query.Text = anything; !slices.Equal(h.pages(query), h.list(query.Pattern)) {
					t.Errorf("a search for %s that takes any text differs from the list", query.Pattern)
				}
			}
			kept := slices.Clone(h.waiting)
			for _, d := range h.deliveries {
				kept = append(kept, d.Seqs...)
				for _, seq := range []int64{d.Seqs[0], d.Seqs[len(d.Seqs)/2]} {
					if found, err := h.store.DeliveriesOf(t.Context(), h.account, seq); err != nil || len(found) != 1 || found[0].ID != d.ID {
						t.Errorf("event %d has the deliveries %v, want %s (%v)", seq, found, d.ID, err)
					}
				}
			}

			// All is old, so exactly what is waited for or named by a pending delivery stays.
			h.purge()
			if slices.Sort(kept); !slices.Equal(h.list("*"), kept) {
				t.Errorf("retention left %d events, want %d", len(h.list("*")), len(kept))
			}
			h.checkBacklog()

			counts, err := h.store.Skip(t.Context(), h.lane, 0, false)
			skipped, cancelled := counts.Events, counts.Deliveries
			if err != nil || skipped != int64(len(h.waiting)) || cancelled != int64(len(h.deliveries)) {
				t.Errorf("skipped %d and cancelled %d, want %d and %d (%v)", skipped, cancelled, len(h.waiting), len(h.deliveries), err)
			}
			if h.purge(); len(h.list("*")) != 0 {
				t.Error("retention left events that nobody waits for")
			}
		})
	}
}

func (h *history) purge() {
	log, err := h.store.Log(h.Context(), h.account)
	rig.Check(h, err)
	rig.Check(h, h.store.Purge(h.Context(), log, models.Now()+1000))
}
