package models

import (
	"context"
	"slices"

	"gorm.io/gorm"
)

// Loaded is a delivery with its contents: events, or a payload.
type Loaded struct {
	Delivery
	// Events has one for each of Seqs. One that is no longer stored reads as erased.
	Events  []Event
	Payload *Payload
}

// AllErased reports whether nothing is left to send.
func (l *Loaded) AllErased() bool {
	if len(l.Seqs) == 0 {
		return l.Payload == nil || len(l.Payload.Data) == 0
	}
	return !slices.ContainsFunc(l.Events, func(e Event) bool { return !e.Erased() })
}

// PublishedAt returns when the first of the contents was stored.
func (l *Loaded) PublishedAt() Millis {
	if len(l.Events) > 0 && !l.Events[0].Erased() {
		return l.Events[0].CreatedAt
	}
	return l.ID.CreatedAt()
}

// Contents reads a delivery's contents.
func (s *Store) Contents(ctx context.Context, d Delivery) (Loaded, error) {
	loaded := Loaded{Delivery: d}
	if len(d.Seqs) == 0 {
		payloads, err := s.Payloads(ctx, d.LaneID.Account(), []Delivery{d})
		loaded.Payload = payloads[d.ID]
		return loaded, err
	}
	var err error
	loaded.Events, err = s.EventsAt(ctx, d.LaneID.Account(), d.Seqs)
	return loaded, err
}

// EventsAt returns the events at some positions. One that is no longer stored reads as erased.
func (s *Store) EventsAt(ctx context.Context, account int64, seqs []int64) ([]Event, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	events := make([]Event, len(seqs))
	err := s.readEvents(ctx, account, slices.Max(seqs), func(db *gorm.DB) (complete bool, err error) {
		stored, err := eventsAt(db, account, seqs, withData)
		complete = true
		for i, seq := range seqs {
			complete = complete && stored[seq].Seq == seq
			events[i] = stored[seq]
			events[i].Seq = seq
		}
		return complete, err
	})
	return events, err
}

// Payloads returns the payloads of those deliveries of one account that have one.
func (s *Store) Payloads(ctx context.Context, account int64, deliveries []Delivery) (map[ID]*Payload, error) {
	return s.payloads(ctx, account, deliveries, withData)
}

// Labels returns the payloads of deliveries of one account, without their Data.
func (s *Store) Labels(ctx context.Context, account int64, deliveries []Delivery) (map[ID]*Payload, error) {
	return s.payloads(ctx, account, deliveries, withoutData)
}

func (s *Store) payloads(ctx context.Context, account int64, deliveries []Delivery, data string) (payloads map[ID]*Payload, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		payloads, err = s.readPayloads(db, account, withPayloads(deliveries), data)
		return err
	})
	return payloads, err
}

func withPayloads(deliveries []Delivery) []ID {
	var ids []ID
	for _, d := range deliveries {
		if len(d.Seqs) == 0 {
			ids = append(ids, d.ID)
		}
	}
	return ids
}
