package auth

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/waggle/waggle/internal/wait"
	"github.com/waggle/waggle/models"
)

const (
	// usePrecision is how old a key's LastUsedAt must be before a use is stored again.
	usePrecision = time.Minute
	// storeUsesEvery is how long uses are collected for one write.
	storeUsesEvery = time.Second
)

// uses collects the keys whose LastUsedAt is out of date, so that no call waits for that write.
type uses struct {
	mu   sync.Mutex
	keys map[models.ID]struct{}
	// latest is the time of the most recent use. It is stored for all of the keys, since their uses are only moments apart.
	latest models.Millis
}

func (u *uses) note(key models.ID, lastUsedAt models.Millis) {
	now := models.Now()
	if lastUsedAt.Add(usePrecision) > now {
		return
	}
	u.add(now, key)
}

func (u *uses) add(at models.Millis, keys ...models.ID) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.keys == nil {
		u.keys = map[models.ID]struct{}{}
	}
	for _, key := range keys {
		u.keys[key] = struct{}{}
	}
	u.latest = max(u.latest, at)
}

func (u *uses) take() ([]models.ID, models.Millis) {
	u.mu.Lock()
	defer u.mu.Unlock()
	keys := slices.Collect(maps.Keys(u.keys))
	clear(u.keys)
	return keys, u.latest
}

// StoreUses keeps the keys' LastUsedAt up to date until ctx ends.
func (a *Authenticator) StoreUses(ctx context.Context, log *slog.Logger) {
	for wait.For(ctx, storeUsesEvery) {
		a.storeUses(ctx, log)
	}
	// A database that is down must not hold up the node's end for long.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeUsesEvery)
	defer cancel()
	a.storeUses(last, log)
}

func (a *Authenticator) storeUses(ctx context.Context, log *slog.Logger) {
	keys, at := a.uses.take()
	if err := a.store.NoteKeysUsed(ctx, keys, at); err != nil {
		log.Debug("could not store when keys were last used; trying again", "error", err)
		a.uses.add(at, keys...)
	}
}
