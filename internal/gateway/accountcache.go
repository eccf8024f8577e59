package gateway

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/waggle/waggle/models"
)

const (
	// accountsFor is how long another node's change to an account can go unnoticed.
	accountsFor       = 3 * time.Second
	maxCachedAccounts = 100000
)

// accountCache finds the accounts that a publish call names, with at most one query.
type accountCache struct {
	store  *models.Store
	byName *lru.Cache[string, cachedAccount]
	// generation rises with each change to an account on this node.
	generation atomic.Int64
}

type cachedAccount struct {
	account    models.Account
	readAt     time.Time
	generation int64
}

func newAccountCache(store *models.Store) *accountCache {
	byName, _ := lru.New[string, cachedAccount](maxCachedAccounts) // The size is positive.
	return &accountCache{store: store, byName: byName}
}

func (c *accountCache) forget() { c.generation.Add(1) }

// find takes names from models.FoldName, and returns the accounts that exist by those names.
func (c *accountCache) find(ctx context.Context, names []string) (map[string]models.Account, error) {
	now := time.Now()
	generation := c.generation.Load()
	found := make(map[string]models.Account, len(names))
	toRead := map[string]bool{}
	for _, name := range names {
		cached, known := c.byName.Get(name)
		age := now.Sub(cached.readAt)
		if known && cached.generation == generation && age < accountsFor {
			found[name] = cached.account
		}
		// An entry that is past half of its lifetime is refreshed whenever a query is needed anyway, so that most calls need none.
		if _, fresh := found[name]; !fresh || age > accountsFor/2 {
			toRead[name] = true
		}
	}
	complete := !slices.ContainsFunc(names, func(name string) bool { return found[name].ID == 0 })
	if complete {
		return found, nil
	}
	accounts, err := c.store.AccountsNamed(ctx, slices.Collect(maps.Keys(toRead)))
	for _, account := range accounts {
		found[account.FoldedName] = account
		c.byName.Add(account.FoldedName, cachedAccount{account: account, readAt: now, generation: generation})
	}
	return found, err
}

// findAgain is find for one name whose cached account has turned out to be gone. The account's ID is 0 if there is none now.
func (c *accountCache) findAgain(ctx context.Context, name string) (models.Account, error) {
	c.byName.Remove(name)
	found, err := c.find(ctx, []string{name})
	return found[name], err
}
