package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

// lockName is the name of the lock for this database's table. Names hold for the whole server, and have up to 64 characters.
const lockName = "CONCAT('waggle_outbox ', LEFT(SHA2(DATABASE(), 256), 40))"

// checkEvery is how often the lock's connection is used. The server ends a connection that is
// silent for 5 s, which frees the lock of a frozen process, so this must be well below that.
const checkEvery = time.Second

var errReadOnly = errors.New("the database server is read-only: --from must lead to the primary")

// lock lets only one `waggle outbox` process work at a time, for as long as its connection lasts. It saves work but is not needed for
// correctness: two processes that both publish oldest first, with the rows' keys, store the same events as one.
type lock struct {
	conn *sql.Conn
	// forbidden is the error with which the server refused GET_LOCK, which some clusters do not support.
	forbidden error
}

// try waits a moment for the lock, and reports whether this command may work.
func (l *lock) try(ctx context.Context) (bool, error) {
	if err := l.checkServer(ctx); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	var taken sql.NullBool
	err := l.conn.QueryRowContext(ctx, "SELECT GET_LOCK("+lockName+", 1)").Scan(&taken)
	if isForbidden(err) {
		l.forbidden = err
		return true, nil
	}
	if err != nil {
		return false, fmt.Errorf("take the lock on the outbox: %w", err)
	}
	return taken.Bool, nil
}

// isForbidden tells a server that will not run GET_LOCK from one that was interrupted in it.
func isForbidden(err error) bool {
	const (
		shuttingDown     = 1053
		queryInterrupted = 1317
		connectionKilled = 1927
	)
	return !slices.Contains([]uint16{0, shuttingDown, queryInterrupted, connectionKilled}, errorNumber(err))
}

// errorNumber returns the number of the server's error, or 0 for any other.
func errorNumber(err error) uint16 {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return failure.Number
	}
	return 0
}

// keep keeps the connection alive, and returns once it is lost or leads to a server that is no longer the primary.
func (l *lock) keep(ctx context.Context) error {
	for wait.For(ctx, checkEvery) {
		if err := l.checkServer(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *lock) checkServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	var readOnly bool
	if err := l.conn.QueryRowContext(ctx, "SELECT "+models.ReadOnlyExpression).Scan(&readOnly); err != nil {
		return fmt.Errorf("the connection to the database was lost: %w", err)
	}
	if readOnly {
		return errReadOnly
	}
	return nil
}
