package models

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/wait"
)

// NodesLackingKey counts the live nodes that were not given the Store's master key.
// On SQLite it checks the node that served last, which may have stopped since.
func (s *Store) NodesLackingKey(ctx context.Context) (int, error) {
	nodes, err := all[string](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		if s.Shared() {
			return db.Table("nodes").Select("key_checks").Where("alive_until > " + databaseNow)
		}
		return db.Table("settings").Select("content").Where("name = ?", nodeKeysSetting)
	})
	lacking := 0
	for _, checks := range nodes {
		if !strings.Contains(checks, s.sealer.keys[0].check) {
			lacking++
		}
	}
	return lacking, err
}

// Rekeyed counts the values that Rekey has come across under another key.
type Rekeyed struct {
	// Sealed were sealed anew. Damaged ones open with neither key, and are left as they are.
	Sealed, Damaged int64
}

// Rekey makes the Store's master key the one that seals, and seals anew all that is under the
// old one. Nodes that have both keys go on working meanwhile. It can be run again after any
// failure. When it returns without an error, the database no longer needs the old key.
func (s *Store) Rekey(ctx context.Context, by Actor, progress func(table string, done Rekeyed)) (Rekeyed, error) {
	if !s.NeedsOldKey() {
		return Rekeyed{}, s.checkOldKeyWasRetired(ctx)
	}
	// An earlier run may have got this far.
	if s.sealer.choice.Load().current != s.sealer.keys[0] {
		if err := s.switchKey(Audited(ctx, Entry{Actor: by, Action: api.ActionMasterKeyChange})); err != nil {
			return Rekeyed{}, fmt.Errorf("change the key that seals: %w", err)
		}
	}
	if err := s.outwaitOldWrites(ctx); err != nil {
		return Rekeyed{}, err
	}
	var total Rekeyed
	for _, column := range sealedColumns() {
		done, err := s.resealColumn(ctx, column)
		if err != nil {
			return total, fmt.Errorf("seal %s anew: %w", column.table, err)
		}
		progress(column.table, done)
		total.Sealed += done.Sealed
		total.Damaged += done.Damaged
	}
	return total, s.retireOldKey(Audited(ctx, Entry{Actor: by, Action: api.ActionMasterKeyRetire}))
}

// ErrNoSuchChange means that the database is under the new key already, but has not come to it from the old key that was given.
var ErrNoSuchChange = errors.New("the database has not changed from that key to this one")

// checkOldKeyWasRetired tells a repeat of a finished Rekey from one whose keys are swapped. Both find nothing to do.
func (s *Store) checkOldKeyWasRetired(ctx context.Context) error {
	retired, err := all[setting](ctx, s.read, where("name = ?", retiredKeyCheckSetting))
	if err != nil {
		return err
	}
	for _, old := range s.sealer.keys[1:] {
		if len(retired) > 0 && old.check == retired[0].Value {
			return nil
		}
	}
	return ErrNoSuchChange
}

// lockedChoice reads the database's choice of keys, which no other Rekey can then change before the commit.
func (t *txn) lockedChoice() (*keyChoice, error) {
	if err := t.db.Exec("UPDATE settings SET content = content WHERE name = ?", keyCheckSetting).Error; err != nil {
		return nil, err
	}
	return t.store.sealer.readChoice(t.db)
}

func (s *Store) switchKey(ctx context.Context) error {
	wanted := s.sealer.keys[0]
	return s.updateGateway(ctx, func(t *txn) error {
		choice, err := t.lockedChoice()
		if err != nil || choice.current == wanted {
			return err
		}
		if err := putSetting(t.db, oldKeyCheckSetting, choice.current.check); err != nil {
			return err
		}
		return putSetting(t.db, keyCheckSetting, wanted.check)
	})
}

// outwaitOldWrites returns when every transaction that sealed with the old key has ended.
func (s *Store) outwaitOldWrites(ctx context.Context) error {
	longest := keyChoiceHolds
	if s.Shared() {
		longest += patience
	}
	if !wait.For(ctx, longest) {
		return ctx.Err()
	}
	// On SQLite a transaction has no time limit. But only one runs at a time, so this empty one waits for any that is under way.
	return s.transact(ctx, nil, func(*txn) error { return nil })
}

func (s *Store) retireOldKey(ctx context.Context) error {
	return s.updateGateway(ctx, func(t *txn) error {
		choice, err := t.lockedChoice()
		if err != nil {
			return err
		}
		if choice.current != s.sealer.keys[0] {
			return errors.New("another `waggle rekey` has changed the key back meanwhile")
		}
		// There is none if another run has just finished.
		if choice.previous != nil {
			if err := putSetting(t.db, retiredKeyCheckSetting, choice.previous.check); err != nil {
				return err
			}
		}
		return t.db.Delete(&setting{}, "name = ?", oldKeyCheckSetting).Error
	})
}

