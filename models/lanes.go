package models

import (
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// LaneID names a webhook, or the direct sends of an account to one origin. Its
// upper half is the account, so an account's lanes are one range of keys.
type LaneID int64

const directBit = 1 << 31

// DirectLane returns the lane of an account's direct sends to an origin.
func DirectLane(account int64, origin string) LaneID {
	return FirstLane(account) | directBit | LaneID(crc32.ChecksumIEEE([]byte(origin)))
}

// URLKey returns the Delivery.URLKey of a direct send. It is short, so that it gives away nothing of a credential in the URL.
func URLKey(url string) uint32 {
	sum := sha256.Sum256([]byte(url))
	return binary.BigEndian.Uint32(sum[:])
}

// FirstLane returns the id before all of an account's lanes. It stands for the account itself.
func FirstLane(account int64) LaneID { return LaneID(account << 32) }

// Account returns the account that the lane belongs to.
func (id LaneID) Account() int64 { return int64(id >> 32) }

// accountOf returns the SQL that does LaneID.Account for a column.
func accountOf(column string) string { return "(" + column + " >> 32)" }

// Direct reports whether the lane carries direct sends.
func (id LaneID) Direct() bool { return id&directBit != 0 }

// ofAccount narrows a query to an account by a column of lane ids.
func ofAccount(db *gorm.DB, column string, account int64) *gorm.DB {
	return db.Where(column+" > ? AND "+column+" < ?", FirstLane(account), FirstLane(account+1))
}

// Lane is the stored state of a lane.
type Lane struct {
	ID LaneID
	// Revision is the Log.Revision of the last change that the lane must reload for.
	Revision int64
	// Epoch rises with each change that makes what the lane holds in memory invalid. A lane with an older epoch must start over.
	Epoch int64
	// Repairs rises when there is reason to think that a failing receiver works again.
	Repairs int64
	// Cursor is the position of the log up to which the webhook's events are in deliveries, or skipped.
	Cursor int64 `gorm:"column:cursor_seq"`
	Health
	// bundle is nil unless some deliveries are formed and have no row yet.
	bundle *bundle
}

// Health is how a lane's receiver has been answering.
type Health struct {
	LastSuccessAt Millis
	// FailingSince is the first failure after the last success.
	FailingSince Millis
	// HeldUntil is the end of the latest Retry-After.
	HeldUntil Millis
	Outage    bool
	// Alerted is set from a webhook.failing alert until the next success.
	Alerted   bool
	LastError string
	// Learnt is the rest of what the lane knows of its receiver, as JSON. Only the package lane reads it.
	Learnt string
}

const laneColumns = "id, revision, epoch, cursor_seq, last_success_at, failing_since, held_until, outage, alerted, last_error, repairs, learnt, bundle"

func (l *Lane) values() []any {
	return []any{
		int64(l.ID), l.Revision, l.Epoch, l.Cursor,
		int64(l.LastSuccessAt), int64(l.FailingSince), int64(l.HeldUntil), l.Outage, l.Alerted, l.LastError, l.Repairs, l.Learnt, l.bundle.bytes(),
	}
}

func (l *Lane) scan(rows *sql.Rows) error {
	var list []byte
	err := rows.Scan((*int64)(&l.ID), &l.Revision, &l.Epoch, &l.Cursor,
		(*int64)(&l.LastSuccessAt), (*int64)(&l.FailingSince), (*int64)(&l.HeldUntil), &l.Outage, &l.Alerted, &l.LastError, &l.Repairs, &l.Learnt, &list)
	l.bundle = newBundle(list)
	return err
}

func damagedLane(id LaneID, cause error) error {
	return fmt.Errorf("%w: the lane %d: %w", ErrDamaged, id, cause)
}

// readLanes brings lanes into the transaction, which writes back those that it changes.
func (t *txn) readLanes(ids ...LaneID) error { return t.tx.Read(t.laneQuery(ids)) }

// laneQuery reads those of some lanes that the transaction does not have yet.
func (t *txn) laneQuery(ids []LaneID) sqlbatch.Query {
	query := sqlbatch.Query{
		Statement: sqlbatch.ForKeys("SELECT " + laneColumns + " FROM lanes WHERE id IN (…)"),
		Row: func(rows *sql.Rows) error {
			var lane Lane
			err := lane.scan(rows)
			switch {
			case err == nil:
				t.addStoredLane(lane)
			case t.replacesDamagedLanes:
				// The id is the first column, so it has been read. The stored epoch is unknown, so the time
				// takes its place: that is higher than any running lane's epoch, and makes the lane start over.
				t.lanes[lane.ID] = &Lane{ID: lane.ID, Epoch: int64(t.now)}
			default:
				return damagedLane(lane.ID, err)
			}
			return nil
		},
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if _, asked := t.storedLanes[id]; !asked && t.lanes[id] == nil {
			// The zero Lane stands for one that is not stored.
			t.storedLanes[id] = Lane{}
			query.Add(int64(id))
		}
	}
	return query
}

func (t *txn) addStoredLane(lane Lane) {
	t.storedLanes[lane.ID] = lane
	t.lanes[lane.ID] = &lane
}

// announce tells whoever runs the lane to reload it.
func (t *txn) announce(log *Log, lane *Lane) {
	change := t.changes[log.AccountID]
	if !slices.Contains(change.Lanes, lane.ID) {
		t.touch(log)
		log.Revision++
		lane.Revision = log.Revision
		change.Lanes = append(change.Lanes, lane.ID)
	}
}

// reset makes lanes start over from what is stored.
func (t *txn) reset(log *Log, ids ...LaneID) error {
	if err := t.readLanes(ids...); err != nil {
		return err
	}
	for _, id := range ids {
		if lane := t.lanes[id]; lane != nil {
			lane.Epoch++
			t.announce(log, lane)
		}
	}
	return nil
}
