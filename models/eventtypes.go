package models

import (
	"context"
	"slices"

	"gorm.io/gorm"
)

// EventType is a name under which events may be published, in any account.
type EventType struct {
	Name        string `gorm:"primaryKey"`
	Display     string
	Description string
	Module      string
	// Example is a JSON object.
	Example string
}

// EventTypes returns all event types by name.
func (s *Store) EventTypes(ctx context.Context) ([]EventType, error) {
	return all[EventType](ctx, s.reserve, func(db *gorm.DB) *gorm.DB { return db.Order("name") })
}

// EventType returns one event type.
func (s *Store) EventType(ctx context.Context, name string) (EventType, error) {
	return one[EventType](ctx, s.read, where("name = ?", name))
}

// CreateEventType declares an event type, or returns ErrExists.
func (s *Store) CreateEventType(ctx context.Context, eventType EventType) error {
	return s.updateGateway(ctx, func(t *txn) error { return t.db.Create(&eventType).Error })
}

// ReplaceEventType replaces the event type with the same name.
func (s *Store) ReplaceEventType(ctx context.Context, eventType EventType) error {
	return s.updateGateway(ctx, func(t *txn) error { return t.db.Select("*").Updates(&eventType).Error })
}

// WebhooksNaming returns the webhooks of all accounts whose filters have exactly
// this name, with only their LaneID, ID and Description.
func (s *Store) WebhooksNaming(ctx context.Context, name string) ([]Webhook, error) {
	candidates, err := all[Webhook](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Select("lane_id", "id", "description", "spans").Where("deleted_at = 0 AND INSTR(spans, ?) > 0", `"`+name+`"`).Order("lane_id")
	})
	return slices.DeleteFunc(candidates, func(w Webhook) bool { return !slices.Contains(w.Spans.Latest(), name) }), err
}

// DeleteEventType removes an event type.
func (s *Store) DeleteEventType(ctx context.Context, name string) error {
	return s.updateGateway(ctx, func(t *txn) error { return mustAffect(t.db.Delete(&EventType{}, "name = ?", name)) })
}
