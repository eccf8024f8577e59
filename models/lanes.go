package models

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"slices"

	"gorm.io/gorm"
)

// LaneID names a webhook, or the direct sends of an account to one origin. Its
// upper half is the account, so an account's lanes are one range of keys.
type LaneID int64

const directBit = 1 << 31

// DirectLane returns the lane of an account's direct sends to an origin.
func DirectLane(account int64, origin string) LaneID {
	return FirstLane(account) | directBit | LaneID(crc32.ChecksumIEEE([]byte(origin)))
}

// FirstLane returns the id before all of an account's lanes. It stands for the account itself.
func FirstLane(account int64) LaneID { return LaneID(account << 32) }

// Account returns the account that the lane belongs to.
func (id LaneID) Account() int64 { return int64(id >> 32) }

// Direct reports whether the lane carries direct sends.
func (id LaneID) Direct() bool { return id&directBit != 0 }

// ofAccount narrows a query to an account by a column of lane ids.
func ofAccount(db *gorm.DB, column string, account int64) *gorm.DB {
	return db.Where(column+" > ? AND "+column+" < ?", FirstLane(account), FirstLane(account+1))
}

// Lane is the stored state of a lane.
type Lane struct {
	ID LaneID
	// Revision is the Log.Revision of the last change that the lane must reload for.
	Revision int64
	// Epoch rises with each change that voids what the lane holds in memory.
	Epoch int64
	// Cursor is the last position of the log that the webhook is done cutting.
	Cursor int64 `gorm:"column:cursor_seq"`
	Health
}

// Health is how a lane's receiver has been answering.
type Health struct {
	LastSuccessAt Millis
	// FailingSince is the first failure after the last success.
	FailingSince Millis
	// HeldUntil is the end of the latest Retry-After.
	HeldUntil Millis
	Outage    bool
	// Alerted is set from a webhook.failing alert until the next success.
	Alerted   bool
	LastError string
}

const laneColumns = "id, revision, epoch, cursor_seq, last_success_at, failing_since, held_until, outage, alerted, last_error"

func (l *Lane) values() []any {
	return []any{
		int64(l.ID), l.Revision, l.Epoch, l.Cursor,
		int64(l.LastSuccessAt), int64(l.FailingSince), int64(l.HeldUntil), l.Outage, l.Alerted, l.LastError,
	}
}

func (l *Lane) scan(rows *sql.Rows) error {
	return rows.Scan((*int64)(&l.ID), &l.Revision, &l.Epoch, &l.Cursor,
		(*int64)(&l.LastSuccessAt), (*int64)(&l.FailingSince), (*int64)(&l.HeldUntil), &l.Outage, &l.Alerted, &l.LastError)
}

// readLanes brings lanes into the transaction, which writes them back when it commits.
func (t *txn) readLanes(ids ...LaneID) error {
	query := among("SELECT " + laneColumns + " FROM lanes WHERE id IN (…)")
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if t.lanes[id] == nil {
			query.add(int64(id))
		}
	}
	return t.query(&query, func(rows *sql.Rows) error {
		lane := &Lane{}
		err := lane.scan(rows)
		t.lanes[lane.ID] = lane
		return err
	})
}

// announce tells whoever runs the lane to reload it.
func (t *txn) announce(log *Log, lane *Lane) {
	change := t.changes[log.AccountID]
	if !slices.Contains(change.Lanes, lane.ID) {
		t.touch(log)
		log.Revision++
		lane.Revision = log.Revision
		change.Lanes = append(change.Lanes, lane.ID)
	}
}

// reset makes lanes start over from what is stored.
func (t *txn) reset(log *Log, ids ...LaneID) error {
	if err := t.readLanes(ids...); err != nil {
		return err
	}
	for _, id := range ids {
		if lane := t.lanes[id]; lane != nil {
			lane.Epoch++
			t.announce(log, lane)
		}
	}
	return nil
}

// LaneState is all that it takes to run a lane.
type LaneState struct {
	Lane
	// Webhook is nil for direct sends.
	Webhook *Webhook
	Replays []Feed
	// DueAt is no later than the earliest pending delivery is due, and 0 if there is none.
	DueAt Millis
}

