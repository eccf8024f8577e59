package models

import (
	"context"
	"database/sql"
	"time"
)

const (
	// checkpointPages is how long the WAL grows before it is copied into the database.
	checkpointPages = 24 << 20 / pageSize
	// checkpointEvery is how often its length is looked at while there are commits.
	checkpointEvery = 20 * time.Millisecond
)

// checkpointer copies SQLite's WAL into the database beside the commits. Left to
// itself, SQLite does that inside one of them, and all publishers wait.
type checkpointer struct {
	// own is a connection of its own, and writing the one that commits.
	own, writing *sql.DB
	committed    chan struct{}
}

// wake notes a commit.
func (c *checkpointer) wake() {
	select {
	case c.committed <- struct{}{}:
	default:
	}
}

func (c *checkpointer) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.committed:
		}
		if pages, copied := checkpoint(c.own, "NOOP"); pages >= checkpointPages && copied < pages {
			// The second pass takes what came during the first. The last has the
			// writer stand still for the little that is left, so that the WAL starts over.
			checkpoint(c.own, "PASSIVE")
			checkpoint(c.own, "PASSIVE")
			checkpoint(c.writing, "PASSIVE")
		}
		time.Sleep(checkpointEvery)
	}
}

// checkpoint returns the WAL's length and how much of it is copied. After a
// failure the WAL keeps all it has, and commits report a full disk themselves.
func checkpoint(pool *sql.DB, mode string) (pages, copied int) {
	var busy bool
	_ = pool.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint("+mode+")").Scan(&busy, &pages, &copied)
	return pages, copied
}
