package models

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
)

// silenceSeconds is how long the server keeps the locks of a connection that
// has gone silent, as that of a frozen node has.
const silenceSeconds = "5"

func mysqlDialect() dialect {
	oneOf := func(numbers ...uint16) func(error) bool {
		return func(err error) bool {
			e, ok := errors.AsType[*mysql.MySQLError](err)
			return ok && slices.Contains(numbers, e.Number)
		}
	}
	return dialect{
		shared:        true,
		forUpdate:     " FOR UPDATE",
		indexHint:     "FORCE INDEX (%s)",
		onConflict:    func(string) string { return "ON DUPLICATE KEY UPDATE" },
		deliveriesKey: "PRIMARY",
		finishedIndex: "deliveries_by_due",
		incoming:      "VALUES(%s)",
		// Deadlock, lock wait timeout, and MariaDB's "record has changed since last read".
		transient: oneOf(1213, 1205, 1020),
		// Null, duplicate key, packet too large, out of range, too long.
		rejected: oneOf(1048, 1062, 1153, 1264, 1406),
	}
}

// parseMySQL reads mysql://user:pass@host:port/name. Its errors never quote the URL.
func parseMySQL(raw string) (*mysql.Config, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || len(u.Path) < 2 {
		return nil, errors.New("the database must be given as mysql://user:pass@host:port/name, with characters such as / # ? % in the password percent-encoded")
	}
	config, err := mysql.ParseDSN("/?" + u.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the database URL's options: %w", err)
	}
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config.User, config.DBName = u.User.Username(), strings.Trim(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	// ParseDSN made this for its default address; the connector makes it anew for ours.
	config.TLS = nil
	config.InterpolateParams = true
	config.ClientFoundRows = true
	// goose's table of versions has a timestamp.
	config.ParseTime = true
	config.Timeout = 3 * time.Second
	config.Logger = &mysql.NopLogger{}
	return config, nil
}

func (s *Store) openMySQL(ctx context.Context, rawURL string) error {
	s.dialect = mysqlDialect()
	config, err := parseMySQL(rawURL)
	if err != nil {
		return err
	}
	if err := migrateMySQL(ctx, config); err != nil {
		return err
	}

	config.ReadTimeout, config.WriteTimeout = patience, patience
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	for _, timeout := range []string{"wait_timeout", "net_read_timeout", "net_write_timeout"} {
		config.Params[timeout] = silenceSeconds
	}
	config.Params["innodb_lock_wait_timeout"] = "8"
	// Whatever the server's default, a value is never cut short in silence.
	config.Params["sql_mode"] = "'STRICT_ALL_TABLES'"

	writing := config.Clone()
	writing.MultiStatements = true
	if s.write, err = s.mysqlPool(writing, 6); err != nil {
		return err
	}
	if s.read, err = s.mysqlPool(config, 12); err != nil {
		return err
	}
	s.pulse, err = s.mysqlPool(config, 2)
	return err
}

func (s *Store) mysqlPool(config *mysql.Config, size int) (*gorm.DB, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("the database URL's options: %w", err)
	}
	pool := sql.OpenDB(readCommitted{connector})
	s.pools = append(s.pools, pool)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	// Idle connections go before the server's wait_timeout ends them.
	pool.SetConnMaxIdleTime(3 * time.Second)
	return newGorm(gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true}))
}

// migrateMySQL has connections of its own, since DDL may outlast the others' timeouts.
func migrateMySQL(ctx context.Context, config *mysql.Config) error {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return fmt.Errorf("the database URL's options: %w", err)
	}
	pool := sql.OpenDB(connector)
	defer pool.Close()
	pingCtx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := pool.PingContext(pingCtx); err != nil {
		return fmt.Errorf("connect to MySQL at %s: %w", config.Addr, err)
	}
	// One connection does it all, so the lock lasts as long as the work, and ends when the pool is closed.
	pool.SetMaxOpenConns(1)
	if err := lockSchema(ctx, pool); err != nil {
		return fmt.Errorf("lock the migrations: %w", err)
	}
	return migrate(ctx, goose.DialectMySQL, pool, "sqlite")
}

// lockSchema lets one node at a time migrate. goose's own lockers come too late:
// it makes its version table before it locks, and that table's first row in a second step.
func lockSchema(ctx context.Context, pool *sql.DB) error {
	if _, err := pool.ExecContext(ctx, "SET SESSION wait_timeout = "+silenceSeconds); err != nil {
		return err
	}
	// The name is the server's, not the database's, and may have 64 characters.
	var taken bool
	if err := pool.QueryRowContext(ctx, "SELECT GET_LOCK(LEFT(CONCAT('waggle ', DATABASE()), 64), 3600)").Scan(&taken); err != nil || !taken {
		return cmp.Or(err, errors.New("another node has been migrating for an hour: see to that one"))
	}
	// A crash between those two steps leaves a table that goose refuses. Any other trouble, goose reports.
	var versions int
	if err := pool.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+goose.DefaultTablename).Scan(&versions); err == nil && versions == 0 {
		_, err = pool.ExecContext(ctx, "DROP TABLE "+goose.DefaultTablename)
		return err
	}
	return nil
}

// readCommitted sets the isolation level once for each connection. The variable
// for it has no name that MySQL 8 and MariaDB 10.11 share; this statement does.
type readCommitted struct{ driver.Connector }

func (c readCommitted) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	execer, _ := conn.(driver.ExecerContext)
	if _, err := execer.ExecContext(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
