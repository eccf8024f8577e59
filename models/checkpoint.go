package models

import (
	"context"
	"database/sql"
	"time"

	"github.com/waggle/waggle/models/internal/leftovers"
)

// The lengths of the WAL, in pages, at which the checkpointer tries harder.
const (
	// quickPages is a length that is copied so quickly that commits can be held back meanwhile.
	quickPages = 4 << 20 / pageSize
	// copyAtPages is the length from which the WAL is copied into the database while commits go on.
	copyAtPages = 24 << 20 / pageSize
	// restartAtPages is the length from which commits wait for the readers that keep the WAL from starting over.
	restartAtPages = 40 << 20 / pageSize
	// interruptAtPages is the length from which those readers are interrupted.
	interruptAtPages = 64 << 20 / pageSize
)

const (
	// checkpointEvery is how often the WAL's length is looked at while there are commits.
	checkpointEvery = 20 * time.Millisecond
	// readersGet is the longest that one checkpoint holds commits back while it waits for readers to finish.
	readersGet = 250 * time.Millisecond
	// scrubEvery is how often the checkpointer looks whether something was erased.
	scrubEvery = 10 * time.Second
)

// checkpointer copies SQLite's WAL into the database while commits go on. Left to itself, SQLite does that
// inside a commit, while all publishers wait, and never starts the WAL over while readers overlap. The
// checkpointer also empties the WAL after an erasure, since older pages in it still hold the erased data.
type checkpointer struct {
	// own is the checkpointer's own connection, which waits up to readersGet for a lock. writing is the connection that commits use.
	own, writing *sql.DB
	// readers limits the reads of the accounts' API calls, and lets the checkpointer interrupt them.
	readers   *shares
	sweeper   *leftovers.Sweeper
	committed chan struct{}

	// stuckAt is how far the WAL was copied when a reader last outlasted the wait, or else -1.
	// Until that reader has gone, nothing more is copied, and waiting again would be in vain.
	stuckAt int
	// interrupted is set once the accounts' calls were interrupted for that reader.
	interrupted bool
	// scrubbed is the count of erasures at the time the WAL was last emptied.
	scrubbed erasureCount
}

// walState is the WAL's length and how much of it is copied, in pages.
type walState struct{ pages, copied int }

// erasureCount changes with each erasure, and with each deletion of an account.
type erasureCount struct {
	erasures, deletedAccounts int64
	// known is false in the zero value, so that the WAL is emptied once after a start: a crash may have come between an erasure and the
	// emptying.
	known bool
}

func newCheckpointer(file string, own, writing *sql.DB, readers *shares) *checkpointer {
	return &checkpointer{
		own:       own,
		writing:   writing,
		readers:   readers,
		sweeper:   leftovers.New(file),
		committed: make(chan struct{}, 1),
		stuckAt:   -1,
	}
}

// wake notes a commit.
func (c *checkpointer) wake() {
	select {
	case c.committed <- struct{}{}:
	default:
	}
}

func (c *checkpointer) run(ctx context.Context) {
	// scrubDue is nil if there was no commit since the last successful scrub, since nothing can have been erased then.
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
	switch {
	case wal.pages < copyAtPages:
	case wal.pages < restartAtPages:
		if wal.copied < wal.pages {
			// Most of the WAL is copied while commits go on. They are held back only
			// for the rest, which must be copied too before the WAL can start over.
			c.copyBesideCommits()
			c.copyBetweenCommits("PASSIVE")
		}
	case !c.isStuck():
		c.interrupted = false
		c.startOver("RESTART")
	case wal.pages >= interruptAtPages && !c.interrupted:
		// If this does not help, the reader is another process, such as a backup.
		c.interrupted = true
		c.startOverByForce("RESTART")
	}
}

// isStuck reports whether the reader that outlasted the last wait is still there.
func (c *checkpointer) isStuck() bool {
	if c.stuckAt < 0 {
		return false
	}
	return c.copyBesideCommits().copied == c.stuckAt
}

// copyBesideCommits copies the WAL without holding commits back. A second pass copies what was committed during the first.
func (c *checkpointer) copyBesideCommits() (wal walState) {
	for range 2 {
		// If the WAL cannot be read, the checkpoint fails too, and scrub tries again.
		_ = c.sweeper.Look()
		wal, _ = checkpoint(c.own, "PASSIVE")
	}
	return wal
}

// copyBetweenCommits holds commits back by taking their connection.
// Meanwhile it zeroes the leftovers of moved rows, and makes a checkpoint.
func (c *checkpointer) copyBetweenCommits(mode string) (wal walState, done bool) {
	ctx := context.Background()
	writer, err := c.writing.Conn(ctx)
	if err != nil {
		return wal, false
	}
	defer writer.Close()
	err = c.sweeper.Look()
	if err == nil {
		err = c.sweeper.Sweep(ctx, writer)
	}
	// The checkpoint runs even if the sweep failed. That happens on a full disk, where a checkpoint is needed all the more.
	wal, done = checkpoint(c.own, mode)
	return wal, done && err == nil
}

// startOver holds the commits back until the WAL is copied and no reader needs it, so that it can be written from its start again. It
// reports whether that succeeded. Readers that begin after the copying do not need the WAL.
func (c *checkpointer) startOver(mode string) bool {
	wal, done := c.copyBetweenCommits(mode)
	c.stuckAt = -1
	if !done {
		c.stuckAt = wal.copied
	}
	return done
}

// startOverByForce is startOver, with the accounts' slow reads interrupted.
func (c *checkpointer) startOverByForce(mode string) (done bool) {
	c.readers.clearFor(readersGet/4, func() { done = c.startOver(mode) })
	return done
}

// scrub empties the WAL if something was erased since it last did, and reports whether no erased data
// is left in the files. In the database's own file, secure_delete and the sweeper have overwritten it by then.
func (c *checkpointer) scrub() bool {
	count := erasureCount{known: true}
	row := c.own.QueryRowContext(context.Background(), "SELECT COALESCE(SUM(erasures), 0), COALESCE(SUM(deleted), 0) FROM logs")
	if err := row.Scan(&count.erasures, &count.deletedAccounts); err != nil {
		return false
	}
	if count == c.scrubbed {
		return true
	}
	if wal, _ := checkpoint(c.own, "NOOP"); wal.pages >= quickPages {
		c.copyBesideCommits()
	}
	if !c.startOver("TRUNCATE") && !c.startOverByForce("TRUNCATE") {
		return false
	}
	c.scrubbed = count
	return true
}

// checkpoint runs a WAL checkpoint, and reports whether it did all that its mode asks. It returns no error: after a failure the WAL loses
// nothing, and commits report a full disk themselves.
func checkpoint(pool *sql.DB, mode string) (wal walState, done bool) {
	var busy bool
	err := pool.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint("+mode+")").Scan(&busy, &wal.pages, &wal.copied)
	return wal, err == nil && !busy
}
