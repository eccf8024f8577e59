package outbox

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
)

// Schema is the statement that creates the table, for MySQL and MariaDB.
//
//go:embed schema.sql
var Schema string

// queryTimeout leaves time to list a backlog of many million rows.
const queryTimeout = time.Minute

// entry is what the index says of a waiting row.
type entry struct {
	id uint64
	// account is the same for all spellings of an account's name.
	account string
	size    int
	// createdAt distinguishes the row from a later one that reuses its id after a TRUNCATE.
	createdAt string
}

// row is an entry with its content.
type row struct {
	entry
	event api.NewEvent
}

// table has the statements on waggle_outbox. Each is a transaction of its own under READ COMMITTED,
// where InnoDB locks no gaps. Reads lock nothing, and writes only rows that are committed already.
// So neither the application's inserts nor these statements wait for the other.
type table struct{ db *sql.DB }

// check fails unless the table has all that is needed, and the user may read, mark and delete its rows.
func (t table) check(ctx context.Context) error {
	for _, statement := range []string{
		"SELECT id, account, event, data, module, idempotency_key, created_at, account_key, data_bytes FROM waggle_outbox FORCE INDEX (waiting) WHERE FALSE",
		"UPDATE waggle_outbox SET refused = TRUE, reason = '' WHERE FALSE",
		"DELETE FROM waggle_outbox WHERE FALSE",
	} {
		if _, err := t.db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("check the table waggle_outbox: %w", err)
		}
	}
	return nil
}

// listExcept returns the oldest waiting rows of all accounts but some. It always starts at the
// beginning, because a transaction that commits late has lower ids than rows that are gone already.
func (t table) listExcept(ctx context.Context, accounts []string, limit int) ([]entry, error) {
	if len(accounts) == 0 {
		return t.list(ctx, "", nil, limit)
	}
	return t.list(ctx, "AND account_key NOT IN "+placeholders(len(accounts)), accounts, limit)
}

// listOf returns the oldest waiting rows of one account.
func (t table) listOf(ctx context.Context, account string, limit int) ([]entry, error) {
	return t.list(ctx, "AND account_key = ?", []string{account}, limit)
}

// list reads only the index, in which it steps over refused rows and other accounts however many they are.
func (t table) list(ctx context.Context, condition string, accounts []string, limit int) ([]entry, error) {
	var args []any
	for _, account := range accounts {
		args = append(args, account)
	}
	query := "SELECT id, account_key, data_bytes, created_at FROM waggle_outbox FORCE INDEX (waiting) WHERE refused = 0 " + condition + " ORDER BY id LIMIT ?"
	var entries []entry
	err := t.query(ctx, query, append(args, limit), func(rows *sql.Rows) error {
		var e entry
		err := rows.Scan(&e.id, &e.account, &e.size, &e.createdAt)
		entries = append(entries, e)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the waiting rows: %w", err)
	}
	return entries, nil
}

// read returns the rows of entries, without those that are gone or changed. It leaves out Data that no call could carry.
func (t table) read(ctx context.Context, entries []entry) ([]row, error) {
	listed := make(map[entry]bool, len(entries))
	args := []any{api.MaxPublishBytes}
	for _, e := range entries {
		listed[e] = true
		args = append(args, e.id)
	}
	query := "SELECT id, account_key, data_bytes, created_at, account, event, COALESCE(module, ''), idempotency_key, IF(data_bytes > ?, '', data) " +
		"FROM waggle_outbox FORCE INDEX (PRIMARY) WHERE id IN " + placeholders(len(entries)) + " ORDER BY id"
	found := make([]row, 0, len(entries))
	err := t.query(ctx, query, args, func(rows *sql.Rows) error {
		var r row
		err := rows.Scan(&r.id, &r.account, &r.size, &r.createdAt,
			&r.event.Account, &r.event.Event, &r.event.Module, &r.event.IdempotencyKey, (*[]byte)(&r.event.Data))
		if listed[r.entry] {
			found = append(found, r)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read rows: %w", err)
	}
	return found, nil
}

// delete removes rows that the gateway has acknowledged.
func (t table) delete(ctx context.Context, rows []row) error {
	condition, args := exactly(rows)
	// Only this form of DELETE takes the name of an index. A scan would wait for the application's open transactions.
	statement := "DELETE waggle_outbox FROM waggle_outbox FORCE INDEX (PRIMARY) WHERE " + condition //nolint:gosec // The condition has only placeholders.
	if _, err := t.db.ExecContext(ctx, statement, args...); err != nil {
		return fmt.Errorf("delete published rows: %w", err)
	}
	return nil
}

// refuse marks rows, which takes them out of the lists.
func (t table) refuse(ctx context.Context, rows []row, reason string) error {
	condition, args := exactly(rows)
	statement := "UPDATE waggle_outbox FORCE INDEX (PRIMARY) SET refused = TRUE, reason = ? WHERE " + condition //nolint:gosec // As in delete.
	if _, err := t.db.ExecContext(ctx, statement, append([]any{reason}, args...)...); err != nil {
		return fmt.Errorf("mark refused rows: %w", err)
	}
	return nil
}

// exactly returns an SQL condition that matches only these rows. Their ids are not enough, since a TRUNCATE lets new rows reuse them. Such a
// row has another idempotency key or, if the application chooses the keys, a later time.
func exactly(rows []row) (condition string, args []any) {
	var keys []any
	var latest string
	for _, r := range rows {
		args = append(args, r.id)
		keys = append(keys, r.event.IdempotencyKey)
		latest = max(latest, r.createdAt)
	}
	list := placeholders(len(rows))
	args = append(args, keys...)
	args = append(args, latest)
	return "id IN " + list + " AND idempotency_key IN " + list + " AND created_at <= ?", args
}

// backlog is what the table holds.
type backlog struct {
	waiting, refused int64
	// lagSeconds is the age of the oldest waiting row.
	lagSeconds float64
}

func (t table) measure(ctx context.Context) (backlog, error) {
	const query = "SELECT COUNT(IF(refused, NULL, 1)), COUNT(IF(refused, 1, NULL)), " +
		"COALESCE(TIMESTAMPDIFF(MICROSECOND, MIN(IF(refused, NULL, created_at)), UTC_TIMESTAMP(6)), 0) FROM waggle_outbox FORCE INDEX (waiting)"
	var b backlog
	var microseconds int64
	err := t.db.QueryRowContext(ctx, query).Scan(&b.waiting, &b.refused, &microseconds)
	b.lagSeconds = float64(max(microseconds, 0)) / 1e6
	return b, err
}

func (t table) query(ctx context.Context, query string, args []any, each func(*sql.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, err := t.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func placeholders(count int) string { return "(?" + strings.Repeat(",?", count-1) + ")" }
