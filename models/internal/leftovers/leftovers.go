// Package leftovers removes the copies of rows that SQLite leaves behind in spite of secure_delete.
//
// When SQLite moves rows from one page of a table to another, it may leave their bytes
// in the first page's unallocated space. A row that is erased later is then still in the
// file. Searching a whole database for such pages would take too long, so a Sweeper looks
// at each page once, on its way through the WAL, and zeroes that space where it is not zero.
//
// The formats are those of https://www.sqlite.org/fileformat2.html, sections 1.6 and 4.1.
package leftovers

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
)

const (
	walHeaderBytes   = 32
	frameHeaderBytes = 24
	// framesPerRead makes a read large enough that system calls do not count.
	framesPerRead = 32
	// maxPages is the size of database below which a page's first byte tells its kind. An overflow page starts with the number of the next
	// one, and from this number on, its first byte can look like the kind of a b-tree page.
	maxPages = interiorIndex << 24
)

// The kinds of b-tree page.
const (
	interiorIndex = 2
	interiorTable = 5
	leafIndex     = 10
	leafTable     = 13
)

// Sweeper follows one database's WAL. It is for one goroutine.
type Sweeper struct {
	wal string
	// salt identifies the WAL's current round. A round is one pass of writing from the file's start, and each has a new salt.
	salt [8]byte
	// next is the first frame of that round that is still to be looked at.
	next int64
	// suspects are the numbers of the pages that had leftovers.
	suspects map[uint32]struct{}
}

// New returns a Sweeper for the database in a file.
func New(database string) *Sweeper {
	return &Sweeper{wal: database + "-wal", suspects: map[uint32]struct{}{}}
}

// Look notes the pages with leftovers among those that were written since it last ran. It
// must run before each checkpoint, and soon after it, before a new round overwrites the WAL's end.
func (s *Sweeper) Look() error {
	// SQLite keeps no locks on this file, so closing it releases none.
	file, err := os.Open(s.wal)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var header [walHeaderBytes]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return ignoreEOF(err)
	}
	pageBytes := int(binary.BigEndian.Uint32(header[8:]))
	if pageBytes > 1<<16 {
		return errors.New("the WAL's header is damaged")
	}
	if err := s.readRound(file, pageBytes); err != nil {
		return err
	}
	salt := [8]byte(header[16:24])
	if salt == s.salt {
		return nil
	}
	s.salt = salt
	s.next = 0
	return s.readRound(file, pageBytes)
}

// readRound reads on until a frame is from another round.
func (s *Sweeper) readRound(wal io.ReaderAt, pageBytes int) error {
	frameBytes := frameHeaderBytes + pageBytes
	buffer := make([]byte, framesPerRead*frameBytes)
	for index := s.next; ; {
		filled, err := wal.ReadAt(buffer, walHeaderBytes+index*int64(frameBytes))
		for rest := buffer[:filled]; len(rest) >= frameBytes; rest = rest[frameBytes:] {
			if [8]byte(rest[8:16]) != s.salt {
				return nil
			}
			if !isZero(unallocated(rest[frameHeaderBytes:frameBytes])) {
				s.suspects[binary.BigEndian.Uint32(rest)] = struct{}{}
			}
			// The next Look starts again at the last frame that ends a commit.
			// That frame may be half written, and later ones may still change.
			if endsCommit := !isZero(rest[4:8]); endsCommit {
				s.next = index
			}
			index++
		}
		if err != nil {
			return ignoreEOF(err)
		}
	}
}

// Sweep zeroes the leftovers in the pages that Look has noted, in one transaction.
func (s *Sweeper) Sweep(ctx context.Context, writer *sql.Conn) error {
	if len(s.suspects) == 0 {
		return nil
	}
	tx, err := writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit this fails harmlessly. Otherwise an earlier error is being returned.
	var pages, autoVacuum int64
	if err := tx.QueryRowContext(ctx, "SELECT page_count, auto_vacuum FROM pragma_page_count, pragma_auto_vacuum").Scan(&pages, &autoVacuum); err != nil {
		return err
	}
	// The pages that auto_vacuum adds could be taken for b-tree pages too.
	if pages < maxPages && autoVacuum == 0 {
		for number := range s.suspects {
			if err := sweepPage(ctx, tx, number); err != nil {
				return err
			}
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	clear(s.suspects)
	return nil
}

// sweepPage zeroes the unallocated space of one page. It reads the page anew, since it may have changed since Look saw it in the WAL.
func sweepPage(ctx context.Context, tx *sql.Tx, number uint32) error {
	var page []byte
	err := tx.QueryRowContext(ctx, "SELECT data FROM sqlite_dbpage WHERE pgno = ?", number).Scan(&page)
	if errors.Is(err, sql.ErrNoRows) {
		// It was from a transaction that was rolled back.
		return nil
	}
	space := unallocated(page)
	if err != nil || isZero(space) {
		return err
	}
	clear(space)
	_, err = tx.ExecContext(ctx, "UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", page, number)
	return err
}

// unallocated returns the space between a b-tree page's list of cells and the
// cells themselves, which SQLite never reads. Any other page has none.
func unallocated(page []byte) []byte {
	if len(page) == 0 {
		return nil
	}
	var headerBytes int
	switch page[0] {
	case leafIndex, leafTable:
		headerBytes = 8
	case interiorIndex, interiorTable:
		headerBytes = 12
	default:
		return nil
	}
	cells := int(binary.BigEndian.Uint16(page[3:]))
	start := headerBytes + 2*cells
	end := int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

func isZero(space []byte) bool { return bytes.Count(space, []byte{0}) == len(space) }

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
