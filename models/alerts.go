package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/waggle/waggle/api"
)

const (
	// alertWindow is how long further alerts of one kind for one lane are summed up.
	alertWindow = time.Hour
	// backlogReminder is how often an old backlog, which stays as it is, is mentioned again.
	backlogReminder = 24 * time.Hour
)

// Alert is a message to the administrators.
type Alert struct {
	AccountID int64
	ID        ID
	LaneID    LaneID
	Kind      api.AlertKind
	WebhookID string
	// URL is the receiver's origin. Alerts that the first version stored also
	// have the path, which may be a credential, so only the origin may be shown.
	URL       string `gorm:"-"`
	SealedURL []byte
	// Detail is what went wrong last.
	Detail      string
	Occurrences int64
	// ReleaseAt is when the alert is first sent. Until then, further alerts of the same kind and lane are added to it.
	ReleaseAt Millis
	// DueAt is when a node next tries to send the alert, and 0 once no more tries are to be made.
	DueAt Millis
	Tries int
	// TakenBy names the channels that have accepted the alert.
	TakenBy []string `gorm:"serializer:json"`
	// Failures has an entry for each channel whose last try failed.
	Failures []AlertFailure `gorm:"serializer:json"`
	SentAt   Millis

	// These two are looked up when the alert is read.
	AccountName        string `gorm:"->"`
	WebhookDescription string `gorm:"->"`
}

// AlertFailure says why an alert could not be sent through one channel.
type AlertFailure struct {
	Channel string
	Error   string
	// Reached lists the recipients that did take the mail, so that the next try leaves them out.
	Reached []string `json:",omitempty"`
}

// Raise stores an alert, or adds it to an alert of the same kind and lane that has not been released yet.
func (s *Store) Raise(ctx context.Context, alert Alert) error {
	return s.update(ctx, alert.LaneID.Account(), func(t *txn, _ *Log) error { return t.raise([]Alert{alert}) })
}

// raise stores alerts of one lane. Those of one kind become one alert, with the last one's detail.
func (t *txn) raise(alerts []Alert) error {
	for i, alert := range alerts {
		sameKind := func(other Alert) bool { return other.Kind == alert.Kind }
		if slices.ContainsFunc(alerts[i+1:], sameKind) {
			continue
		}
		for _, other := range alerts {
			if sameKind(other) {
				alert.Occurrences++
			}
		}
		if err := t.sumUp(alert); err != nil {
			return fmt.Errorf("store an alert: %w", err)
		}
	}
	return nil
}

func (t *txn) sumUp(alert Alert) error {
	var latest Alert
	err := t.db.Where("lane_id = ? AND kind = ?", alert.LaneID, alert.Kind).Order("release_at DESC").Take(&latest).Error
	switch {
	case err != nil && !errors.Is(err, gorm.ErrRecordNotFound):
		return err
	case alert.Kind == api.AlertBacklogOld && latest.ReleaseAt.Add(backlogReminder) > t.now:
		return nil
	case latest.ReleaseAt > t.now && latest.Tries == 0:
		return alertRow(t.db, latest).Updates(Alert{Occurrences: latest.Occurrences + alert.Occurrences, Detail: alert.Detail}).Error
	}
	alert.AccountID = alert.LaneID.Account()
	alert.ID = t.store.NewID()
	alert.TakenBy = []string{}
	alert.Failures = []AlertFailure{}
	alert.ReleaseAt = max(t.now, latest.ReleaseAt.Add(alertWindow))
	alert.DueAt = alert.ReleaseAt
	alert.SealedURL, err = t.seal(alert.AccountID, []byte(alert.URL))
	if err != nil {
		return err
	}
	return t.db.Create(&alert).Error
}

func alertRow(db *gorm.DB, alert Alert) *gorm.DB {
	return db.Model(&Alert{}).Where("account_id = ? AND id = ?", alert.AccountID, alert.ID)
}

// alerts returns the alerts of a query, with their URL, their account's name and their webhook's description.
func (s *Store) alerts(ctx context.Context, query func(*gorm.DB) *gorm.DB) ([]Alert, error) {
	alerts, err := all[Alert](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		const description = "COALESCE((SELECT description FROM webhooks WHERE webhooks.lane_id = alerts.lane_id), '')"
		return query(db).
			Select("alerts.*, accounts.username AS account_name, " + description + " AS webhook_description").
			Joins("JOIN accounts ON accounts.id = alerts.account_id")
	})
	for i := 0; i < len(alerts) && err == nil; i++ {
		var url []byte
		url, err = s.sealer.open(alerts[i].AccountID, alerts[i].SealedURL)
		alerts[i].URL = string(url)
	}
	return alerts, err
}

// Alerts returns an account's newest alerts, or those of all accounts if account is 0. If before is set,
// it returns only older alerts. If holder is set, it returns only alerts about that holder's webhooks.
func (s *Store) Alerts(ctx context.Context, account int64, holder string, before ID, limit int) ([]Alert, error) {
	return s.alerts(ctx, func(db *gorm.DB) *gorm.DB {
		if before != (ID{}) {
			db = db.Where("alerts.id < ?", before)
		}
		if holder != "" {
			db = db.Where("(SELECT holder FROM webhooks WHERE webhooks.lane_id = alerts.lane_id) = ?", holder)
		}
		return db.Where(&Alert{AccountID: account}).Order("alerts.id DESC").Limit(limit)
	})
}

// AlertTo returns the alert addresses of the holder of an alert's webhook.
func (s *Store) AlertTo(ctx context.Context, alert Alert) ([]string, error) {
	holders, err := all[Holder](ctx, s.read, func(db *gorm.DB) *gorm.DB {
		return db.Select("alert_to").Where("account_id = ? AND name = (SELECT holder FROM webhooks WHERE lane_id = ?)", alert.AccountID, alert.LaneID)
	})
	if len(holders) == 0 {
		return nil, err
	}
	return holders[0].AlertTo, err
}

// ClaimAlert returns the alert that has been due longest, or ErrNotFound. No other node gets it for the duration hold. If it is not settled
// by then, this node is assumed to have died, and the alert is due again.
func (s *Store) ClaimAlert(ctx context.Context, hold time.Duration) (Alert, error) {
	for {
		due, err := s.alerts(ctx, func(db *gorm.DB) *gorm.DB {
			return db.Where("due_at > 0 AND due_at <= ?", Now()).Order("due_at").Limit(1)
		})
		if err != nil || len(due) == 0 {
			return Alert{}, cmp.Or(err, error(ErrNotFound))
		}
		alert := due[0]
		err = use(ctx, s.write, func(db *gorm.DB) error {
			unchanged := alertRow(db, alert).Where("tries = ? AND occurrences = ?", alert.Tries, alert.Occurrences)
			return mustAffect(unchanged.Updates(Alert{Tries: alert.Tries + 1, DueAt: Now().Add(hold)}))
		})
		if !errors.Is(err, ErrNotFound) {
			alert.Tries++
			return alert, err
		}
	}
}

// SettleAlert stores a claimed alert's TakenBy, Failures, SentAt and DueAt.
func (s *Store) SettleAlert(ctx context.Context, alert Alert) error {
	return use(ctx, s.write, func(db *gorm.DB) error {
		return alertRow(db, alert).Select("taken_by", "failures", "sent_at", "due_at").Updates(alert).Error
	})
}
