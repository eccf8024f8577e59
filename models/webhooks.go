package models

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/shape"
)

// Webhook is a receiver's registration: which events it gets, where they are sent, and how.
type Webhook struct {
	LaneID LaneID `gorm:"primaryKey;autoIncrement:false"`
	ID     string
	Holder string
	Format string
	// Name is empty, or unique among its holder's webhooks in any letter case.
	Name string

	Paused bool
	// PauseReason is set while a pause that waggle made by itself lasts.
	PauseReason    api.PauseReason
	Ordered        bool
	MaxBatchSize   int
	BatchWindowMs  int
	MaxConcurrency int
	MaxPerSecond   float64

	CreatedAt Millis `gorm:"autoCreateTime:false"`
	// DeletedAt is set on what is left of a webhook while its deliveries are retained.
	DeletedAt Millis
	// Filters and Where apply to new events. Spans also has the earlier ones, which still apply to the events that were published under
	// them.
	Filters filter.Set   `gorm:"-"`
	Where   *shape.Where `gorm:"-"`
	Spans   filter.Spans
	Fields  Fields `gorm:"column:kept_fields;type:text"`
	// Grant is the grant of the webhook's holder, which is read with the webhook.
	Grant Grant `gorm:"-"`

	Description string
	Properties  string

	Target `gorm:"-"`
	Sealed []byte
	// Damage says what of the stored row cannot be read, if anything.
	Damage string `gorm:"-"`
}

// Target is the part of a webhook that is encrypted at rest. The URI is in it
// because many receivers keep a credential there.
type Target struct {
	URI     string
	Headers map[string]string
	Secret  string
	// Template is here because some receivers take their credential in the body.
	Template string `json:",omitzero"`
	// OldSecret still signs until OldSecretUntil.
	OldSecret      string `json:",omitzero"`
	OldSecretUntil Millis `json:",omitzero"`
}

// Cursor returns the webhook's own cursor, as opposed to a replay's, at the position that the lane has stored.
func (w *Webhook) Cursor(lane Lane) Cursor {
	return Cursor{LaneID: lane.ID, Position: lane.Cursor, Last: Endless, Spans: w.Spans}
}

func liveWebhooks(db *gorm.DB, account int64) *gorm.DB {
	return ofAccount(db.Model(&Webhook{}), "lane_id", account).Where("deleted_at = 0")
}

// WebhookQuery picks webhooks of one account. Fields that are empty pick all.
type WebhookQuery struct {
	Account    int64
	Holder, ID string
	Lanes      []LaneID
	// Deleted includes what is left of deleted webhooks.
	Deleted bool
}

func (q WebhookQuery) on(db *gorm.DB) *gorm.DB {
	db = ofAccount(db.Model(&Webhook{}), "lane_id", q.Account).Where(&Webhook{Holder: q.Holder, ID: q.ID})
	if !q.Deleted {
		db = db.Where("deleted_at = 0")
	}
	if len(q.Lanes) > 0 {
		db = db.Where("lane_id IN ?", q.Lanes)
	}
	return db
}

// Webhooks returns webhooks in the order of their creation.
func (s *Store) Webhooks(ctx context.Context, q WebhookQuery) (webhooks []Webhook, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		webhooks, err = s.readWebhooks(q.on(db))
		return err
	})
	return webhooks, err
}

// WebhookLanes returns the lanes of webhooks.
func (s *Store) WebhookLanes(ctx context.Context, q WebhookQuery) ([]LaneID, error) {
	return all[LaneID](ctx, s.read, func(db *gorm.DB) *gorm.DB { return q.on(db).Select("lane_id") })
}

// WebhookDescriptions returns webhooks with only their ID and Description.
func (s *Store) WebhookDescriptions(ctx context.Context, q WebhookQuery) ([]Webhook, error) {
	return all[Webhook](ctx, s.read, func(db *gorm.DB) *gorm.DB { return q.on(db).Select("id", "description") })
}

// CreateWebhook stores a webhook that gets all events published from now on.
// by is the caller's key.
func (s *Store) CreateWebhook(ctx context.Context, account int64, by ID, w *Webhook) error {
	return s.update(ctx, account, func(t *txn, log *Log) error {
		if err := t.checkKey(by); err != nil {
			return err
		}
		if err := checkNameIsFree(t.db, account, w); err != nil {
			return err
		}
		if err := checkRoom(t.db, account, w.Holder); err != nil {
			return err
		}
		log.Routing++
		w.LaneID, w.CreatedAt = FirstLane(account)+LaneID(log.Routing), t.now
		w.Spans = filter.Spans{}.ThenWhere(log.Head, w.Filters, w.Where)
		t.lanes[w.LaneID] = &Lane{ID: w.LaneID, Cursor: log.Head}
		t.announce(log, t.lanes[w.LaneID])
		if err := t.sealWebhook(w); err != nil {
			return err
		}
		return t.db.Create(w).Error
	})
}