// Feeds returns the webhook's own feed, followed by its replays.
func (l LaneState) Feeds() []Feed {
	if l.Webhook == nil {
		return nil
	}
	return append([]Feed{l.Webhook.Feed(l.Lane)}, l.Replays...)
}

// LaneStates returns the lanes with ids from first to last, but for those of deleted webhooks.
func (s *Store) LaneStates(ctx context.Context, first, last LaneID) (states []LaneState, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		states, err = s.readLaneStates(db, first, last)
		return err
	})
	return states, err
}

// readLaneStates reads the epochs first. Whatever changes during the later
// queries raises them, so a lane cannot cut on a mixture of old and new.
func (s *Store) readLaneStates(db *gorm.DB, first, last LaneID) ([]LaneState, error) {
	const inRange = "lane_id BETWEEN ? AND ?"
	var lanes []Lane
	if err := db.Where("id BETWEEN ? AND ?", first, last).Order("id").Find(&lanes).Error; err != nil {
		return nil, fmt.Errorf("read lanes: %w", err)
	}
	byID := make(map[LaneID]*LaneState, len(lanes))
	for _, lane := range lanes {
		byID[lane.ID] = &LaneState{Lane: lane}
	}
	if first != last || !first.Direct() {
		if err := s.addWebhooks(db, byID, where(inRange, first, last)); err != nil {
			return nil, err
		}
		// Cuts come before the queue, into which they may be unpacked meanwhile.
		var cuts []cutRow
		if err := (laneRange{first, last}).cuts(db).Select("id").Find(&cuts).Error; err != nil {
			return nil, fmt.Errorf("read cuts: %w", err)
		}
		for _, cut := range cuts {
			if state := byID[cut.lane()]; state != nil {
				state.DueAt = LongAgo
			}
		}
	}
	due := s.queueOf(db, first).Select("lane_id, due_at").Order("due_at").Limit(1)
	if first != last {
		due = s.dialect.indexed(db, "deliveries_by_due").Where(inRange+" AND due_at > 0", first, last).Select("lane_id, MIN(due_at)").Group("lane_id")
	}
	err := scan(due, func(rows *sql.Rows) error {
		var id LaneID
		var at Millis
		err := rows.Scan(&id, &at)
		if state := byID[id]; state != nil && state.DueAt == 0 {
			state.DueAt = at
		}
		return err
	})

	var states []LaneState
	for _, lane := range lanes {
		if state := byID[lane.ID]; lane.ID.Direct() || state.Webhook != nil {
			states = append(states, *state)
		}
	}
	return states, err
}

func (s *Store) addWebhooks(db *gorm.DB, states map[LaneID]*LaneState, narrow func(*gorm.DB) *gorm.DB) error {
	webhooks, err := s.readWebhooks(narrow(db).Where("deleted_at = 0"))
	if err != nil {
		return err
	}
	for i, webhook := range webhooks {
		if state := states[webhook.LaneID]; state != nil {
			state.Webhook = &webhooks[i]
		}
	}
	var replays []Feed
	if err := narrow(db).Order("lane_id, id").Find(&replays).Error; err != nil {
		return fmt.Errorf("read replays: %w", err)
	}
	for _, replay := range replays {
		if state := states[replay.LaneID]; state != nil {
			state.Replays = append(state.Replays, replay)
		}
	}
	return nil
}

// WebhookStates returns the lanes of an account's webhooks, oldest first.
func (s *Store) WebhookStates(ctx context.Context, account int64) ([]LaneState, error) {
	return s.LaneStates(ctx, FirstLane(account), FirstLane(account)+directBit-1)
}

// RevisedLanes returns the ID and Revision of an account's lanes that changed after a Log.Revision.
func (s *Store) RevisedLanes(ctx context.Context, account, after int64) ([]Lane, error) {
	return all[Lane](ctx, s.pulse, func(db *gorm.DB) *gorm.DB {
		return ofAccount(db, "id", account).Select("id, revision").Where("revision > ?", after)
	})
}
