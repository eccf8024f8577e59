package models

import (
	"context"
	"database/sql"

	"gorm.io/gorm"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
)

// OpenCounts is how many deliveries of a lane have not arrived and are not cancelled. Failed tests are left out.
type OpenCounts struct{ Pending, Failed int64 }

// OpenCounts counts the pending and the failed deliveries of some webhooks of one account.
func (s *Store) OpenCounts(ctx context.Context, account int64, lanes []LaneState) (map[LaneID]OpenCounts, error) {
	var ids []LaneID
	for _, lane := range lanes {
		ids = append(ids, lane.ID)
	}
	if len(ids) == 0 {
		return map[LaneID]OpenCounts{}, nil
	}
	return s.countOpen(ctx, func(db *gorm.DB) openRows {
		return openRows{
			pending: s.queueOf(db, ids...),
			failed:  s.inState(db, account, Failed).Where("lane_id IN ? AND reach > 0", ids),
			lanes:   db.Table("lanes").Where("id IN ?", ids),
		}
	})
}

// AllOpenCounts is OpenCounts for each lane that has such deliveries.
func (s *Store) AllOpenCounts(ctx context.Context) (map[LaneID]OpenCounts, error) {
	return s.openCountsWhere(ctx, where("NOT logs.deleted"))
}

// OpenCountsIn is OpenCounts for all lanes of some accounts.
func (s *Store) OpenCountsIn(ctx context.Context, accounts []int64) (map[LaneID]OpenCounts, error) {
	return s.openCountsWhere(ctx, where("logs.account_id IN ?", accounts))
}

// openCountsWhere counts for the accounts whose logs narrow selects. It looks them up account by account, since on MySQL the index of
// states also has all delivered ones.
func (s *Store) openCountsWhere(ctx context.Context, narrow func(*gorm.DB) *gorm.DB) (map[LaneID]OpenCounts, error) {
	return s.countOpen(ctx, func(db *gorm.DB) openRows {
		inState := func(state State) *gorm.DB {
			deliveries := s.dialect.inThisOrder() + " deliveries " + s.dialect.using("deliveries_by_state") + " ON deliveries.account_id = logs.account_id"
			return narrow(db.Table("logs").Joins(deliveries)).Where("state = ? AND "+notDelivered, state)
		}
		return openRows{
			pending: inState(Pending),
			failed:  DeliveryQuery{NoTests: true}.inState(inState(Failed)),
			lanes:   narrow(db.Table("lanes").Joins(s.dialect.inThisOrder() + " logs ON logs.account_id = " + accountOf("lanes.id"))),
		}
	})
}

// openRows selects the deliveries to count, and the lanes whose bundles count as pending.
type openRows struct{ pending, failed, lanes *gorm.DB }

// countOpen counts rows and bundles in one statement, so that a delivery that moves from a
// bundle to a row meanwhile counts once. It need not unbundle first, and so writes nothing.
func (s *Store) countOpen(ctx context.Context, selecting func(*gorm.DB) openRows) (counts map[LaneID]OpenCounts, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		counts = map[LaneID]OpenCounts{}
		open := selecting(db)
		parts := []*gorm.DB{
			open.pending.Select("lane_id, COUNT(*) AS pending, 0 AS failed, NULL AS bundle").Group("lane_id"),
			open.failed.Select("lane_id, 0 AS pending, COUNT(*) AS failed, NULL AS bundle").Group("lane_id"),
			open.lanes.Select("id, 0 AS pending, 0 AS failed, bundle").Where(isBundling),
		}
		return scan(union(db, parts), func(rows *sql.Rows) error {
			var lane LaneID
			var part OpenCounts
			var list sql.RawBytes
			err := rows.Scan(&lane, &part.Pending, &part.Failed, &list)
			// A damaged bundle counts as empty. Its lane reports the damage.
			bundled, _ := chunkformat.ReadBundle(list)
			counts[lane] = OpenCounts{Pending: counts[lane].Pending + part.Pending + int64(len(bundled)), Failed: counts[lane].Failed + part.Failed}
			return err
		})
	})
	return counts, err
}
