package models

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"strings"
	"sync"
	"syscall"
)

// sessionSettings has every variable that the queries depend on, since a server's defaults may be anything.
var sessionSettings = []string{
	"autocommit = 1",
	"completion_type = 'NO_CHAIN'",
	// This mode refuses a value that is too long instead of truncating it, and keeps the backslash as an escape character.
	"sql_mode = 'STRICT_ALL_TABLES'",
	"sql_safe_updates = 0",
	"sql_big_selects = 1",
	"sql_select_limit = 18446744073709551615",
	"sql_auto_is_null = 0",
	"unique_checks = 1",
	// With all three the same, the server converts no text.
	"character_set_client = utf8mb4",
	"character_set_connection = utf8mb4",
	"character_set_results = utf8mb4",
	// The server ends a connection that has gone silent, as that of a frozen node has, and
	// frees its locks. That must be sooner than the node's lease runs out.
	"wait_timeout = 5",
	"net_read_timeout = 5",
	"net_write_timeout = 5",
	// This is less than patience, so that a blocked caller gets the server's error about the lock instead of a plain timeout.
	"innodb_lock_wait_timeout = 8",
}

// setIsolation is a statement of its own, because the variable has no name that MySQL 8 and MariaDB 10.11 share.
const setIsolation = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"

// readOnlyExpression is true on a replica. Aurora's replicas set only innodb_read_only. CONCAT turns the values into text, since some
// servers give a number and others a word.
const readOnlyExpression = "(CONCAT(@@read_only) NOT IN ('0', 'OFF') OR CONCAT(@@innodb_read_only) NOT IN ('0', 'OFF'))"

const serverStateQuery = "SELECT " + readOnlyExpression + ", (" + versionQuery + "), " + serverIdentity

var errReadOnly = errors.New("the database server is read-only: --database must lead to the primary")

// serverState is the answer to serverStateQuery.
type serverState struct {
	readOnly bool
	version  int64
	identity string
}

// connector prepares each new connection, and refuses one to a database that this waggle must not use.
type connector struct {
	driver.Connector
	// admit is nil for the connection that migrates, which must do without the tables.
	admit func(serverState) error
}

// connectError is any reason why no connection could be made. The statement that needed it is not to blame.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

// mysqlConn is what the driver's connections can do.
type mysqlConn interface {
	driver.ExecerContext
	driver.QueryerContext
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, connectError{err}
	}
	session, _ := conn.(mysqlConn)
	if err := c.prepare(ctx, session); err != nil {
		_ = conn.Close() // The error from prepare is the one worth returning.
		return nil, connectError{err}
	}
	return conn, nil
}

func (c connector) prepare(ctx context.Context, session mysqlConn) error {
	for _, statement := range []string{"SET SESSION " + strings.Join(sessionSettings, ", "), setIsolation} {
		if _, err := session.ExecContext(ctx, statement, nil); err != nil {
			return err
		}
	}
	if c.admit == nil {
		return nil
	}
	state, err := queryState(ctx, session)
	if err != nil {
		return err
	}
	return c.admit(state)
}

func queryState(ctx context.Context, session mysqlConn) (serverState, error) {
	rows, err := session.QueryContext(ctx, serverStateQuery, nil)
	if err != nil {
		return serverState{}, err
	}
	defer rows.Close()
	values := make([]driver.Value, 3)
	if err := rows.Next(values); err != nil {
		return serverState{}, err
	}
	var readOnly sql.NullBool
	var version sql.NullInt64
	var identity sql.NullString
	err = errors.Join(readOnly.Scan(values[0]), version.Scan(values[1]), identity.Scan(values[2]))
	return serverState{readOnly: readOnly.Bool, version: version.Int64, identity: identity.String}, err
}

// sockets knows the open connections of all pools. database/sql has no way to drop those that are in use.
type sockets struct{ open sync.Map }

// systemConn is a TCP or Unix connection. The driver needs SyscallConn to see that an idle one was closed.
type systemConn interface {
	net.Conn
	syscall.Conn
}

type socket struct {
	systemConn
	all *sockets
}

func (s *sockets) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	opened := &socket{all: s}
	opened.systemConn, _ = conn.(systemConn)
	s.open.Store(opened, nil)
	return opened, nil
}

func (s *socket) Close() error {
	s.all.open.Delete(s)
	return s.systemConn.Close()
}

func (s *sockets) closeAll() {
	for key := range s.open.Range {
		if opened, ok := key.(*socket); ok {
			_ = opened.Close() // Whoever is using the connection gets an error from it.
		}
	}
}
