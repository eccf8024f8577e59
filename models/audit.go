package models

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// auditKept is how long entries of the audit trail are kept: a year, even a leap year.
const auditKept = 366 * 24 * time.Hour

// WholeGateway is the account id under which a change is audited that belongs to no account.
const WholeGateway = 0

// Actor is who makes a change. For someone who works on the database directly, without a key, only Via is set.
type Actor struct {
	Via   api.Via
	KeyID ID
	// KeyAccount and Holder say whose key made the change, even when an admin acts for another account.
	KeyAccount string
	Holder     string
	Address    string
}

// Entry is one change in the audit trail.
type Entry struct {
	// The Store fills in ID and Account.
	ID      ID
	Account string

	Actor
	Action api.Action
	// Object and Detail must never hold a secret.
	Object, Detail string
}

// errUnaudited is returned when an API call tries to write without an audit entry, so that new code cannot forget one.
var errUnaudited = errors.New("a call tried to write without an entry for the audit trail: use Store.update with a context from Audited")

type auditKey struct{}

// pendingEntry is the audit entry that a context carries until a transaction stores it.
type pendingEntry struct {
	Entry
	// stored has the ids of the accounts in which it has been committed.
	stored sync.Map
}

// Audited returns a context under which a change is recorded. The entry is part of the
// first transaction that commits for each account, so a change in many steps has it once.
func Audited(ctx context.Context, entry Entry) context.Context {
	return context.WithValue(ctx, auditKey{}, &pendingEntry{Entry: entry})
}

// refuseCall guards writes that have no audit entry. It returns errUnaudited if ctx belongs to an API call, and nil for waggle's own work.
func refuseCall(ctx context.Context) error {
	who, _ := ctx.Value(userKey{}).(user)
	if who.kind == callShares {
		return errUnaudited
	}
	return nil
}

// change runs work as transact does, and writes the context's audit entry for the account in the same
// transaction. If the context has no entry, an API call gets errUnaudited, while waggle's own work goes ahead.
func (s *Store) change(ctx context.Context, account int64, locked []int64, work func(*txn) error) error {
	pending, _ := ctx.Value(auditKey{}).(*pendingEntry)
	if pending == nil {
		if err := refuseCall(ctx); err != nil {
			return err
		}
		return s.transact(ctx, locked, work)
	}
	if _, stored := pending.stored.Load(account); stored {
		return s.transact(ctx, locked, work)
	}
	err := s.transact(ctx, locked, func(t *txn) error {
		// The entry is written first, since it copies the account's name, and work may delete the account.
		if err := t.audit(account, pending.Entry); err != nil {
			return err
		}
		return work(t)
	})
	if err == nil {
		pending.stored.Store(account, true)
	}
	return err
}

// updateGateway runs a change that belongs to no account in a transaction of its own.
func (s *Store) updateGateway(ctx context.Context, work func(*txn) error) error {
	return withinShare(ctx, s.write, func(ctx context.Context) error { return s.change(ctx, WholeGateway, nil, work) })
}

// Audit stores only the context's entry, for an action that changes nothing else in the database.
func (s *Store) Audit(ctx context.Context, account int64) error {
	return withinShare(ctx, s.write, func(ctx context.Context) error {
		return s.change(ctx, account, nil, func(*txn) error { return nil })
	})
}

// auditNewAccount stores the context's entry for an account that the transaction has just created.
func (t *txn) auditNewAccount(ctx context.Context, account int64) error {
	pending, _ := ctx.Value(auditKey{}).(*pendingEntry)
	if pending == nil {
		return refuseCall(ctx)
	}
	return t.audit(account, pending.Entry)
}

// audit writes an entry. The statement goes to the database with the transaction's next one.
func (t *txn) audit(account int64, e Entry) error {
	id := t.store.NewID()
	// MAX makes the SELECT return one row even if there is no such account.
	insert := sqlbatch.ForKeys(`INSERT INTO audit (id, account_id, via, key_id, key_account, holder, address, action, object, detail, account, folded_account)
		SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, COALESCE(MAX(username), ''), COALESCE(MAX(folded_name), '') FROM accounts WHERE id IN (…)`,
		id[:], account, string(e.Via), e.KeyID[:], e.KeyAccount, e.Holder, e.Address, string(e.Action), e.Object, e.Detail)
	insert.Add(account)
	return t.tx.Write(&insert)
}

// AuditQuery picks entries of the audit trail. Fields that are empty pick all.
type AuditQuery struct {
	Period
	// Account is a name, which several accounts may have had in turn. AccountID tells them apart.
	Account   string
	AccountID int64
	// Action is a full action name, or only its part before the dot, which picks all actions that begin with it.
	Action, Object, Holder string
	KeyID                  ID

	Before ID
	Limit  int
}

// AuditTrail returns entries, newest first.
func (s *Store) AuditTrail(ctx context.Context, q AuditQuery) ([]Entry, error) {
	return all[Entry](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		db = db.Table("audit").Where("id >= ?", firstID(q.Since))
		narrow := func(given bool, condition string, args ...any) {
			if given {
				db = db.Where(condition, args...)
			}
		}
		narrow(q.Until != 0, "id < ?", firstID(q.Until+1))
		narrow(q.Before != ID{}, "id < ?", q.Before)
		narrow(q.Account != "", "folded_account = ?", FoldName(q.Account))
		narrow(q.AccountID != 0, "account_id = ?", q.AccountID)
		narrow(q.Action != "", "(action = ? OR INSTR(action, ?) = 1)", q.Action, q.Action+".")
		// Ids and most names are stored in lower case, and usernames as they were given.
		narrow(q.Object != "", "object IN (?, ?)", q.Object, strings.ToLower(q.Object))
		narrow(q.KeyID != ID{}, "key_id = ?", q.KeyID)
		return whereHolder(db, q.Holder).Order("id DESC").Limit(q.Limit)
	})
}

// PurgeAudit removes the entries that are older than a year, whatever has become of their accounts.
func (s *Store) PurgeAudit(ctx context.Context) error {
	for {
		old, err := all[Entry](ctx, s.read, func(db *gorm.DB) *gorm.DB {
			return db.Table("audit").Select("id").Where("id < ?", firstID(Now().Add(-auditKept))).Order("id").Limit(purgeStep)
		})
		if err != nil || len(old) == 0 {
			return err
		}
		err = use(ctx, s.write, func(db *gorm.DB) error { return db.Exec("DELETE FROM audit WHERE id <= ?", old[len(old)-1].ID).Error })
		if err != nil {
			return err
		}
	}
}
