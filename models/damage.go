package models

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// ErrDamaged says that the database answered, and that a value stored in it
// cannot be read. Trying again does not help, and other rows are not affected.
var ErrDamaged = errors.New("stored data is damaged")

// Unavailable reports whether an error of the Store's says that the database is down, full or
// behind, so that the same call may succeed later. Any other is a fault of waggle or of its data.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[connectError](err); ok {
		return true
	}
	// database/sql does not export this error, which follows when a newer waggle has migrated the database.
	if err != nil && strings.HasSuffix(err.Error(), "sql: database is closed") {
		return true
	}
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		// These classes of SQLSTATE blame the statement or its values. But the server also reports its own limits under class 42.
		const tooManyConnections, overLimit = 1203, 1226
		blamesStatement := slices.Contains([]string{"21", "22", "23", "42"}, string(e.SQLState[:2]))
		return !blamesStatement || e.Number == tooManyConnections || e.Number == overLimit
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains([]int{
			sqlitelib.SQLITE_BUSY, sqlitelib.SQLITE_LOCKED, sqlitelib.SQLITE_NOMEM, sqlitelib.SQLITE_READONLY, sqlitelib.SQLITE_INTERRUPT,
			sqlitelib.SQLITE_IOERR, sqlitelib.SQLITE_FULL, sqlitelib.SQLITE_CANTOPEN, sqlitelib.SQLITE_PROTOCOL, sqlitelib.SQLITE_ABORT,
		}, e.Code()&0xff)
	}
	// A context's deadline and a system call's error are net.Errors too.
	_, network := errors.AsType[net.Error](err)
	return network || slices.ContainsFunc([]error{
		ErrBehind, errClosed, context.Canceled, io.EOF, io.ErrUnexpectedEOF,
		driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, mysql.ErrInvalidConn, mysql.ErrMalformPkt, mysql.ErrPktSync, mysql.ErrPktSyncMul,
	}, func(known error) bool { return errors.Is(err, known) })
}
