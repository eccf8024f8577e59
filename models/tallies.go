package models

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// blockSize is how many positions of a log one block spans.
const blockSize = 4096

// tally counts the events of one name in one block of a log. Tallies let a
// backlog be counted, and a rare name be found, without reading the events.
type tally struct {
	tallyKey
	events, largest int64
}

type tallyKey struct {
	account, block int64
	name           string
}

func blockOf(seq int64) int64 { return (seq - 1) / blockSize }

// stretch is a range of positions in a log: those greater than after, up to and including upTo.
type stretch struct{ after, upTo int64 }

func blockStretch(block int64) stretch {
	return stretch{block * blockSize, (block + 1) * blockSize}
}

func (s stretch) within(other stretch) stretch {
	return stretch{max(s.after, other.after), min(s.upTo, other.upTo)}
}

// The tallies of a log's last block change with every event. About maxLatestBytes of them are therefore kept in the log's own row, which
// is written anyway. A tally's true count is the sum of that one and the one in the table tallies.
const maxLatestBytes = 200

// count adds an event to its tally, or with -1 takes it out.
func (t *txn) count(log *Log, event Event, n int64) {
	t.takeLatestTallies(log)
	t.tallies.add(tally{tallyKey{log.AccountID, blockOf(event.Seq), event.Name}, n, int64(event.Size)})
}

// takeLatestTallies moves the tallies in a log's row into the transaction. If they are
// damaged it leaves them in the row, so that every read goes on reporting the damage.
func (t *txn) takeLatestTallies(log *Log) {
	if log.latestTallies != "" && t.tallies.addLatest(log.AccountID, []byte(log.latestTallies)) == nil {
		log.latestTallies = ""
	}
	log.dirty = true
}

// tallySums adds up tallies.
type tallySums map[tallyKey]tally

func (s tallySums) add(more tally) {
	sum := s[more.tallyKey]
	s[more.tallyKey] = tally{more.tallyKey, sum.events + more.events, max(sum.largest, more.largest)}
}

// addLatest adds the tallies from a log's row.
func (s tallySums) addLatest(account int64, stored []byte) error {
	latest, err := chunkformat.ReadTallies(stored)
	if err != nil {
		return fmt.Errorf("%w: the log of the account %d: %w", ErrDamaged, account, err)
	}
	for _, t := range latest {
		s.add(tally{tallyKey{account, t.Block, t.Name}, t.Events, t.Largest})
	}
	return nil
}

// storeTallies puts the transaction's tallies into their logs where it can, and returns the rows for the others.
func (t *txn) storeTallies() *sqlbatch.Statement {
	rows := sqlbatch.Into("INSERT", "tallies", "account_id, block, name, events, largest")
	// latest collects the new list for each log's row. A row whose list was not taken into the transaction keeps it.
	latest := map[*Log][]byte{}
	for _, sum := range t.tallies {
		log := &t.changes[sum.account].Log
		if log.latestTallies == "" && sum.block == blockOf(log.Head) && sum.events > 0 && len(latest[log]) < maxLatestBytes {
			latest[log] = chunkformat.AppendTally(latest[log], chunkformat.Tally{Block: sum.block, Name: sum.name, Events: sum.events, Largest: sum.largest})
		} else {
			rows.Add(sum.account, sum.block, sum.name, sum.events, sum.largest)
		}
	}
	for log, list := range latest {
		log.latestTallies = string(list)
	}
	if rows.Len() > 0 {
		rows = rows.Ending(t.store.dialect.accumulate("account_id, block, name", []string{"events"}, []string{"largest"}))
	}
	return &rows
}

// block is the tallies of one block.
type block struct {
	stretch
	tallies []tally
}

// readBlocks returns the blocks that overlap a stretch and hold events, oldest first.
func readBlocks(db *gorm.DB, account int64, over stretch) ([]block, error) {
	first, last := blockOf(over.after+1), blockOf(over.upTo)
	sums, err := readTallies(db, account, first, last)
	if err != nil {
		return nil, err
	}
	var blocks []block
	for _, sum := range slices.SortedFunc(maps.Values(sums), func(a, b tally) int { return cmp.Compare(a.block, b.block) }) {
		if sum.block < first || sum.block > last {
			continue
		}
		if span := blockStretch(sum.block); len(blocks) == 0 || blocks[len(blocks)-1].stretch != span {
			blocks = append(blocks, block{stretch: span})
		}
		newest := &blocks[len(blocks)-1]
		newest.tallies = append(newest.tallies, sum)
	}
	return blocks, nil
}

// readTallies returns the tallies of the blocks from first to last, and those in the log's row. One statement reads both, since a commit
// may move tallies from the row to the table.
func readTallies(db *gorm.DB, account, first, last int64) (tallySums, error) {
	query := db.Raw("SELECT block, name, events, largest, NULL FROM tallies WHERE account_id = ? AND block BETWEEN ? AND ? "+
		"UNION ALL SELECT 0, '', 0, 0, latest_tallies FROM logs WHERE account_id = ? AND LENGTH(latest_tallies) > 0", account, first, last, account)
	sums := tallySums{}
	return sums, scan(query, func(rows *sql.Rows) error {
		sum := tally{tallyKey: tallyKey{account: account}}
		var latest sql.RawBytes
		if err := rows.Scan(&sum.block, &sum.name, &sum.events, &sum.largest, &latest); err != nil {
			return err
		}
		if len(latest) > 0 {
			return sums.addLatest(account, latest)
		}
		sums.add(sum)
		return nil
	})
}

// pageRows returns how many of the block's events surely fit in so many bytes; at least one.
func (b block) pageRows(bytes int64) int64 {
	largest := int64(1)
	for _, sum := range b.tallies {
		largest = max(largest, sum.largest)
	}
	return max(bytes/(largest+rowBytes), 1)
}
