package models

import (
	"database/sql"

	"gorm.io/gorm"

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

// count adds an event to its tally, or with -1 takes it out.
func (t *txn) count(account int64, event Event, n int64) {
	key := tallyKey{account, blockOf(event.Seq), event.Name}
	sum := t.tallies[key]
	if sum == nil {
		sum = &tally{tallyKey: key}
		t.tallies[key] = sum
	}
	sum.events, sum.largest = sum.events+n, max(sum.largest, int64(event.Size))
}

func (t *txn) tallyRows() *sqlbatch.Statement {
	rows := sqlbatch.Into("INSERT", "tallies", "account_id, block, name, events, largest")
	if len(t.tallies) > 0 {
		rows = rows.Ending(t.store.dialect.accumulate("account_id, block, name", []string{"events"}, []string{"largest"}))
	}
	for _, sum := range t.tallies {
		rows.Add(sum.account, sum.block, sum.name, sum.events, sum.largest)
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
	var blocks []block
	query := db.Raw("SELECT block, name, events, largest FROM tallies WHERE account_id = ? AND block BETWEEN ? AND ? ORDER BY block",
		account, blockOf(over.after+1), blockOf(over.upTo))
	err := scan(query, func(rows *sql.Rows) error {
		var sum tally
		if err := rows.Scan(&sum.block, &sum.name, &sum.events, &sum.largest); err != nil {
			return err
		}
		if span := blockStretch(sum.block); len(blocks) == 0 || blocks[len(blocks)-1].stretch != span {
			blocks = append(blocks, block{stretch: span})
		}
		last := &blocks[len(blocks)-1]
		last.tallies = append(last.tallies, sum)
		return nil
	})
	return blocks, err
}

// pageRows returns how many of the block's events surely fit in so many bytes; at least one.
func (b block) pageRows(bytes int64) int64 {
	largest := int64(1)
	for _, sum := range b.tallies {
		largest = max(largest, sum.largest)
	}
	return max(bytes/(largest+rowBytes), 1)
}
