package models

// A lane decides what becomes of a delivery. This file only settles races: with
// a user who changed the delivery meanwhile, with another node, and with a write
// that is made twice. It does no I/O.

// Merged is what a Progress makes of the deliveries that it concerns.
type Merged struct {
	// Deliveries are those that changed, and new halves.
	Deliveries []Delivery
	// Logged are the failures whose attempts are new.
	Logged []*Result
	Alerts []Alert
	// Stale is set if anything turned out otherwise than the lane thinks.
	Stale bool
	// Split is set if there are halves.
	Split bool
}

// Merge applies everything in the Progress except its successes to the stored deliveries that Concerns names. current says whether the
// lane's epoch is still the stored one.
func (p *Progress) Merge(stored []Delivery, current bool) Merged {
	m := merging{stored: make(map[ID]*Delivery, len(stored)), changed: map[ID]bool{}}
	for i := range stored {
		m.stored[stored[i].ID] = &stored[i]
	}
	if p.HandOver != nil {
		m.handOver(p.HandOver)
	}
	for i := range p.Results {
		if p.Results[i].Delivery.State != Delivered {
			m.failure(&p.Results[i])
		}
	}
	for _, release := range p.Releases {
		if d := m.stored[release.ID]; d != nil && d.Claim == release.Claim && d.State != Delivered {
			m.change(d).Doubtful = false
		}
	}
	for _, id := range p.Emptied {
		if d := m.pending(id); d != nil {
			m.change(d).Cancel()
			d.Closed = ClosedByErasure
		}
	}
	for _, claim := range p.Claims {
		m.claim(claim, current)
	}
	for i := range stored {
		if m.changed[stored[i].ID] {
			m.Deliveries = append(m.Deliveries, stored[i])
		}
	}
	return m.Merged
}

type merging struct {
	Merged
	stored  map[ID]*Delivery
	changed map[ID]bool
}

func (m *merging) pending(id ID) *Delivery {
	if d := m.stored[id]; d != nil && d.State == Pending {
		return d
	}
	return nil
}

func (m *merging) change(d *Delivery) *Delivery {
	m.changed[d.ID] = true
	return d
}

func (m *merging) claim(claim Claim, current bool) {
	d := m.pending(claim.ID)
	if !current || d == nil || d.Claim != claim.Was || d.Attempts != claim.Attempts {
		m.Stale = true
		return
	}
	m.change(d).Claim = claim.Now
	d.Doubtful = true
}

func (m *merging) handOver(h *HandOver) {
	for _, id := range h.InFlight {
		if d := m.pending(id); d != nil {
			m.change(d).DueAt = h.Until
			d.AttemptedAt = h.At
		}
	}
}

func (m *merging) failure(r *Result) {
	d := m.stored[r.Delivery.ID]
	if d == nil || d.Attempts >= r.Delivery.Attempts {
		// The result is stored already, or another node stored this attempt's number first. The receiver may still have processed the
		// request, so any doubt is kept.
		if d != nil && r.Delivery.Doubtful {
			m.change(d).Doubtful = true
		}
		m.Stale = true
		return
	}
	was := *d
	*m.change(d) = r.Delivery
	d.Seqs = was.Seqs
	d.Closed = was.Closed
	d.Claim = was.Claim
	// Only the send that set Doubtful, which Claim identifies, may clear it.
	d.Doubtful = d.Doubtful || was.Claim != r.Delivery.Claim || was.State == Delivered
	m.Logged = append(m.Logged, r)

	switch {
	case was.State != Pending:
		// It was cancelled meanwhile, or another node's attempt succeeded.
		d.State = was.State
		d.DueAt = 0
		d.ScheduledAt = was.ScheduledAt
		m.Stale = true
		return
	case r.Split && d.Splittable() && !d.Doubtful:
		m.Deliveries = append(m.Deliveries, d.Split()...)
		m.Split = true
	case r.Split, was.DueAt == AtOnce && r.WasDueAt != AtOnce:
		// It can no longer be split, or a retry was asked for meanwhile and this attempt is not that one.
		d.State = Pending
		d.DueAt = AtOnce
		m.Stale = true
	}
	if r.Alert != nil {
		m.Alerts = append(m.Alerts, *r.Alert)
	}
}
