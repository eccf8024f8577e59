package models

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// Nearly every delivery succeeds a moment after it is formed. Inserting a pending row and then updating it costs MySQL three times as much
// as inserting the finished row. So new deliveries are only listed in their lane's row, which is written anyway to move the cursor. That
// list is the lane's bundle. A success takes its delivery off the list, and inserts its row.
//
// Nothing outside this package can tell a bundled delivery from a pending row. To unbundle is to give each its pending row, and that comes
// first in:
//   - every change outside the group commit (transact),
//   - every job of the group commit that looks at a lane's deliveries (group.apply),
//   - every read that returns pending deliveries (useDeliveries).
//
// Counts and due times take the bundles into account as they are.

// isBundling is the condition for the lanes that have a bundle.
const isBundling = "bundle IS NOT NULL"

// bundle is a list in the format of chunk.AppendBundled. It is never changed, so a Lane can be copied and compared.
type bundle struct{ list []byte }

// newBundle returns nil for an empty list.
func newBundle(list []byte) *bundle {
	if len(list) == 0 {
		return nil
	}
	return &bundle{list}
}

// bytes returns nil for no bundle, which the drivers store as NULL.
func (b *bundle) bytes() []byte {
	if b == nil {
		return nil
	}
	return b.list
}

// addToBundle adds newly formed deliveries to the lane's bundle.
func (l *Lane) addToBundle(deliveries []Delivery) error {
	// This copies the bundle and checks it for damage. Deliveries appended after a damaged entry could never be read.
	list, err := chunkformat.BundleWithout(l.bundle.bytes(), nil)
	if err != nil {
		return damagedLane(l.ID, err)
	}
	const usualEntryBytes = 24
	list = slices.Grow(list, len(deliveries)*usualEntryBytes)
	for i := range deliveries {
		d := &deliveries[i]
		list = chunkformat.AppendBundled(list, chunkformat.Bundled{ID: d.ID, Size: d.Size, Positions: d.Seqs})
	}
	l.bundle = newBundle(list)
	return nil
}

// takeFromBundle takes the deliveries that have succeeded out of the lane's bundle. It leaves a damaged one as it is.
func (l *Lane) takeFromBundle(results []Result) {
	if l.bundle == nil || len(results) == 0 {
		return
	}
	succeeded := make(map[[16]byte]bool, len(results))
	for i := range results {
		if d := &results[i].Delivery; d.State == Delivered {
			succeeded[d.ID] = true
		}
	}
	if rest, err := chunkformat.BundleWithout(l.bundle.bytes(), succeeded); err == nil {
		l.bundle = newBundle(rest)
	}
}

// laneRange is the lanes from first to last, all of one account.
type laneRange struct{ first, last LaneID }

func onlyLane(id LaneID) laneRange { return laneRange{id, id} }

// webhookLanes returns the range of an account's webhook lanes. Only these can have a bundle.
func webhookLanes(account int64) laneRange {
	return laneRange{FirstLane(account), FirstLane(account) + directBit - 1}
}

// bundleQuery reads the bundles of an account into a map.
func bundleQuery(account int64, into map[LaneID][]byte) sqlbatch.Query {
	lanes := webhookLanes(account)
	query := sqlbatch.Query{
		Statement: sqlbatch.ForKeys("SELECT id, bundle FROM lanes WHERE "+isBundling+" AND id >= ? AND id <= …", int64(lanes.first)),
		Row: func(rows *sql.Rows) error {
			var lane LaneID
			var list []byte
			err := rows.Scan(&lane, &list)
			into[lane] = list
			return err
		},
	}
	query.Add(int64(lanes.last))
	return query
}

// unbundle turns bundles into rows. It leaves a damaged one where it is and notes that in t.damage, so that the account's other work goes
// on.
func (t *txn) unbundle(bundles map[LaneID][]byte) error {
	if len(bundles) == 0 {
		return nil
	}
	d := t.store.dialect
	rows := pendingRows().Ending(d.upsert("account_id, id", "size = size"))
	emptied := sqlbatch.ForKeys("UPDATE lanes" + d.byPrimaryKey() + " SET bundle = NULL WHERE id IN (…)")
	for id, stored := range bundles {
		list, err := chunkformat.ReadBundle(stored)
		if err != nil {
			t.damage[id] = damagedLane(id, err)
			continue
		}
		for _, bundled := range list {
			delivery := NewDelivery(bundled.ID, id, bundled.Positions, bundled.Size)
			rows.Add(delivery.pendingValues()...)
			t.noteUnbundled(delivery)
		}
		if lane := t.lanes[id]; lane != nil {
			lane.bundle = nil
		} else {
			emptied.Add(int64(id))
		}
	}
	return t.tx.Write(&rows, &emptied)
}

// noteUnbundled puts a delivery that has just got its row into t.concerned,
// if an earlier lookup in this transaction found no row for it.
func (t *txn) noteUnbundled(d Delivery) {
	key := deliveryKey{d.LaneID.Account(), d.ID}
	if stored, asked := t.concerned[key]; asked && stored == nil {
		// The new row is doubtful by the column's default, so the copy in memory must be too.
		d.Doubtful = true
		t.concerned[key] = &d
	}
}

// useDeliveries gives the bundled deliveries of some lanes their rows, and then runs queries on the read pool,
// so that those see every delivery formed so far. For a single lane with a damaged bundle it returns ErrDamaged.
func (s *Store) useDeliveries(ctx context.Context, lanes laneRange, queries func(*gorm.DB) error) error {
	if !lanes.first.Direct() {
		damage, err := s.unbundleWhere(ctx, where("id BETWEEN ? AND ?", lanes.first, lanes.last))
		if err != nil {
			return err
		}
		if lanes.first == lanes.last && damage[lanes.first] != nil {
			return damage[lanes.first]
		}
	}
	return use(ctx, s.read, queries)
}

// accountsPerUnbundling bounds how many accounts one transaction locks to unbundle them.
const accountsPerUnbundling = 100

// unbundleWhere unbundles the accounts in which one of the selected lanes has a bundle. It returns what is wrong with damaged bundles.
func (s *Store) unbundleWhere(ctx context.Context, narrow func(*gorm.DB) *gorm.DB) (damage map[LaneID]error, err error) {
	lanes, err := all[LaneID](ctx, s.read, func(db *gorm.DB) *gorm.DB { return narrow(db.Table("lanes")).Select("id").Where(isBundling) })
	if err != nil {
		return nil, err
	}
	damage = map[LaneID]error{}
	for accounts := range slices.Chunk(AccountsOf(lanes), accountsPerUnbundling) {
		err = withinShare(ctx, s.write, func(ctx context.Context) error {
			// transact unbundles before it calls this function, so all that is left to do is to report damage.
			return s.transact(ctx, accounts, func(t *txn) error {
				maps.Copy(damage, t.damage)
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return damage, nil
}
