package models

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"
)

// A cut is stored as one row that lists its deliveries, with their ids and
// events. Most of them then get their own row just once, when their first
// attempt has succeeded, and the cut's row goes with the last of those.
//
// Anything else first unpacks the cuts, which gives each delivery that has no
// row a pending one. So whoever looks at deliveries, or changes them, must
// call unpack or Store.unpacked first.
type cutRow struct {
	// ID is the lane and the first delivery's id.
	ID         []byte
	Deliveries []byte
}

func (cutRow) TableName() string { return "cuts" }

// Cut moves a cursor's cursor, and stores the deliveries for the events it passes.
type Cut struct {
	// Cursor has the cursor that the cut starts from.
	Cursor     Cursor
	To         int64
	Deliveries []Delivery
}

func cutKey(lane LaneID, first ID) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 24), uint64(lane)), first[:]...)
}

func (c cutRow) lane() LaneID { return LaneID(binary.BigEndian.Uint64(c.ID)) }

// laneRange is the lanes from first to last.
type laneRange struct{ first, last LaneID }

func (id LaneID) alone() laneRange { return laneRange{id, id} }

func lanesOf(account int64) laneRange { return laneRange{FirstLane(account), FirstLane(account+1) - 1} }

func (r laneRange) cuts(db *gorm.DB) *gorm.DB {
	// A lane past the greatest wraps to a key that is greater still.
	return db.Model(&cutRow{}).Where("id >= ? AND id < ?", cutKey(r.first, ID{}), cutKey(r.last+1, ID{}))
}

// cut is the compare-and-set by which no event is cut twice, whoever tries.
func (t *txn) cut(lane *Lane, c *Cut) (bool, error) {
	if c.Cursor.ID == (ID{}) {
		if lane.Cursor != c.Cursor.Position {
			return false, nil
		}
		lane.Cursor = c.To
	} else {
		replay := t.db.Model(&Cursor{}).Where("lane_id = ? AND id = ? AND cursor_seq = ?", lane.ID, c.Cursor.ID, c.Cursor.Position)
		if c.To < c.Cursor.Last {
			replay = replay.Update("cursor_seq", c.To)
		} else {
			replay = replay.Delete(&Cursor{})
		}
		if replay.RowsAffected == 0 {
			return false, replay.Error
		}
	}
	var list, seqs []byte
	for i := range c.Deliveries {
		d := &c.Deliveries[i]
		seqs = appendSeqs(seqs[:0], d.Seqs)
		list = appendField(binary.AppendUvarint(appendField(list, d.ID[:]), uint64(d.Size)), seqs)
	}
	if list != nil {
		t.rows.cuts.add(cutKey(lane.ID, c.Deliveries[0].ID), list)
	}
	return true, nil
}

// unpack turns the cuts of some lanes of a locked account into rows of deliveries.
func (t *txn) unpack(lanes laneRange) error {
	var cuts []cutRow
	if err := lanes.cuts(t.db).Find(&cuts).Error; err != nil || len(cuts) == 0 {
		return err
	}
	rows := pendingRows()
	rows.after = t.store.dialect.upsert("account_id, id", "size = size")
	for _, cut := range cuts {
		for r := (reader{rest: cut.Deliveries}); len(r.rest) > 0; {
			id, size, seqs := r.field(), r.number(), &reader{rest: r.field()}
			if r.damaged || len(id) != len(ID{}) {
				return fmt.Errorf("the cut %x is damaged", cut.ID)
			}
			rows.add(new(NewDelivery(ID(id), cut.lane(), seqs.seqs(), int(size))).pendingValues()...)
		}
	}
	return errors.Join(t.exec(&rows), lanes.cuts(t.db).Delete(&cutRow{}).Error)
}

// unpacked returns once all deliveries that were cut for some lanes of one account have rows.
func (s *Store) unpacked(ctx context.Context, lanes laneRange) error {
	cuts, err := all[cutRow](ctx, s.read, func(db *gorm.DB) *gorm.DB { return lanes.cuts(db).Select("id").Limit(1) })
	if err != nil || len(cuts) == 0 {
		return err
	}
	return s.update(ctx, lanes.first.Account(), func(t *txn, _ *Log) error { return t.unpack(lanes) })
}

// spanOf returns the range of some lanes, or of all the account's for none.
func spanOf(account int64, lanes []LaneID) laneRange {
	if len(lanes) == 0 {
		return lanesOf(account)
	}
	return laneRange{slices.Min(lanes), slices.Max(lanes)}
}
