package models

import (
	"context"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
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
	return all[EventType](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Order("name") })
}

// PutEventType declares an event type, or replaces it.
func (s *Store) PutEventType(ctx context.Context, eventType EventType) error {
	return use(ctx, s.write, func(db *gorm.DB) error {
		return db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&eventType).Error
	})
}

// DeleteEventType removes an event type, or returns ErrInUse while a filter names it.
func (s *Store) DeleteEventType(ctx context.Context, name string) error {
	candidates, err := all[Webhook](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Select("spans").Where("deleted_at = 0 AND INSTR(spans, ?) > 0", `"`+name+`"`)
	})
	if err != nil {
		return err
	}
	for _, w := range candidates {
		if slices.Contains(w.Spans.Latest(), name) {
			return ErrInUse
		}
	}
	return use(ctx, s.write, func(db *gorm.DB) error { return mustAffect(db.Delete(&EventType{}, "name = ?", name)) })
}
