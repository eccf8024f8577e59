package models

import (
	"context"

	"gorm.io/gorm"
)

// FailedSends counts an account's direct sends that are failed.
func (s *Store) FailedSends(ctx context.Context, account int64) (int64, error) {
	var count int64
	err := use(ctx, s.read, func(db *gorm.DB) error {
		return s.inState(db, account, Failed).Where("(lane_id & ?) <> 0", int64(directBit)).Count(&count).Error
	})
	return count, err
}
