package models

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"
)

// LaneState is all that it takes to run a lane.
type LaneState struct {
	Lane
	// Webhook is nil for direct sends.
	Webhook *Webhook
	Replays []Cursor
	// DueAt is no later than the earliest pending delivery is due, and 0 if there is none.
	DueAt Millis
}

// Cursors returns the webhook's own cursor, followed by its replays.
func (l LaneState) Cursors() []Cursor {
	if l.Webhook == nil {
		return nil
	}
	return append([]Cursor{l.Webhook.Cursor(l.Lane)}, l.Replays...)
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
	err := s.addDueTimes(db, byID)

	var states []LaneState
	for _, lane := range lanes {
		if state := byID[lane.ID]; lane.ID.Direct() || state.Webhook != nil {
			states = append(states, *state)
		}
	}
	return states, err
}

// addDueTimes names the lanes, since for a range of them MySQL would read their finished deliveries too.
func (s *Store) addDueTimes(db *gorm.DB, states map[LaneID]*LaneState) error {
	for lanes := range slices.Chunk(slices.Sorted(maps.Keys(states)), maxStatementTuples) {
		query := s.queueOf(db, lanes...).Select("lane_id, MIN(due_at)").Group("lane_id")
		if len(lanes) == 1 {
			query = s.queueOf(db, lanes...).Select("lane_id, due_at").Order("due_at").Limit(1)
		}
		err := scan(query, func(rows *sql.Rows) error {
			var id LaneID
			var at Millis
			err := rows.Scan(&id, &at)
			if state := states[id]; state != nil && state.DueAt == 0 {
				state.DueAt = at
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("read what is due: %w", err)
		}
	}
	return nil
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
	var replays []Cursor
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
