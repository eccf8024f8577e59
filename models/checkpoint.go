package models

import (
	"context"
	"database/sql"
	"time"
)

// The lengths of the WAL, in pages, at which the checkpointer tries harder.
const (
	// copyAtPages is when the WAL is copied into the database beside the commits.
	copyAtPages = 24 << 20 / pageSize
	// restartAtPages is when commits wait for the readers that keep the WAL from starting over.
	restartAtPages = 48 << 20 / pageSize
	// interruptAtPages is when those readers are interrupted.
	interruptAtPages = 80 << 20 / pageSize
)

const (
	// checkpointEvery is how often the WAL's length is looked at while there are commits.
	checkpointEvery = 20 * time.Millisecond
	// readersGet is how long commits wait for readers at a time.
	readersGet = 250 * time.Millisecond
	// scrubEvery is how often the checkpointer looks whether something was erased.
	scrubEvery = 10 * time.Second
)

// checkpointer copies SQLite's WAL into the database beside the commits. Left to itself, SQLite
// does that inside one of them, while all publishers wait, and never starts the WAL over while
// readers overlap. The checkpointer also empties the WAL after an erasure, since it has old pages.
type checkpointer struct {
	// own is a connection of its own, which waits readersGet for a lock. writing is the one that commits.
	own, writing *sql.DB
	// readers are the accounts' calls.
	readers   *shares
	committed chan struct{}

	// stuckAt is how far the WAL was copied when a reader last outlasted the wait, or else -1.
	// Until that reader has gone, nothing more can be copied, and waiting again would be in vain.
	stuckAt int
	// interrupted is set once the accounts' calls were interrupted for that reader.
	interrupted bool
	// scrubbed is the erasures' count as of which the WAL has been emptied.
	scrubbed erasureCount
}

// walState is the WAL's length and how much of it is copied, in pages.
type walState struct{ pages, copied int }

// erasureCount changes with each erasure, and with each deletion of an account.
type erasureCount struct {
	erasures, deletedAccounts int64
	// known is false at the start, since a crash may have come between an erasure and the emptying.
	known bool
}

func newCheckpointer(own, writing *sql.DB, readers *shares) *checkpointer {
	return &checkpointer{own: own, writing: writing, readers: readers, committed: make(chan struct{}, 1), stuckAt: -1}
}

// wake notes a commit.
func (c *checkpointer) wake() {
	select {
	case c.committed <- struct{}{}:
	default:
	}
}

func (c *checkpointer) run(ctx context.Context) {
	// scrubDue is nil while nothing can have been erased.
	scrubDue := time.After(scrubEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-scrubDue:
			scrubDue = nil
			if !c.scrub() {
				scrubDue = time.After(scrubEvery)
			}
		case <-c.committed:
			if scrubDue == nil {
				scrubDue = time.After(scrubEvery)
			}
			c.keepShort()
			time.Sleep(checkpointEvery)
		}
	}
}

func (c *checkpointer) keepShort() {
	wal, _ := checkpoint(c.own, "NOOP")
	if wal.pages < copyAtPages {
		return
	}
	if wal.copied < wal.pages {
		// The second pass takes what came during the first.
		checkpoint(c.own, "PASSIVE")
		checkpoint(c.own, "PASSIVE")
		// The writer stands still for the little that is left, so that the WAL can start over.
		wal, _ = checkpoint(c.writing, "PASSIVE")
	}
	switch {
	case wal.pages < restartAtPages:
	case wal.copied != c.stuckAt:
		c.interrupted = false
		c.startOver("RESTART")
	case wal.pages >= interruptAtPages && !c.interrupted:
		// If this does not help, the reader is another process, such as a backup.
		c.interrupted = true
		c.readers.interrupt()
		c.startOver("RESTART")
	}
}

// startOver holds the commits back until the WAL is copied and no reader needs
// it, and reports whether that came about. Readers that begin meanwhile do not need it.
func (c *checkpointer) startOver(mode string) bool {
	writer, err := c.writing.Conn(context.Background())
	if err != nil {
		return false
	}
	defer writer.Close()
	wal, done := checkpoint(c.own, mode)
	c.stuckAt = -1
	if !done && wal.copied < wal.pages {
		c.stuckAt = wal.copied
	}
	return done
}

// scrub empties the WAL if something was erased since it last did, and reports whether no erased
// data is left in the files. In the database's own file, secure_delete has overwritten it by then.
func (c *checkpointer) scrub() bool {
	count := erasureCount{known: true}
	row := c.own.QueryRowContext(context.Background(), "SELECT COALESCE(SUM(erasures), 0), COALESCE(SUM(deleted), 0) FROM logs")
	if err := row.Scan(&count.erasures, &count.deletedAccounts); err != nil {
		return false
	}
	if count == c.scrubbed {
		return true
	}
	checkpoint(c.own, "PASSIVE")
	if !c.startOver("TRUNCATE") {
		return false
	}
	c.scrubbed = count
	return true
}

// checkpoint reports whether it did all that its mode asks. After a failure the
// WAL keeps all it has, and commits report a full disk themselves.
func checkpoint(pool *sql.DB, mode string) (wal walState, done bool) {
	var busy bool
	err := pool.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint("+mode+")").Scan(&busy, &wal.pages, &wal.copied)
	return wal, err == nil && !busy
}
