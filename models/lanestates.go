package models

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// LaneState is all that it takes to run a lane.
type LaneState struct {
	Lane
	// Webhook is nil for direct sends.
	Webhook *Webhook
	Replays []Cursor
	// DueAt is the earliest due time of the lane's pending deliveries, and 0 if there is none.
	DueAt Millis
	// Damage says what of the lane's rows cannot be read. Such a lane sends nothing.
	Damage string
}

// Cursors returns the webhook's own cursor, followed by its replays.
func (l LaneState) Cursors() []Cursor {
	if l.Webhook == nil {
		return nil
	}
	return append([]Cursor{l.Webhook.Cursor(l.Lane)}, l.Replays...)
}

// LaneStates returns the lanes with ids from first to last, except those of deleted webhooks.
func (s *Store) LaneStates(ctx context.Context, first, last LaneID) (states []LaneState, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		states, err = s.readLaneStates(db, first, last)
		return err
	})
	return states, err
}

func (s *Store) readLaneStates(db *gorm.DB, first, last LaneID) ([]LaneState, error) {
	onlyDirect := first == last && first.Direct()
	return s.readLanesWhere(db, !onlyDirect, " BETWEEN ? AND ?", first, last)
}

// readLanesWhere reads the states of the lanes whose ids meet a condition, such as " IN ?". It reads the epochs first. Any change during
// the later queries raises the stored epoch, so a lane cannot store deliveries that it formed from a mixture of old and new state.
func (s *Store) readLanesWhere(db *gorm.DB, withWebhooks bool, condition string, args ...any) ([]LaneState, error) {
	var ids []LaneID
	byID := map[LaneID]*LaneState{}
	err := scan(db.Table("lanes").Select(laneColumns).Where("id"+condition, args...).Order("id"), func(rows *sql.Rows) error {
		state := &LaneState{}
		scanErr := state.scan(rows)
		_, bundleErr := chunkformat.ReadBundle(state.bundle.bytes())
		if scanErr != nil || bundleErr != nil {
			// The id is the first column, so it has been read. The cursor is left at 0, which keeps retention from removing the lane's
			// events.
			state.Lane = Lane{ID: state.ID}
			state.Damage = "its row in the table lanes cannot be read: delete the webhook, and replay its events to a new one"
		}
		if state.bundle != nil {
			state.DueAt = Untried
			state.bundle = nil
		}
		ids = append(ids, state.ID)
		byID[state.ID] = state
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read lanes: %w", err)
	}
	if withWebhooks {
		if err := s.addWebhooks(db, byID, where("lane_id"+condition, args...)); err != nil {
			return nil, err
		}
	}
	if err := s.addDueTimes(db, byID); err != nil {
		return nil, err
	}
	var states []LaneState
	for _, id := range ids {
		if state := byID[id]; id.Direct() || state.Webhook != nil {
			states = append(states, *state)
		}
	}
	return states, nil
}

// addDueTimes lowers each state's DueAt to the earliest due time of the lane's pending rows. Its query
// lists the lanes one by one, since for a range of them MySQL would read their finished deliveries too.
func (s *Store) addDueTimes(db *gorm.DB, states map[LaneID]*LaneState) error {
	for lanes := range slices.Chunk(slices.Sorted(maps.Keys(states)), sqlbatch.MaxElements) {
		query := s.queueOf(db, lanes...).Select("lane_id, MIN(due_at)").Group("lane_id")
		if len(lanes) == 1 {
			query = s.queueOf(db, lanes...).Select("lane_id, due_at").Order("due_at").Limit(1)
		}
		err := scan(query, func(rows *sql.Rows) error {
			var id LaneID
			var at Millis
			err := rows.Scan(&id, &at)
			if state := states[id]; state != nil && (state.DueAt == 0 || at < state.DueAt) {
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
			state.Damage = cmp.Or(state.Damage, webhook.Damage)
		}
	}
	var replays []Cursor
	if err := narrow(db).Order("lane_id, id").Find(&replays).Error; err != nil {
		return fmt.Errorf("read replays: %w", err)
	}
	for _, replay := range replays {
		if state := states[replay.LaneID]; state != nil {
			state.Replays = append(state.Replays, replay)
			if replay.Spans == nil {
				state.Damage = "one of its replays cannot be read: skip it"
			}
		}
	}
	return nil
}

// WebhookStates returns the lanes of an account's webhooks, oldest first.
func (s *Store) WebhookStates(ctx context.Context, account int64) ([]LaneState, error) {
	lanes := webhookLanes(account)
	return s.LaneStates(ctx, lanes.first, lanes.last)
}

// RevisedLanes returns the ID and Revision of an account's lanes that changed after a Log.Revision.
func (s *Store) RevisedLanes(ctx context.Context, account, after int64) ([]Lane, error) {
	return all[Lane](ctx, s.pulse, func(db *gorm.DB) *gorm.DB {
		return ofAccount(db, "id", account).Select("id, revision").Where("revision > ?", after)
	})
}
