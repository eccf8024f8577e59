package models

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
)

func mysqlDialect() dialect {
	return dialect{
		shared:        true,
		forUpdate:     " FOR UPDATE",
		indexHint:     "FORCE INDEX (%s)",
		onConflict:    func(string) string { return "ON DUPLICATE KEY UPDATE" },
		deliveriesKey: "PRIMARY",
		finishedIndex: "deliveries_by_due",
		incoming:      "VALUES(%s)",
		transient:     isConflict,
		// Null, duplicate key, packet too large, out of range, too long.
		rejected: func(err error) bool { return hasNumber(err, 1048, 1062, 1153, 1264, 1406) },
	}
}

func hasNumber(err error, numbers ...uint16) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, failure.Number)
}

// isConflict reports whether the server has rolled back because of another transaction.
func isConflict(err error) bool {
	const (
		recordChanged     = 1020 // MariaDB's "record has changed since last read".
		errorDuringCommit = 1180
		lockWaitTimeout   = 1205
		deadlock          = 1213
		rolledBackByGroup = 3101 // Group Replication has certified a conflicting transaction first.
	)
	if hasNumber(err, errorDuringCommit) {
		// 149 is the storage engine's number for a deadlock. After any other, the outcome is unknown.
		return strings.Contains(err.Error(), "error 149 ")
	}
	return hasNumber(err, recordChanged, lockWaitTimeout, deadlock, rolledBackByGroup)
}

// The sizes of the pools, and how much of them the accounts' calls may hold.
const (
	mysqlCommits      = 4
	mysqlWriters      = 6
	mysqlWritingCalls = 3
	mysqlReaders      = 20
	mysqlReadingCalls = 8
	mysqlLaneReads    = 12
	// A distant server needs several reads in flight for one account's backlog.
	mysqlLaneReadsPerAccount = 4
	mysqlReserve             = 4
	mysqlPulse               = 2
)

const connectionLifetime = 3 * time.Minute

func (s *Store) openMySQL(ctx context.Context, at Location) error {
	s.dialect = mysqlDialect()
	config, err := parseMySQL(at.URL)
	if err != nil {
		return err
	}
	config.InterpolateParams = true
	config.ClientFoundRows = true
	// goose's table of versions has a timestamp.
	config.ParseTime = true
	config.Timeout = cmp.Or(config.Timeout, 3*time.Second)
	config.Logger = &mysql.NopLogger{}
	config.DialFunc = s.sockets.dial
	if err := s.migrateMySQL(ctx, config, at.Upgrade); err != nil {
		return err
	}

	config.ReadTimeout = patience
	config.WriteTimeout = patience
	// A statement that a read-only server refuses is tried on a new connection.
	config.RejectReadOnly = true
	writing := config.Clone()
	writing.MultiStatements = true
	if s.write, err = s.mysqlPool(writing, mysqlWriters); err != nil {
		return err
	}
	if s.commits, err = s.mysqlPool(writing, mysqlCommits); err != nil {
		return err
	}
	if s.read, err = s.mysqlPool(config, mysqlReaders); err != nil {
		return err
	}
	if s.reserve, err = s.mysqlPool(config, mysqlReserve); err != nil {
		return err
	}
	if s.pulse, err = s.mysqlPool(config, mysqlPulse); err != nil {
		return err
	}
	return errors.Join(
		s.write.Use(newWriteShares(mysqlWritingCalls)),
		s.read.Use(newShares(callShares, readsPerAccount, mysqlReadingCalls)),
		s.read.Use(newShares(laneShares, mysqlLaneReadsPerAccount, mysqlLaneReads)),
	)
}

func (s *Store) mysqlPool(config *mysql.Config, size int) (*gorm.DB, error) {
	pool, err := connectMySQL(config, s.admit)
	if err != nil {
		return nil, err
	}
	s.pools = append(s.pools, pool)
	sizePool(pool, size)
	return newGorm(gormmysql.New(gormmysql.Config{Conn: retryingPool{pool}, SkipInitializeWithVersion: true}))
}

func sizePool(pool *sql.DB, size int) {
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	// Idle connections go before the server's wait_timeout ends them.
	pool.SetConnMaxIdleTime(3 * time.Second)
	// Busy connections are replaced too, so that they follow a change of address or leave a proxy that is being drained.
	pool.SetConnMaxLifetime(connectionLifetime)
}

func connectMySQL(config *mysql.Config, admit func(serverState) error) (*sql.DB, error) {
	plain, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("the database URL's options: %w", err)
	}
	return sql.OpenDB(connector{Connector: plain, admit: admit}), nil
}

// retryingPool repeats a statement outside a transaction after a conflict, as transact does a whole transaction.
type retryingPool struct{ *sql.DB }

func (p retryingPool) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	for {
		result, err := p.DB.ExecContext(ctx, query, args...)
		if !isConflict(err) {
			return result, err
		}
	}
}

// GetDBConn implements gorm.GetDBConnector.
func (p retryingPool) GetDBConn() (*sql.DB, error) { return p.DB, nil }

// migrateMySQL brings the tables up to date. It opens a connection of its
// own, since a migration may take longer than the read timeout of the pools.
func (s *Store) migrateMySQL(ctx context.Context, config *mysql.Config, upgradeLog *slog.Logger) error {
	pool, err := connectMySQL(config, nil)
	if err != nil {
		return err
	}
	defer pool.Close()
	// One connection does it all, so the lock lasts as long as the work, and ends when the pool is closed.
	pool.SetMaxOpenConns(1)
	if err := checkServer(ctx, pool); err != nil {
		return fmt.Errorf("connect to MySQL at %s: %w", config.Addr, err)
	}
	tables, err := newSchema(pool, true, upgradeLog)
	if err != nil {
		return err
	}
	s.version = tables.latest()
	return tables.migrate(ctx)
}

// checkServer returns an error that names any server setting that waggle cannot work with, and that an ordinary user may not change for a
// session.
func checkServer(ctx context.Context, pool *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var readOnly bool
	if err := pool.QueryRowContext(ctx, "SELECT "+readOnlyExpression).Scan(&readOnly); err != nil {
		return err
	}
	if readOnly {
		return errReadOnly
	}
	variables := map[string]string{}
	// SHOW leaves out a variable that the server lacks, where SELECT would fail.
	rows, err := pool.QueryContext(ctx, "SHOW SESSION VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format')")
	err = eachRow(rows, err, func(rows *sql.Rows) error {
		var name, value string
		err := rows.Scan(&name, &value)
		variables[name] = value
		return err
	})
	if err != nil {
		return err
	}
	if variables["log_bin"] == "ON" && variables["binlog_format"] == "STATEMENT" {
		return errors.New("the server has binlog_format=STATEMENT, with which it refuses writes under READ COMMITTED: set it to ROW or MIXED")
	}
	return nil
}
