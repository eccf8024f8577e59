package models

import (
	"context"
	"database/sql"
	"strings"

	"golang.org/x/text/unicode/norm"
	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// Account is a tenant.
type Account struct {
	ID           int64
	Name         string `gorm:"column:username"`
	FoldedName   string
	PasswordHash string
	// MaxEventsPerSecond is 0 for no limit.
	MaxEventsPerSecond int
	CreatedAt          Millis `gorm:"autoCreateTime:false"`
}

// FoldName returns the spelling under which usernames are compared.
func FoldName(name string) string {
	return norm.NFC.String(strings.ToLower(strings.TrimSpace(name)))
}

// CreateAccount stores an account with its first key, or returns ErrExists. It sets the account's ID and CreatedAt.
func (s *Store) CreateAccount(ctx context.Context, account *Account, key Key) error {
	return s.transact(ctx, nil, func(t *txn) error {
		// A transaction that is run again must not keep the id of its first run.
		account.ID = 0
		account.FoldedName = FoldName(account.Name)
		account.CreatedAt = t.now
		if err := t.db.Create(account).Error; err != nil {
			return err
		}
		change := &Change{Log: Log{AccountID: account.ID}}
		t.changes[account.ID] = change
		t.touch(&change.Log)
		if err := t.auditNewAccount(ctx, account.ID); err != nil {
			return err
		}
		key.AccountID = account.ID
		return t.createKey(key)
	})
}

// Accounts returns all accounts, newest first.
func (s *Store) Accounts(ctx context.Context) ([]Account, error) {
	return all[Account](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Order("id DESC") })
}

// HasAccounts reports whether there is any account.
func (s *Store) HasAccounts(ctx context.Context) (bool, error) {
	accounts, err := all[Account](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Limit(1) })
	return len(accounts) > 0, err
}

// AccountNamed returns the account with a username, in any letter case.
func (s *Store) AccountNamed(ctx context.Context, name string) (Account, error) {
	return one[Account](ctx, s.reserve, where("folded_name = ?", FoldName(name)))
}

// Account returns the account with an id.
func (s *Store) Account(ctx context.Context, id int64) (Account, error) {
	return one[Account](ctx, s.reserve, where("id = ?", id))
}

// AccountChange is a change to an account's settings. A field that is nil leaves its setting as it is.
type AccountChange struct {
	PasswordHash       *string
	MaxEventsPerSecond *int
}

// ChangeAccount changes an account's settings. At least one field of change must be set.
func (s *Store) ChangeAccount(ctx context.Context, account int64, change AccountChange) error {
	return s.update(ctx, account, func(t *txn, _ *Log) error {
		return t.db.Table("accounts").Where("id = ?", account).Updates(change).Error
	})
}

// EventLimits returns the MaxEventsPerSecond of each account that has one, by the account's id.
func (s *Store) EventLimits(ctx context.Context) (map[int64]int, error) {
	limits := map[int64]int{}
	err := use(ctx, s.reserve, func(db *gorm.DB) error {
		return scan(db.Raw("SELECT id, max_events_per_second FROM accounts WHERE max_events_per_second > 0"), func(rows *sql.Rows) error {
			var account int64
			var limit int
			err := rows.Scan(&account, &limit)
			limits[account] = limit
			return err
		})
	})
	return limits, err
}

// DeleteAccount removes an account with its keys, secrets, sources and webhooks. Retention removes its events and deliveries with its next
// pass. Deleting the account that has the last admin key returns ErrLastAdmin.
func (s *Store) DeleteAccount(ctx context.Context, account int64) error {
	return s.removeKeys(ctx, account, func(t *txn, log *Log) error {
		t.touch(log)
		log.Deleted = true
		for _, table := range []string{"api_keys", "holders", "secrets", "sources", "alerts", "skips", "horizons", "erasures"} {
			rows := sqlbatch.ForKeys("DELETE FROM " + table + " WHERE account_id = …")
			rows.Add(account)
			if err := t.tx.Write(&rows); err != nil {
				return err
			}
		}
		for _, lanes := range []struct{ table, column string }{{"webhooks", "lane_id"}, {"replays", "lane_id"}, {"lanes", "id"}} {
			rows := sqlbatch.ForKeys("DELETE FROM "+lanes.table+" WHERE "+lanes.column+" > ? AND "+lanes.column+" < …", int64(FirstLane(account)))
			rows.Add(int64(FirstLane(account + 1)))
			if err := t.tx.Write(&rows); err != nil {
				return err
			}
		}
		return t.db.Delete(&Account{ID: account}).Error
	})
}
