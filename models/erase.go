package models

import (
	"context"
	"slices"
)

// EraseEvent removes an event's Data, and the answers to the requests that carried it.
func (s *Store) EraseEvent(ctx context.Context, account int64, id ID) error {
	return s.update(ctx, account, func(t *txn, log *Log) error {
		event, err := eventByID(t.db, account, id, withoutData)
		if err != nil || event.Erased() {
			return err
		}
		place := stretch{event.Seq - 1, event.Seq}
		if err := place.of(t.db, account).Updates(map[string]any{"size": 0, "data": nil}).Error; err != nil {
			return err
		}
		t.count(account, event, -1)
		deliveries, err := s.naming(t.db, account, place)
		if err != nil {
			return err
		}
		return t.eraseResponses(log, idsOf(deliveries))
	})
}

// ErasePayload removes a direct send's payload and the answers to it. One that is pending is cancelled.
func (s *Store) ErasePayload(ctx context.Context, d Delivery) error {
	account := d.LaneID.Account()
	return s.update(ctx, account, func(t *txn, log *Log) error {
		if err := payloadsOf(t.db, account, d.ID).Update("data", nil).Error; err != nil {
			return err
		}
		if err := withIDs(t.db, account, d.ID).Where("state = ?", Pending).Updates(becoming(Cancelled, 0)).Error; err != nil {
			return err
		}
		if err := withIDs(t.db, account, d.ID).Update("closed", true).Error; err != nil {
			return err
		}
		return t.eraseResponses(log, []ID{d.ID})
	})
}

func (t *txn) eraseResponses(log *Log, deliveries []ID) error {
	t.touch(log)
	log.Erasures++
	for ids := range slices.Chunk(deliveries, maxStatementTuples) {
		if err := attemptsOf(t.db, log.AccountID, ids...).Update("response", "").Error; err != nil {
			return err
		}
	}
	return nil
}