// UpdateWebhook applies change to a webhook under the account's lock. New filters and a new Where apply to the events published from now
// on. by is the caller's key.
func (s *Store) UpdateWebhook(ctx context.Context, id LaneID, by ID, change func(*Webhook)) error {
	return s.updateLane(ctx, id, func(t *txn, log *Log, lane *Lane, w *Webhook) error {
		if err := t.checkKey(by); err != nil {
			return err
		}
		before := w.Target
		change(w)
		if w.Damage != "" && w.checkSettings() != nil {
			return ErrNotRepaired
		}
		if err := checkNameIsFree(t.db, id.Account(), w); err != nil {
			return err
		}
		if w.URI != before.URI {
			lane.HeldUntil = 0
		}
		if w.URI != before.URI || w.Secret != before.Secret || w.Template != before.Template || !maps.Equal(w.Headers, before.Headers) {
			lane.Repairs++
		}
		if !w.Paused {
			w.PauseReason = ""
		}
		if !slices.Equal(w.Filters, w.Spans.Latest()) || !w.Where.Equal(w.Spans.LatestWhere()) {
			w.Spans = w.Spans.From(lane.Cursor).ThenWhere(log.Head, w.Filters, w.Where)
			log.Routing++
			if conditionBytes(w.Spans) > maxConditionBytes {
				return ErrTooManyConditions
			}
		}
		return t.saveWebhook(w)
	})
}

// maxConditionBytes bounds the total size of the Where conditions that a webhook
// keeps for its waiting events. A replay's cursor can take twice as much.
const maxConditionBytes = 2 << 20

// ErrTooManyConditions refuses another change of a Where while the backlog still needs the earlier ones.
const ErrTooManyConditions RefusalError = "the backlog has too many conditions"

func conditionBytes(spans filter.Spans) int {
	// A replay repeats the latest condition in each span.
	latest := len(spans.LatestWhere().String())
	bytes := 0
	for _, span := range spans {
		bytes += max(len(span.Where.String()), latest)
	}
	return bytes
}

// updateLane runs a change to a live webhook, whose lane then starts over.
func (s *Store) updateLane(ctx context.Context, id LaneID, change func(*txn, *Log, *Lane, *Webhook) error) error {
	return s.update(ctx, id.Account(), func(t *txn, log *Log) error {
		webhooks, err := s.readWebhooks(WebhookQuery{Account: id.Account(), Lanes: []LaneID{id}}.on(t.db))
		if err != nil {
			return err
		}
		if len(webhooks) == 0 {
			return ErrNotFound
		}
		if err := t.reset(log, id); err != nil {
			return err
		}
		return change(t, log, t.lanes[id], &webhooks[0])
	})
}

func (t *txn) saveWebhook(w *Webhook) error {
	if err := t.sealWebhook(w); err != nil {
		return err
	}
	return t.db.Select("*").Omit("lane_id").Updates(w).Error
}

// deleteStep is how many webhooks one transaction deletes. Each takes a round trip, so
// with a distant database a transaction for all of an account's webhooks would time out.
const deleteStep = 25

// DeleteWebhooks deletes webhooks and cancels their pending deliveries. Their deliveries stay visible until retention removes them.
func (s *Store) DeleteWebhooks(ctx context.Context, q WebhookQuery) error {
	lanes, err := s.WebhookLanes(ctx, q)
	if err != nil {
		return err
	}
	for q.Lanes = range slices.Chunk(lanes, deleteStep) {
		if err := s.cancelLongQueues(ctx, q.Lanes); err != nil {
			return err
		}
		if err := s.deleteWebhooks(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) deleteWebhooks(ctx context.Context, q WebhookQuery) error {
	return s.update(ctx, q.Account, func(t *txn, log *Log) error {
		webhooks, err := s.readWebhooks(q.on(t.db))
		if err != nil {
			return err
		}
		log.Routing++
		t.replacesDamagedLanes = true
		var lanes []LaneID
		for _, w := range webhooks {
			w.DeletedAt, w.Target = t.now, Target{URI: w.URI, Template: w.Template}
			if err := t.saveWebhook(&w); err != nil {
				return err
			}
			lanes = append(lanes, w.LaneID)
		}
		if err := t.abandon(lanes); err != nil {
			return err
		}
		return t.reset(log, lanes...)
	})
}

// pause pauses the live webhooks that a query picks. It needs no master key.
func (t *txn) pause(log *Log, q WebhookQuery, reason api.PauseReason) error {
	var lanes []LaneID
	if err := q.on(t.db).Pluck("lane_id", &lanes).Error; err != nil {
		return err
	}
	if err := q.on(t.db).Updates(Webhook{Paused: true, PauseReason: reason}).Error; err != nil {
		return err
	}
	return t.reset(log, lanes...)
}
