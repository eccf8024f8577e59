package models

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

const (
	// purgeStep is how many rows one transaction removes, so that publishing goes on between them.
	purgeStep = 2000
	// minKeyAge is how long an idempotency key holds at least.
	minKeyAge = 7 * 24 * time.Hour
	// testAbandonedAfter is how long a test may stay without a result.
	testAbandonedAfter = 5 * time.Minute
	// minAlertAge is how long an alert is kept at least, since sumUp reads the latest one to decide whether to raise another.
	minAlertAge = backlogReminder
)

// Purge removes what is older than a time and that nobody waits for, from one account.
func (s *Store) Purge(ctx context.Context, log Log, before Millis) error {
	if log.Deleted {
		return s.purgeAccount(ctx, log.AccountID)
	}
	if err := s.failAbandonedTests(ctx, log.AccountID); err != nil {
		return fmt.Errorf("end interrupted tests: %w", err)
	}
	// Deliveries go first, since an event is kept for as long as a delivery names it.
	if err := s.purgeDeliveries(ctx, log.AccountID, before); err != nil {
		return fmt.Errorf("remove old deliveries: %w", err)
	}
	if err := s.purgeEvents(ctx, log, before); err != nil {
		return fmt.Errorf("remove old events: %w", err)
	}
	if err := s.purgeUsedKeys(ctx, log.AccountID, min(before, Now().Add(-minKeyAge))); err != nil {
		return fmt.Errorf("remove old idempotency keys: %w", err)
	}
	if err := s.purgeLanes(ctx, log.AccountID, before); err != nil {
		return fmt.Errorf("remove unused lanes: %w", err)
	}
	return s.purgeNotes(ctx, log.AccountID, before)
}

// failAbandonedTests ends the tests that a crash has left pending, since no lane takes them up. A result that still comes is stored as usual.
func (s *Store) failAbandonedTests(ctx context.Context, account int64) error {
	abandoned, err := all[ID](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return s.inState(db, account, Pending).Select("id").Where("id < ? AND due_at IS NULL", firstID(Now().Add(-testAbandonedAfter))).Limit(purgeStep)
	})
	if err != nil || len(abandoned) == 0 {
		return err
	}
	return s.update(ctx, account, func(t *txn, _ *Log) error {
		return withIDs(t.db, account, abandoned...).Where("state = ? AND due_at IS NULL", Pending).Update("state", Failed).Error
	})
}

