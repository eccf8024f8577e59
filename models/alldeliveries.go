package models

import (
	"context"
	"database/sql"
	"slices"

	"gorm.io/gorm"
)

// No index orders the deliveries of all accounts by time, since every commit would pay for it. So a
// query across accounts first finds each account's newest delivery, with one index lookup for each
// account. It then reads only the accounts whose newest delivery is recent enough for the page.

// AllDeliveriesQuery picks deliveries of all accounts.
type AllDeliveriesQuery struct {
	// DeliveryQuery is used without its Account. Its Lanes may belong to many accounts.
	DeliveryQuery
	// DirectOrigin adds every account's direct sends to that origin to the Lanes.
	DirectOrigin string
}

// AllDeliveries returns the newest deliveries that a query picks.
func (s *Store) AllDeliveries(ctx context.Context, q AllDeliveriesQuery) ([]Delivery, error) {
	parts, err := s.splitByAccount(ctx, q)
	if err != nil {
		return nil, err
	}
	var page []Delivery
	for _, part := range parts {
		if len(page) == q.Limit {
			oldest := page[len(page)-1].ID
			if part.newest.Compare(oldest) < 0 {
				break
			}
			part.from = oldest
		}
		found, err := s.Deliveries(ctx, part.DeliveryQuery)
		if err != nil {
			return nil, err
		}
		page = append(page, found...)
		slices.SortFunc(page, newestFirst)
		page = page[:min(len(page), q.Limit)]
	}
	return page, nil
}

// QueriesByAccount returns a query for each account that may have deliveries that q picks.
func (s *Store) QueriesByAccount(ctx context.Context, q AllDeliveriesQuery) ([]DeliveryQuery, error) {
	parts, err := s.splitByAccount(ctx, q)
	queries := make([]DeliveryQuery, len(parts))
	for i, part := range parts {
		queries[i] = part.DeliveryQuery
	}
	return queries, err
}

// accountPart is one account's part of a query. None of its results is newer than newest.
type accountPart struct {
	DeliveryQuery
	newest ID
}

// splitByAccount returns the parts of a query, the one with the newest deliveries first.
func (s *Store) splitByAccount(ctx context.Context, q AllDeliveriesQuery) ([]accountPart, error) {
	if q.State == nil || *q.State == Pending {
		if _, err := s.unbundleWhere(ctx, func(lanes *gorm.DB) *gorm.DB { return lanes }); err != nil {
			return nil, err
		}
	}
	newest, err := s.newestByAccount(ctx, q.DeliveryQuery)
	if err != nil {
		return nil, err
	}
	lanes, err := s.lanesByAccount(ctx, q)
	if err != nil {
		return nil, err
	}
	var parts []accountPart
	for account, id := range newest {
		part := accountPart{DeliveryQuery: q.DeliveryQuery, newest: id}
		part.Account = account
		part.Lanes = lanes[account]
		if q.Lanes == nil || part.Lanes != nil {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b accountPart) int { return b.newest.Compare(a.newest) })
	return parts, nil
}

func (s *Store) lanesByAccount(ctx context.Context, q AllDeliveriesQuery) (map[int64][]LaneID, error) {
	var direct []LaneID
	if q.DirectOrigin != "" {
		var err error
		direct, err = all[LaneID](ctx, s.read, func(db *gorm.DB) *gorm.DB {
			return db.Table("lanes").Select("id").Where("id % ? = ?", FirstLane(1), DirectLane(0, q.DirectOrigin))
		})
		if err != nil {
			return nil, err
		}
	}
	byAccount := map[int64][]LaneID{}
	for _, lane := range slices.Concat(q.Lanes, direct) {
		byAccount[lane.Account()] = append(byAccount[lane.Account()], lane)
	}
	return byAccount, nil
}

// newestByAccount returns the id of each account's newest delivery within a query's bounds and states, and ignores its other conditions. A
// query for Delivered is treated as one for any state, since that state has no index.
func (s *Store) newestByAccount(ctx context.Context, q DeliveryQuery) (map[int64]ID, error) {
	newest := map[int64]ID{}
	err := use(ctx, s.read, func(db *gorm.DB) error {
		var sources []*gorm.DB
		for _, state := range q.openStates() {
			sources = append(sources, s.dialect.indexed(db, "deliveries_by_state").Where("state = ?"+s.dialect.partialByState(), state))
		}
		if sources == nil {
			sources = append(sources, s.dialect.indexed(db, s.dialect.deliveriesKey))
		}
		for _, source := range sources {
			err := scan(s.dialect.newestOfEachAccount(db, q.within(source, "id")), func(rows *sql.Rows) error {
				var account int64
				var id sql.Null[ID]
				err := rows.Scan(&account, &id)
				if id.Valid && id.V.Compare(newest[account]) > 0 {
					newest[account] = id.V
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return newest, err
}

// SomeURLOf returns the URL of one of the pending or failed sends of a direct lane, or "" if none has one.
func (s *Store) SomeURLOf(ctx context.Context, lane LaneID) (string, error) {
	sends, err := s.Deliveries(ctx, DeliveryQuery{Account: lane.Account(), Lanes: []LaneID{lane}, Open: true, Limit: 1})
	if err != nil {
		return "", err
	}
	payloads, err := s.Labels(ctx, lane.Account(), sends)
	for _, payload := range payloads {
		return payload.URL, nil
	}
	return "", err
}