// sealedColumn is a column with encrypted values.
type sealedColumn struct {
	table, name string
	// account is the expression for a row's account.
	account string
	// key has the columns of the primary key.
	key []string
}

// sealedColumns lists every encrypted column. A test checks the list against the schema.
func sealedColumns() []sealedColumn {
	return []sealedColumn{
		{"webhooks", "sealed", accountOf("lane_id"), []string{"lane_id"}},
		{"secrets", "sealed", "account_id", []string{"account_id", "name", "module"}},
		{"erasures", "sealed", "account_id", []string{"id"}},
		{"sources", "sealed", "account_id", []string{"account_id", "name"}},
		{"alerts", "sealed_url", "account_id", []string{"account_id", "id"}},
		{"payloads", "sealed_url", "account_id", []string{"account_id", "delivery_id"}},
	}
}

// sealedRow is one value of a sealedColumn.
type sealedRow struct {
	account int64
	sealed  []byte
	key     []any
}

const (
	// resealPage is how many rows are read at once.
	resealPage = 500
	// resealStep is how many one transaction seals anew. Each takes a statement, and their accounts wait meanwhile.
	resealStep = 50
)

func (s *Store) resealColumn(ctx context.Context, column sealedColumn) (done Rekeyed, err error) {
	wanted := s.sealer.keys[0].sealing
	var after []any
	for {
		page, err := s.sealedRows(ctx, column, after, resealPage)
		if err != nil || len(page) == 0 {
			return done, err
		}
		after = page[len(page)-1].key
		// A test's payload has no URL.
		page = slices.DeleteFunc(page, func(row sealedRow) bool { return len(row.sealed) == 0 || wanted.Labelled(row.sealed) })
		for rows := range slices.Chunk(page, resealStep) {
			began := time.Now()
			step, err := s.reseal(ctx, column, rows)
			if err != nil {
				return done, err
			}
			done.Sealed += step.Sealed
			done.Damaged += step.Damaged
			// Pausing for as long as the step took lets the running nodes get the accounts' locks.
			if !wait.For(ctx, time.Since(began)) {
				return done, ctx.Err()
			}
		}
	}
}

// sealedRows returns the page of rows that follows a primary key, or the first page.
func (s *Store) sealedRows(ctx context.Context, column sealedColumn, after []any, size int) (page []sealedRow, err error) {
	key := strings.Join(column.key, ", ")
	err = use(ctx, s.read, func(db *gorm.DB) error {
		page = nil
		// This finds the rows after a key of several columns. MySQL uses no index for a comparison such as (a, b) > (?, ?), so it takes
		// several queries: first a = ? AND b > ?, and then a > ?.
		for equal := len(after) - 1; ; equal-- {
			query := db.Table(column.table).Select(column.account + ", " + column.name + ", " + key).Order(key).Limit(size - len(page))
			if after != nil {
				query = query.Where(strings.Join(column.key[:equal+1], " = ? AND ")+" > ?", after[:equal+1]...)
			}
			err := scan(query, func(rows *sql.Rows) error {
				row, err := scanSealedRow(rows, len(column.key))
				page = append(page, row)
				return err
			})
			if err != nil || equal <= 0 || len(page) == size {
				return err
			}
		}
	})
	return page, err
}

func scanSealedRow(rows *sql.Rows, keyColumns int) (sealedRow, error) {
	row := sealedRow{key: make([]any, keyColumns)}
	targets := []any{&row.account, &row.sealed}
	for i := range row.key {
		targets = append(targets, &row.key[i])
	}
	return row, rows.Scan(targets...)
}

// reseal encrypts some values again with the new key. It skips a value that has changed since it was read, since that has the new key
// already.
func (s *Store) reseal(ctx context.Context, column sealedColumn, rows []sealedRow) (done Rekeyed, err error) {
	accounts := make([]int64, len(rows))
	for i, row := range rows {
		accounts[i] = row.account
	}
	statement := fmt.Sprintf("UPDATE %[1]s SET %[2]s = ? WHERE %[2]s = ? AND %[3]s = ?", column.table, column.name, strings.Join(column.key, " = ? AND "))
	err = s.transact(ctx, accounts, func(t *txn) error {
		// The transaction may run more than once.
		done = Rekeyed{}
		for _, row := range rows {
			plain, err := s.sealer.open(row.account, row.sealed)
			if err != nil {
				done.Damaged++
				continue
			}
			sealed, err := t.seal(row.account, plain)
			if err != nil {
				return err
			}
			result := t.db.Exec(statement, append([]any{sealed, row.sealed}, row.key...)...)
			if result.Error != nil {
				return result.Error
			}
			done.Sealed += result.RowsAffected
		}
		return nil
	})
	return done, err
}
