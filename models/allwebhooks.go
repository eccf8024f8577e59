package models

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/models/internal/sqlbatch"
)

// WebhookSummary is the part of a webhook that is cheap enough to read for all webhooks at once.
type WebhookSummary struct {
	Lane         LaneID
	Paused       bool
	FailingSince Millis
	// Behind counts the events after its cursor, whether or not they match its filters.
	Behind int64

	sealed []byte
}

// State returns how the webhook is doing. A summary does not show damage, so it is never api.WebhookDamaged.
func (w WebhookSummary) State() api.WebhookState {
	switch {
	case w.Paused:
		return api.WebhookPaused
	case w.FailingSince != 0:
		return api.WebhookFailing
	default:
		return api.WebhookActive
	}
}

// State sums up how a webhook's lane is doing.
func (l LaneState) State() api.WebhookState {
	if l.Damage != "" {
		return api.WebhookDamaged
	}
	return WebhookSummary{Paused: l.Webhook.Paused, FailingSince: l.FailingSince}.State()
}

// SummaryQuery picks webhooks of all accounts. Fields that are empty pick all.
type SummaryQuery struct {
	Holder, ID string
	// Deleted includes what is left of deleted webhooks.
	Deleted bool
	// After is the lane after which the list begins.
	After LaneID
	Limit int
}

// WebhookSummaries returns webhooks by account, and in each account oldest first.
func (s *Store) WebhookSummaries(ctx context.Context, q SummaryQuery) (summaries []WebhookSummary, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		summaries = nil
		query := db.Table("webhooks").Where(&Webhook{ID: q.ID}).Where("lane_id > ?", q.After)
		query = whereHolder(query, q.Holder).Select("lane_id, paused, failing_since, head - cursor_seq, sealed").
			Joins(s.dialect.inThisOrder() + " lanes ON lanes.id = lane_id").
			Joins(s.dialect.inThisOrder() + " logs ON logs.account_id = " + accountOf("lane_id")).Order("lane_id")
		if !q.Deleted {
			query = query.Where("deleted_at = 0")
		}
		if q.Limit > 0 {
			query = query.Limit(q.Limit)
		}
		return scan(query, func(rows *sql.Rows) error {
			var w WebhookSummary
			// The error is ignored so that a damaged row does not hide the others. The lane's id is the first column, so it has been read.
			_ = rows.Scan((*int64)(&w.Lane), &w.Paused, (*int64)(&w.FailingSince), &w.Behind, &w.sealed)
			summaries = append(summaries, w)
			return nil
		})
	})
	return summaries, err
}

// URIOf decrypts a webhook's URI. It is empty for a damaged one.
func (s *Store) URIOf(w WebhookSummary) string {
	var target struct{ URI string }
	plain, err := s.sealer.open(w.Lane.Account(), w.sealed)
	if err != nil || json.Unmarshal(plain, &target) != nil {
		return ""
	}
	return target.URI
}

// LaneStatesOf returns the states of the given lanes, of any accounts, in the order of their ids. It leaves out deleted webhooks.
func (s *Store) LaneStatesOf(ctx context.Context, lanes []LaneID) (states []LaneState, err error) {
	if len(lanes) == 0 {
		return nil, nil
	}
	err = use(ctx, s.read, func(db *gorm.DB) error {
		states, err = s.readLanesWhere(db, true, " IN ?", lanes)
		return err
	})
	return states, err
}

// AccountNames returns the usernames of the given accounts, by id. Accounts that do not exist are left out.
func (s *Store) AccountNames(ctx context.Context, accounts []int64) (map[int64]string, error) {
	names := make(map[int64]string, len(accounts))
	for part := range slices.Chunk(accounts, sqlbatch.MaxElements) {
		found, err := all[Account](ctx, s.read, func(db *gorm.DB) *gorm.DB { return db.Select("id, username").Where("id IN ?", part) })
		if err != nil {
			return nil, err
		}
		for _, account := range found {
			names[account.ID] = account.Name
		}
	}
	return names, nil
}

// AccountsOf returns the accounts that some lanes belong to, each once.
func AccountsOf(lanes []LaneID) []int64 {
	accounts := map[int64]bool{}
	for _, lane := range lanes {
		accounts[lane.Account()] = true
	}
	return slices.Sorted(maps.Keys(accounts))
}
