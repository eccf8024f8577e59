package models

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/waggle/waggle/api"
)

const (
	// ErrScopeBeyondGrant refuses to let one holder have both a grant that withholds something and a key that would see it.
	ErrScopeBeyondGrant RefusalError = "a holder whose grant withholds anything can have only keys with the scope webhooks"
	// ErrHolderFull refuses a webhook beyond its holder's MaxWebhooks.
	ErrHolderFull RefusalError = "the holder has as many webhooks as it may"
)

// Holder is a partner or system to whom keys of an account belong.
// It exists from its first key or grant on, and outlasts its keys.
type Holder struct {
	AccountID int64  `gorm:"primaryKey;autoIncrement:false"`
	Name      string `gorm:"primaryKey"`
	// FirstKey is the id of the holder's first key, which may have been revoked since. It is zero until there is one.
	FirstKey    ID
	Grant       Grant    `gorm:"column:terms;type:text"`
	AlertTo     []string `gorm:"serializer:json"`
	MaxWebhooks int
}

func newHolder(account int64, name string) Holder {
	holder := Holder{AccountID: account, Name: name, AlertTo: []string{}, MaxWebhooks: api.DefaultHolderWebhooks}
	if name == api.OwnerHolder {
		holder.MaxWebhooks = api.MaxWebhooks
	}
	return holder
}

// FirstKeyAt returns when the holder got its first key, or 0.
func (h *Holder) FirstKeyAt() Millis { return h.FirstKey.CreatedAt() }

// Withholds reports whether the holder gets less than it would get without a grant.
func (h *Holder) Withholds() bool {
	g := &h.Grant
	usualSince := h.FirstKeyAt()
	if usualSince == 0 {
		usualSince = Now()
	}
	return g.Damaged || len(g.Filters) > 0 || g.Where != nil || !g.KeepsAll() || g.Since > usualSince
}

func holderNamed(account int64, name string) func(*gorm.DB) *gorm.DB {
	return where("account_id = ? AND name = ?", account, name)
}

// Holder returns one holder of an account.
func (s *Store) Holder(ctx context.Context, account int64, name string) (Holder, error) {
	return one[Holder](ctx, s.read, holderNamed(account, name))
}

// Holders returns an account's holders, by name.
func (s *Store) Holders(ctx context.Context, account int64) ([]Holder, error) {
	return all[Holder](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Where("account_id = ?", account).Order("name") })
}

// HolderNames returns the names of an account's holders. It costs a fraction of Holders.
func (s *Store) HolderNames(ctx context.Context, account int64) ([]string, error) {
	return all[string](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Model(&Holder{}).Select("name").Where("account_id = ?", account)
	})
}

// whereHolder narrows a query to the rows whose holder has a name, in any letter case. An empty name narrows nothing.
// The spellings are first looked up among the query's rows, so it must have no order or limit yet. That is done
// here and not in SQL because the databases do not agree on the case of letters outside ASCII.
func whereHolder(query *gorm.DB, name string) *gorm.DB {
	if name == "" {
		return query
	}
	var known []string
	if err := query.Session(&gorm.Session{}).Distinct().Pluck("holder", &known).Error; err != nil {
		_ = query.AddError(err) // The query returns it.
	}
	spellings := slices.DeleteFunc(known, func(other string) bool { return !strings.EqualFold(other, name) })
	return query.Where("holder IN ?", append(spellings, name))
}

// HolderKeys returns the keys that a holder has now.
func (s *Store) HolderKeys(ctx context.Context, account int64, name string) ([]Key, error) {
	return all[Key](ctx, s.read, where("account_id = ? AND holder = ?", account, name))
}

// WebhooksByHolder counts an account's webhooks for each holder that has any.
func (s *Store) WebhooksByHolder(ctx context.Context, account int64) (map[string]int, error) {
	holders, err := all[string](ctx, s.read, func(db *gorm.DB) *gorm.DB { return liveWebhooks(db, account).Select("holder") })
	counts := map[string]int{}
	for _, holder := range holders {
		counts[holder]++
	}
	return counts, err
}

