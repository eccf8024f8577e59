package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/waggle/waggle/models"
)

const (
	// budgetDelay is the pause after the budget had no room.
	budgetDelay = 100 * time.Millisecond
	// maxLoadEvents bounds one read of due deliveries, each of whose events may take a query.
	maxLoadEvents = 512
)

// parcel is a delivery in a lane's hands.
type parcel struct {
	models.Loaded
	// secret signs a direct send.
	secret string
	// erasures is the account's count from before the contents were read.
	erasures int64
	cost     int
	probe    bool
	// cut is set on one that comes straight from a cut.
	cut *openCut
}

// fill finds deliveries for the free slots, and some ahead: first those that are due, then new ones.
func (l *lane) fill(now time.Time) error {
	if l.refused > 0 && !l.budget.hasRoom(&l.share, l.refused) {
		l.awaitBudget(now)
		return nil
	}
	l.refused = 0
	free := l.freeSlots(now)
	room := free + l.flow.ahead(now)
	due := func() bool { return l.dueAt != 0 && l.dueAt <= models.At(now) }
	if due() && room > 0 && len(l.ready) <= room/2 {
		if err := l.loadDue(now, room-len(l.ready)); err != nil {
			return err
		}
	}
	if l.dueAt != 0 && !due() {
		l.wakeAt(l.dueAt.Time())
	}
	switch {
	case due(), l.writing != nil, len(l.ready) > room/2:
		return nil
	case l.health.Outage:
		return l.probe(now, free)
	case l.target.ordered && l.dueAt != 0:
		return nil
	default:
		return l.cut(now, cutLimits{partial: free - len(l.ready), total: room - len(l.ready), events: l.target.batchSize})
	}
}

// freeSlots returns how many requests could start now.
func (l *lane) freeSlots(now time.Time) int {
	free := max(l.target.concurrency-l.inFlight, 0)
	if l.limiter == nil || free == 0 {
		return free
	}
	tokens := l.limiter.TokensAt(now)
	if tokens < 1 {
		l.wakeAt(now.Add(time.Duration((1-tokens)/l.target.perSecond*float64(time.Second)) + time.Microsecond))
	}
	return min(free, int(tokens))
}

// loadDue makes up to so many due deliveries ready, and learns when the next is due.
func (l *lane) loadDue(now time.Time, limit int) error {
	query := models.QueueQuery{Lane: l.id, Tried: models.TriedOrNot, ByAge: l.target.ordered, Limit: len(l.held) + limit + 1}
	if l.health.Outage && !l.target.ordered {
		// Those that were cut ahead wait with the new events.
		query.Tried = models.TriedOnly
	}
	queue, err := l.Store.Queue(context.Background(), query)
	if err != nil {
		return err
	}
	var parcels []*parcel
	events := 0
	l.dueAt = 0
	for _, d := range queue {
		if _, held := l.held[d.ID]; held {
			continue
		}
		var p *parcel
		if d.DueAt <= models.At(now) && len(parcels) < limit && events < maxLoadEvents {
			p = l.hold(d, now)
		}
		if p == nil {
			l.dueAt = d.DueAt
			break
		}
		parcels, events = append(parcels, p), events+len(d.Seqs)
	}
	if events >= maxLoadEvents {
		l.post(nil)
	}
	return l.makeReady(parcels)
}

// hold takes a delivery into the lane's hands, or returns nil if the budget has no room.
func (l *lane) hold(d models.Delivery, now time.Time) *parcel {
	cost := d.Size + eventBytes*max(len(d.Seqs), 1)
	if len(l.held) < l.target.concurrency {
		cost += d.Size + requestBytes
	}
	if !l.budget.take(&l.share, cost) {
		l.refused = cost
		l.awaitBudget(now)
		return nil
	}
	l.held[d.ID] = false
	return &parcel{Loaded: models.Loaded{Delivery: d}, erasures: l.erasures, cost: cost}
}

// awaitBudget has a lane look again later. New events need not wake it, and its own requests will.
func (l *lane) awaitBudget(now time.Time) {
	l.interest.Store(nil)
	if l.share.pace == prompt || len(l.held) == 0 {
		l.wakeAt(now.Add(budgetDelay))
	} else {
		l.wakeAt(now.Add(10 * budgetDelay))
	}
}

// makeReady reads the contents of stored deliveries. After an error the lane starts over, which drops them.
func (l *lane) makeReady(parcels []*parcel) error {
	if len(parcels) == 0 {
		return nil
	}
	l.ready = append(l.ready, parcels...)
	deliveries := make([]models.Delivery, len(parcels))
	for i, p := range parcels {
		// The node before may have sent it and died before it could say so.
		p.Doubtful = p.Doubtful || p.ID.CreatedAt() < l.startedAt && (p.DueAt <= l.startedAt || l.health.Outage)
		deliveries[i] = p.Delivery
	}
	contents, err := l.Store.Contents(context.Background(), l.account.id, deliveries)
	if err != nil {
		return err
	}
	secrets := map[[2]string]string{}
	for i, p := range parcels {
		if p.Loaded = contents[i]; p.Payload == nil || p.Payload.SecretName == "" {
			continue
		}
		key := [2]string{p.Payload.SecretName, p.Payload.Module}
		if _, known := secrets[key]; !known {
			secrets[key], err = l.Store.SecretValue(context.Background(), l.account.id, key[0], key[1])
			if err != nil && !errors.Is(err, models.ErrNotFound) {
				return err
			}
		}
		p.secret = secrets[key]
	}
	return nil
}

// send starts what is ready, as far as there are slots.
func (l *lane) send() {
	for len(l.ready) > 0 && !l.void && (l.id.Direct() || !l.stale.Load()) {
		now := time.Now()
		if !l.maySend(now) {
			l.wakeAt(now.Add(troubleDelay))
			return
		}
		if l.erasures != l.account.erasures.Load() {
			l.startOver()
			l.post(nil)
			return
		}
		if l.freeSlots(now) == 0 {
			return
		}
		if l.limiter != nil {
			l.limiter.ReserveN(now, 1)
		}
		if l.inFlight++; l.inFlight == 1 {
			l.flow.move(now)
		}
		p, to := l.ready[0], l.target
		l.ready[0], l.ready, l.held[p.ID] = nil, l.ready[1:], true
		l.workers.run(func() {
			a := l.attempt(context.Background(), to, p)
			if l.enqueue(func() { l.finish(to, p, a) }) {
				l.drain()
			}
		})
	}
}
