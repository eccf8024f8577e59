package models

import (
	"context"

	"gorm.io/gorm"
)

// ErrNameTaken refuses a name that another webhook of the same holder has.
const ErrNameTaken RefusalError = "the holder has a webhook with this name"

// WebhookNamed returns the id of a holder's webhook with a name, in any letter case, or "" if there is none.
func (s *Store) WebhookNamed(ctx context.Context, account int64, holder, name string) (id string, err error) {
	err = use(ctx, s.read, func(db *gorm.DB) error {
		id, err = webhookNamed(db, account, holder, name)
		return err
	})
	return id, err
}

// webhookNamed compares the names here, since the databases fold letter case differently. An account has few webhooks.
func webhookNamed(db *gorm.DB, account int64, holder, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	var named []struct{ ID, Name string }
	err := liveWebhooks(db, account).Select("id, name").Where("holder = ? AND name <> ''", holder).Scan(&named).Error
	for _, w := range named {
		if FoldName(w.Name) == FoldName(name) {
			return w.ID, err
		}
	}
	return "", err
}

// checkNameIsFree returns ErrNameTaken if another webhook of the same holder has w's name. It must run under the account's lock.
func checkNameIsFree(db *gorm.DB, account int64, w *Webhook) error {
	id, err := webhookNamed(db, account, w.Holder, w.Name)
	if err == nil && id != "" && id != w.ID {
		return ErrNameTaken
	}
	return err
}
