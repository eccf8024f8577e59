package models

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/wire"
)

// ErrNotRepaired refuses a change that leaves a damaged webhook without what it takes to send.
const ErrNotRepaired RefusalError = "the webhook is still damaged"

// webhookColumns starts with the columns that identify the webhook and its holder, so that those are known even if a later column cannot be
// read.
const webhookColumns = "lane_id, id, holder, deleted_at, created_at, " + grantColumn + ", spans, sealed, format, name, description, properties, " +
	"paused, pause_reason, ordered, max_batch_size, batch_window_ms, max_concurrency, max_per_second, kept_fields"

// grantColumn reads a webhook's grant in the same statement, so that no lane ever runs without it.
const grantColumn = "(SELECT terms FROM holders WHERE holders.account_id = webhooks.lane_id >> 32 AND holders.name = webhooks.holder)"

// readWebhooks returns the webhooks of a query. A row that cannot be read is returned with its Damage set, so that it stops no other
// webhook.
func (s *Store) readWebhooks(query *gorm.DB) ([]Webhook, error) {
	var webhooks []Webhook
	grants := parsedGrants{}
	err := scan(query.Table("webhooks").Select(webhookColumns).Order("lane_id"), func(rows *sql.Rows) error {
		var w Webhook
		if err := s.scanWebhook(rows, &w, grants); err != nil && w.DeletedAt == 0 {
			w.Damage = err.Error()
		}
		if w.Spans == nil {
			// The filters cannot be read. Until they are set again, the webhook counts as wanting every event, so that retention removes
			// none.
			w.Spans = filter.Spans{}.Then(0, filter.Set{filter.All})
			w.Filters = nil
		}
		webhooks = append(webhooks, w)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read webhooks: %w", err)
	}
	return webhooks, nil
}

// parsedGrants caches grants by their stored text, so that a holder's grant is parsed once for all of its webhooks.
type parsedGrants map[string]Grant

func (p parsedGrants) of(stored []byte) Grant {
	grant, known := p[string(stored)]
	if !known {
		_ = grant.Scan(stored) // Scan never fails: it marks a grant that it cannot read as damaged.
		p[string(stored)] = grant
	}
	return grant
}

// scanWebhook reads as much as it can. Its errors are shown to users, and quote nothing.
func (s *Store) scanWebhook(rows *sql.Rows, w *Webhook, grants parsedGrants) error {
	var sealed, grant sql.RawBytes
	scanErr := rows.Scan((*int64)(&w.LaneID), &w.ID, &w.Holder, (*int64)(&w.DeletedAt), (*int64)(&w.CreatedAt), &grant, &w.Spans, &sealed, &w.Format, &w.Name, &w.Description, &w.Properties,
		&w.Paused, (*string)(&w.PauseReason), &w.Ordered, &w.MaxBatchSize, &w.BatchWindowMs, &w.MaxConcurrency, &w.MaxPerSecond, &w.Fields)
	w.Filters = w.Spans.Latest()
	w.Where = w.Spans.LatestWhere()
	w.Grant = grants.of(grant)
	// If the scan failed, the grant may not have been read. It must then count as damaged, since an empty grant allows everything.
	w.Grant.Damaged = w.Grant.Damaged || scanErr != nil
	plain, err := s.sealer.open(w.LaneID.Account(), sealed)
	if err == nil {
		err = json.Unmarshal(plain, &w.Target)
	}
	switch {
	case scanErr != nil:
		return errors.New("its row has a value of the wrong type")
	case err != nil:
		return errors.New("its URL, headers and secret cannot be decrypted")
	case w.Grant.Damaged:
		return errors.New("its holder's grant cannot be read")
	default:
		return w.checkSettings()
	}
}

// checkSettings returns an error for settings that no API call could have stored, which means that the row is damaged.
func (w *Webhook) checkSettings() error {
	_, knownFormat := wire.Lookup(w.Format)
	switch {
	case len(w.Filters) == 0:
		return errors.New("its filters cannot be read")
	case w.Fields.Damaged:
		return errors.New("its Only and Omit cannot be read")
	case !knownFormat:
		return errors.New("its format is unknown")
	case w.URI == "" || w.Secret == "":
		return errors.New("it has no URL or no secret")
	case w.MaxBatchSize < 1 || w.MaxConcurrency < 1 || w.MaxPerSecond < 0:
		return errors.New("its limits allow no request")
	default:
		return nil
	}
}

func (t *txn) sealWebhook(w *Webhook) error {
	plain, err := json.Marshal(w.Target)
	if err != nil {
		return err
	}
	w.Sealed, err = t.seal(w.LaneID.Account(), plain)
	return err
}