// ChangeHolder applies change to a holder under the account's lock, and creates the holder if there is none. The lanes of its webhooks
// start over with the new grant.
func (s *Store) ChangeHolder(ctx context.Context, account int64, name string, change func(*Holder) error) (holder Holder, err error) {
	err = s.update(ctx, account, func(t *txn, log *Log) error {
		holder, err = readHolder(t.db, account, name)
		if err != nil {
			return err
		}
		before := holder.Grant
		if err := change(&holder); err != nil {
			return err
		}
		if holder.Grant.mayTakeFrom(&before) && holder.Withholds() {
			holder.Grant.NarrowedAt = t.now
		}
		if err := t.saveHolder(holder); err != nil {
			return err
		}
		var lanes []LaneID
		if err := (WebhookQuery{Account: account, Holder: name}).on(t.db).Pluck("lane_id", &lanes).Error; err != nil {
			return err
		}
		// Raising Routing stops a retention pass that has decided by the old grant which events to remove.
		log.Routing++
		t.touch(log)
		return t.reset(log, lanes...)
	})
	return holder, err
}

// mayTakeFrom reports whether the grant may withhold something that an earlier one gave.
func (g *Grant) mayTakeFrom(earlier *Grant) bool {
	sameFields := slices.Equal(g.Only.Strings(), earlier.Only.Strings()) && slices.Equal(g.Omit.Strings(), earlier.Omit.Strings())
	return !sameFields || !slices.Equal(g.Filters, earlier.Filters) || !g.Where.Equal(earlier.Where) || g.Since > earlier.Since
}

// readHolder returns a stored holder, or a new one.
func readHolder(db *gorm.DB, account int64, name string) (Holder, error) {
	var holder Holder
	err := holderNamed(account, name)(db).Take(&holder).Error
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return newHolder(account, name), nil
	}
	return holder, err
}

// saveHolder stores a holder, unless one of its keys would see what its grant withholds.
func (t *txn) saveHolder(holder Holder) error {
	if holder.Withholds() {
		var keys []Key
		if err := t.db.Where("account_id = ? AND holder = ?", holder.AccountID, holder.Name).Find(&keys).Error; err != nil {
			return err
		}
		for _, key := range keys {
			if !slices.Equal(key.Scopes, []string{api.ScopeWebhooks}) {
				return ErrScopeBeyondGrant
			}
		}
	}
	// GORM would write a nil list as NULL.
	holder.AlertTo = append([]string{}, holder.AlertTo...)
	return t.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&holder).Error
}

// createKey stores a key, and its holder if that is new.
func (t *txn) createKey(key Key) error {
	if err := t.db.Create(&key).Error; err != nil {
		return err
	}
	holder, err := readHolder(t.db, key.AccountID, key.Holder)
	if err != nil {
		return err
	}
	if holder.FirstKey == (ID{}) {
		holder.FirstKey = key.ID
	}
	return t.saveHolder(holder)
}

// CheckRoom returns ErrFull or ErrHolderFull if a holder cannot register another webhook.
func (s *Store) CheckRoom(ctx context.Context, account int64, holder string) error {
	return use(ctx, s.read, func(db *gorm.DB) error { return checkRoom(db, account, holder) })
}

func checkRoom(db *gorm.DB, account int64, holder string) error {
	var counts struct{ OfAccount, OfHolder, Allowed int }
	const columns = "COUNT(*) AS of_account, COALESCE(SUM(holder = ?), 0) AS of_holder, " +
		"COALESCE((SELECT max_webhooks FROM holders WHERE account_id = ? AND name = ?), ?) AS allowed"
	err := liveWebhooks(db, account).Select(columns, holder, account, holder, newHolder(account, holder).MaxWebhooks).Scan(&counts).Error
	switch {
	case err != nil:
		return err
	case counts.OfAccount >= api.MaxWebhooks:
		return ErrFull
	case counts.OfHolder >= counts.Allowed:
		return ErrHolderFull
	default:
		return nil
	}
}
