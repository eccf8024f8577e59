package models

import (
	"context"

	"gorm.io/gorm"
)

// Loaded is a delivery with its contents: events, or a payload.
type Loaded struct {
	Delivery
	// Events has one for each of Seqs. One that is no longer stored reads as erased.
	Events  []Event
	Payload *Payload
}

// Contents reads the contents of deliveries of one account.
func (s *Store) Contents(ctx context.Context, account int64, deliveries []Delivery) ([]Loaded, error) {
	var seqs []int64
	for _, d := range deliveries {
		seqs = append(seqs, d.Seqs...)
	}
	var events map[int64]Event
	var payloads map[ID]*Payload
	err := use(ctx, s.read, func(db *gorm.DB) (err error) {
		if events, err = eventsAt(db, account, seqs, withData); err == nil {
			payloads, err = s.readPayloads(db, account, withPayloads(deliveries), withData)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	parcels := make([]Loaded, len(deliveries))
	for i, d := range deliveries {
		parcels[i] = Loaded{Delivery: d, Payload: payloads[d.ID]}
		for _, seq := range d.Seqs {
			event := events[seq]
			event.Seq = seq
			parcels[i].Events = append(parcels[i].Events, event)
		}
	}
	return parcels, nil
}

// Labels returns the payloads of deliveries of one account, without their Data.
func (s *Store) Labels(ctx context.Context, account int64, deliveries []Delivery) (payloads map[ID]*Payload, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		payloads, err = s.readPayloads(db, account, withPayloads(deliveries), withoutData)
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
