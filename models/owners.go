package models

import (
	"context"
	"encoding/binary"
	"slices"

	"gorm.io/gorm"
)

// PossibleOwners returns the accounts that have a webhook, a key, a delivery or an alert with an id. An event's id contains its
// account, so the result always includes the account that the id would name if it were an event's. That account need not exist.
func (s *Store) PossibleOwners(ctx context.Context, id ID) ([]int64, error) {
	var owners []int64
	err := use(ctx, s.read, func(db *gorm.DB) error {
		// These tables' keys begin with the account, so the id is looked up once for each account.
		inEachAccount := func(table string) *gorm.DB {
			return db.Table("logs").Select("logs.account_id").
				Joins(s.dialect.inThisOrder()+" "+table+" ON "+table+".account_id = logs.account_id").Where(table+".id = ?", id)
		}
		return union(db, []*gorm.DB{
			db.Table("webhooks").Select(accountOf("lane_id")+" AS account_id").Where("id = ?", id.String()),
			db.Table("api_keys").Select("account_id").Where("id = ?", id),
			inEachAccount("deliveries"),
			inEachAccount("alerts"),
			// A delivery in a bundle has no row yet.
			db.Table("lanes").Select(accountOf("id")+" AS account_id").Where("INSTR(bundle, ?) > 0", id),
		}).Scan(&owners).Error
	})
	owners = append(owners, int64(binary.BigEndian.Uint32(id[6:])))
	slices.Sort(owners)
	return slices.Compact(owners), err
}

// Alert returns one alert of an account.
func (s *Store) Alert(ctx context.Context, account int64, id ID) (Alert, error) {
	found, err := s.alerts(ctx, where("alerts.account_id = ? AND alerts.id = ?", account, id))
	if err != nil {
		return Alert{}, err
	}
	if len(found) == 0 {
		return Alert{}, ErrNotFound
	}
	return found[0], nil
}
