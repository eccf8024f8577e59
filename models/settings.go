package models

import (
	"context"
	"errors"
	"strconv"

	"gorm.io/gorm"
)

type setting struct {
	Name  string
	Value string `gorm:"column:content"`
}

// settle stores a setting unless it has a value already, and returns the value that it then has.
func (s *Store) settle(ctx context.Context, name, value string) (string, error) {
	stored, err := one[setting](ctx, s.read, where("name = ?", name))
	if !errors.Is(err, ErrNotFound) {
		return stored.Value, err
	}
	err = use(ctx, s.write, func(db *gorm.DB) error { return db.Create(&setting{name, value}).Error })
	if errors.Is(err, ErrExists) {
		return s.settle(ctx, name, value)
	}
	return value, err
}

func putSetting(db *gorm.DB, name, value string) error {
	return db.Exec("REPLACE INTO settings (name, content) VALUES (?, ?)", name, value).Error
}

// Probe reports whether the Store can commit. A small write may still fit on a
// disk that is too full for events, so a commit that just failed counts too.
func (s *Store) Probe(ctx context.Context) error {
	if err := s.writer.trouble(); err != nil {
		return err
	}
	return use(ctx, s.write, func(db *gorm.DB) error {
		return putSetting(db, "probed_at", strconv.FormatInt(int64(Now()), 10))
	})
}