func (s *Store) purgeDeliveries(ctx context.Context, account int64, before Millis) error {
	const expired = "due_at IS NULL AND attempted_at < ?"
	for after := (ID{}); ctx.Err() == nil; {
		old, err := s.deliveries(ctx, account, func(db *gorm.DB) *gorm.DB {
			return s.inOrder(db, account).Where("id > ? AND id < ?", after, firstID(before)).Where(expired, before).Order("id").Limit(purgeStep)
		})
		if err != nil || len(old) == 0 {
			return err
		}
		for i, bytes := 0, 0; i < len(old); i++ {
			if len(old[i].Seqs) == 0 {
				bytes += old[i].Size
			}
			if bytes > purgeStepBytes {
				old = old[:i+1]
			}
		}
		after = old[len(old)-1].ID
		err = s.update(ctx, account, func(t *txn, _ *Log) error {
			// One may have been retried since it was read.
			old, err := readDeliveries(withIDs(t.db, account, idsOf(old)...).Where(expired, before))
			if err != nil {
				return err
			}
			if err := remove(t, "DELETE FROM deliveries WHERE account_id = ? AND id IN (…)", account, idsOf(old)); err != nil {
				return err
			}
			if err := remove(t, "DELETE FROM attempts WHERE account_id = ? AND delivery_id IN (…)", account, idsOf(old)); err != nil {
				return err
			}
			return remove(t, "DELETE FROM payloads WHERE account_id = ? AND delivery_id IN (…)", account, withPayloads(old))
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func remove[K ID | int64 | string](t *txn, statement string, account int64, keys []K) error {
	rows := sqlbatch.ForKeys(statement, account)
	for _, key := range keys {
		rows.Add(key)
	}
	return t.tx.Write(&rows)
}

// purgeLanes removes deleted webhooks and origins once their last delivery is gone.
func (s *Store) purgeLanes(ctx context.Context, account int64, before Millis) error {
	unused := func(db *gorm.DB) *gorm.DB {
		return ofAccount(db.Model(&Lane{}), "id", account).Select("id").Where("held_until < ?", Now()).
			// A deleted webhook stays for at least a minute, so that every node has heard of its deletion.
			Where("NOT EXISTS (SELECT 1 FROM webhooks w WHERE w.lane_id = lanes.id AND (deleted_at = 0 OR deleted_at > ?))", min(before, Now().Add(-time.Minute))).
			Where("NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.lane_id = lanes.id AND due_at IS NULL)").
			Where("NOT EXISTS (?)", s.dialect.indexed(db, "deliveries_by_due").Select("1").Where("lane_id = lanes.id AND due_at > 0")).Limit(purgeStep)
	}
	if ids, err := all[LaneID](ctx, s.read, unused); err != nil || len(ids) == 0 {
		return err
	}
	return s.update(ctx, account, func(t *txn, _ *Log) error {
		var ids []LaneID
		if err := unused(t.db).Find(&ids).Error; err != nil {
			return err
		}
		if err := t.db.Delete(&Webhook{}, "lane_id IN ?", ids).Error; err != nil {
			return err
		}
		return t.db.Delete(&Lane{}, "id IN ?", ids).Error
	})
}

// purgeNotes removes alerts, skips and statistics, of which there are few.
func (s *Store) purgeNotes(ctx context.Context, account int64, before Millis) error {
	return use(ctx, s.write, func(db *gorm.DB) error {
		err := db.Exec("DELETE FROM alerts WHERE account_id = ? AND due_at = 0 AND release_at < ?", account, min(before, Now().Add(-minAlertAge))).Error
		if err != nil {
			return err
		}
		// A skip is kept for as long as any of its events may be.
		const oldestEvent = "COALESCE((SELECT first_seq FROM events WHERE account_id = ? ORDER BY last_seq LIMIT 1), last_seq + 1)"
		if err := db.Exec("DELETE FROM skips WHERE account_id = ? AND last_seq < "+oldestEvent, account, account).Error; err != nil {
			return err
		}
		return db.Exec("DELETE FROM stats WHERE account_id = ? AND minute < ?", account, before.Add(-time.Minute)).Error
	})
}

// purgeAccount removes what is left of a deleted account. Nothing else writes there any more.
func (s *Store) purgeAccount(ctx context.Context, account int64) error {
	for table, column := range map[string]string{
		"events": "last_seq", "tallies": "block", "receipts": "name", "deliveries": "id", "attempts": "delivery_id", "payloads": "delivery_id", "stats": "holder",
	} {
		step := purgeStep
		if table == "events" || table == "payloads" {
			// One row can hold a megabyte, so the steps are smaller.
			step = 64
		}
		// MySQL takes a LIMIT in a subquery only inside a derived table.
		statement := fmt.Sprintf("DELETE FROM %[1]s WHERE account_id = ? AND %[2]s <= "+
			"(SELECT MAX(%[2]s) FROM (SELECT %[2]s FROM %[1]s WHERE account_id = ? ORDER BY %[2]s LIMIT %[3]d) AS step)", table, column, step)
		var err error
		for err == nil {
			err = use(ctx, s.write, func(db *gorm.DB) error { return mustAffect(db.Exec(statement, account, account)) })
		}
		if !errors.Is(err, ErrNotFound) {
			return fmt.Errorf("remove a deleted account's %s: %w", table, err)
		}
	}
	return use(ctx, s.write, func(db *gorm.DB) error { return db.Exec("DELETE FROM logs WHERE account_id = ?", account).Error })
}
