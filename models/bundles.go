package models

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// A busy lane forms many deliveries at once, and nearly all of them succeed a moment
// later. Inserting a pending row and then updating it costs MySQL three times as much
// as inserting the finished row. So such deliveries are stored as one bundle, each
// success inserts its delivery's row, and the last one removes the bundle.
//
// Nothing outside this file needs to tell a bundled delivery from a pending row. To
// unbundle is to give each delivery without a row its pending one, and that comes first in:
//   - every transaction outside the group commit (transact),
//   - every job of the group commit that looks at a lane's deliveries (rowQueries),
//   - every read of pending deliveries (useDeliveries).
const (
	// minBundled is the least number of deliveries that are worth a bundle.
	minBundled = 4
	// bundleWatch is how long the writer waits for a bundle's successes. After that, the bundle stays until it is unbundled.
	bundleWatch = time.Minute
	// bundleColumns are the columns of the table bundles. A bundle's id is that of its first delivery.
	bundleColumns = "id, lane_id, deliveries"
)

// openBundle is a bundle that this node has stored, and its deliveries that have not succeeded yet.
type openBundle struct {
	id      ID
	waiting []ID
}

// openBundles has each lane's []openBundle. A stored slice is never changed, so a
// transaction that fails leaves no trace here. Forgetting one does no harm.
type openBundles struct{ byLane sync.Map }

// keep stores the open bundles as a committed transaction has left them.
func (o *openBundles) keep(t *txn) {
	for lane, bundles := range t.bundles {
		if len(bundles) == 0 {
			o.byLane.Delete(lane)
		} else {
			o.byLane.Store(lane, bundles)
		}
	}
}

// openBundles returns a lane's open bundles as the transaction has left them so far.
func (t *txn) openBundles(lane LaneID) []openBundle {
	if bundles, changed := t.bundles[lane]; changed {
		return bundles
	}
	stored, _ := t.store.writer.bundles.byLane.Load(lane)
	bundles, _ := stored.([]openBundle)
	return bundles
}

// addFormed stores the deliveries that a lane has formed.
func (t *txn) addFormed(lane LaneID, deliveries []Delivery) {
	if len(deliveries) < minBundled {
		for i := range deliveries {
			t.rows.deliveries.Add(deliveries[i].pendingValues()...)
		}
		return
	}
	var list []byte
	for i := range deliveries {
		d := &deliveries[i]
		list = chunkformat.AppendBundled(list, chunkformat.Bundled{ID: d.ID, Size: d.Size, Positions: d.Seqs})
	}
	bundle := openBundle{id: deliveries[0].ID, waiting: idsOf(deliveries)}
	t.rows.bundles.Add(bundle.id[:], int64(lane), list)
	t.bundles[lane] = append(slices.Clip(t.openBundles(lane)), bundle)
}

// closeBundles removes those of a lane's bundles whose last deliveries have succeeded with these results.
func (t *txn) closeBundles(lane LaneID, results []Result) {
	bundles := t.openBundles(lane)
	if len(bundles) == 0 || len(results) == 0 {
		return
	}
	succeeded := make(map[ID]bool, len(results))
	for i := range results {
		d := &results[i].Delivery
		succeeded[d.ID] = d.State == Delivered
	}
	var open []openBundle
	for _, bundle := range bundles {
		bundle.waiting = slices.DeleteFunc(slices.Clone(bundle.waiting), func(id ID) bool { return succeeded[id] })
		switch {
		case len(bundle.waiting) == 0:
			t.rows.closedBundles.Add(bundle.id[:])
		case bundle.id.CreatedAt().Add(bundleWatch) > t.now:
			open = append(open, bundle)
		}
	}
	t.bundles[lane] = open
}

// laneRange is the lanes from first to last, all of one account.
type laneRange struct{ first, last LaneID }

func onlyLane(id LaneID) laneRange { return laneRange{id, id} }

func allLanes(account int64) laneRange {
	return laneRange{FirstLane(account), FirstLane(account+1) - 1}
}

// storedBundle is a row of the table bundles.
type storedBundle struct {
	id   ID
	lane LaneID
	list []byte
}

// bundleQuery reads the bundles of some lanes, for unbundle.
func (t *txn) bundleQuery(lanes laneRange) sqlbatch.Query {
	query := sqlbatch.Query{
		Statement: sqlbatch.ForKeys("SELECT "+bundleColumns+" FROM bundles WHERE lane_id >= ? AND lane_id <= …", int64(lanes.first)),
		Row: func(rows *sql.Rows) error {
			var bundle storedBundle
			err := rows.Scan(&bundle.id, (*int64)(&bundle.lane), &bundle.list)
			t.readBundles = append(t.readBundles, bundle)
			return err
		},
	}
	query.Add(int64(lanes.last))
	return query
}

// unbundle turns the bundles that the transaction has read into rows. It leaves a damaged one
// where it is and notes that in t.damage, so that the account's other work goes on.
func (t *txn) unbundle() error {
	if len(t.readBundles) == 0 {
		return nil
	}
	rows := pendingRows().Ending(t.store.dialect.upsert("account_id, id", "size = size"))
	removed := closedBundleRows(t.store.dialect)
	for _, bundle := range t.readBundles {
		list, err := chunkformat.ReadBundle(bundle.list)
		if err != nil {
			t.damage[bundle.lane] = fmt.Errorf("%w: the bundle of deliveries from %s on: %w", ErrDamaged, bundle.id, err)
			continue
		}
		for _, bundled := range list {
			d := NewDelivery(bundled.ID, bundle.lane, bundled.Positions, bundled.Size)
			rows.Add(d.pendingValues()...)
			key := deliveryKey{bundle.lane.Account(), d.ID}
			if stored, asked := t.concerned[key]; asked && stored == nil {
				// The delivery was looked up before it had a row. The new row is doubtful by the column's default, so the copy in memory
				// must be too.
				d.Doubtful = true
				t.concerned[key] = &d
			}
		}
		removed.Add(bundle.id[:])
		t.bundles[bundle.lane] = nil
	}
	t.readBundles = nil
	return t.tx.Write(&rows, &removed)
}

func closedBundleRows(d dialect) sqlbatch.Statement {
	return sqlbatch.ForKeys(d.deleteByPrimaryKey("bundles") + " WHERE id IN (…)")
}

// useDeliveries is use for queries that must see all deliveries that some lanes have formed so far.
// For a single lane with a damaged bundle it returns ErrDamaged.
func (s *Store) useDeliveries(ctx context.Context, lanes laneRange, queries func(*gorm.DB) error) error {
	if !lanes.first.Direct() {
		if err := s.unbundle(ctx, lanes); err != nil {
			return err
		}
	}
	return use(ctx, s.read, queries)
}

func (s *Store) unbundle(ctx context.Context, lanes laneRange) error {
	bundled, err := all[LaneID](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Table("bundles").Select("lane_id").Where("lane_id BETWEEN ? AND ?", lanes.first, lanes.last).Limit(1)
	})
	if err != nil || len(bundled) == 0 {
		return err
	}
	var damage error
	err = withinShare(ctx, s.write, func(ctx context.Context) error {
		// transact unbundles before it calls this function, so all that is left to do is to report damage.
		return s.transact(ctx, []int64{lanes.first.Account()}, func(t *txn) error {
			damage = t.damage[lanes.first]
			return nil
		})
	})
	if err != nil {
		return err
	}
	return damage
}
