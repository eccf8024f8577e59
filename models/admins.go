package models

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
)

// ErrLastAdmin says that a change would have left no key with the scope admin.
const ErrLastAdmin RefusalError = "it is the last admin key"

// adminAccounts selects the ids of the accounts that have a key with the scope admin. A key
// that expires does not count, so that the passing of time cannot leave a gateway without an admin.
func adminAccounts(db *gorm.DB) *gorm.DB {
	return db.Model(&Key{}).Where("expires_at = 0 AND INSTR(scopes, ?) > 0", `"`+api.ScopeAdmin+`"`).Distinct("account_id")
}

// HasAdmin reports whether any key that never expires has the scope admin.
func (s *Store) HasAdmin(ctx context.Context) (bool, error) {
	admins, err := all[int64](ctx, s.read, adminAccounts)
	return len(admins) > 0, err
}

// removeKeys runs a change that removes keys of an account, and undoes it with ErrLastAdmin if it takes the last admin key. If
// the account has an admin key, all accounts with one are locked, so that two admins cannot remove each other at the same time.
func (s *Store) removeKeys(ctx context.Context, account int64, change func(*txn, *Log) error) error {
	admins, err := all[int64](ctx, s.read, adminAccounts)
	if err != nil {
		return err
	}
	if !slices.Contains(admins, account) {
		return s.update(ctx, account, change)
	}
	return s.change(ctx, account, admins, func(t *txn) error {
		log, err := t.log(account)
		if err != nil {
			return err
		}
		if err := change(t, log); err != nil {
			return err
		}
		var left []int64
		if err := adminAccounts(t.db).Find(&left).Error; err != nil {
			return err
		}
		if len(left) == 0 {
			return ErrLastAdmin
		}
		return nil
	})
}
