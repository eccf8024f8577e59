package models

import (
	"errors"
	"slices"
	"sync"

	"github.com/go-sql-driver/mysql"

	"github.com/waggle/waggle/models/internal/sqlbatch"
)

const (
	// doubtfulCommits is how many of an account's commits start with a read, once a commit has found that another node wrote to the
	// account, or that an idempotency key was repeated. A read costs one round trip, and a wrong guess two.
	doubtfulCommits = 16
	// Past these bounds the memory starts afresh, which costs a read for each account or lane.
	maxRememberedAccounts = 50_000
	maxRememberedLanes    = 200_000
)

// memory has the logs and lanes as this node's own commits last left them in a shared database, so that the next commit need not read them.
// It may be out of date: a commit that is built on it starts with a guard, which then fails.
type memory struct {
	mu       sync.Mutex
	accounts map[int64]*remembered
	// lanes counts the remembered lanes of all accounts.
	lanes int
}

// remembered is an account's state as of its log's stamp. Only the commit that is writing to the account may use it.
type remembered struct {
	log   Log
	lanes map[LaneID]Lane
	// doubts is how many of the next commits start with a read instead of relying on this state. See doubtfulCommits.
	doubts int
}

// recall returns what is remembered of some accounts, or nil if any of them must be read.
func (m *memory) recall(accounts []int64) map[int64]*remembered {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make(map[int64]*remembered, len(accounts))
	for _, account := range accounts {
		known := m.accounts[account]
		if known == nil || known.doubts > 0 {
			return nil
		}
		all[account] = known
	}
	return all
}

// remember keeps what a transaction has committed. found has the stamps that it started from.
func (m *memory) remember(t *txn, found map[int64]int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.accounts == nil || len(m.accounts) > maxRememberedAccounts || m.lanes > maxRememberedLanes {
		m.accounts = map[int64]*remembered{}
		m.lanes = 0
	}
	for account, change := range t.changes {
		known := m.accounts[account]
		switch {
		case known == nil:
			known = &remembered{lanes: map[LaneID]Lane{}}
			m.accounts[account] = known
		case known.log.stamp != found[account]:
			m.lanes -= len(known.lanes)
			clear(known.lanes)
			known.doubts = doubtfulCommits
		case known.doubts > 0:
			known.doubts--
		}
		known.log = change.Log
		known.log.dirty = false
	}
	for id, lane := range t.lanes {
		if known := m.accounts[id.Account()]; known != nil && t.changes[id.Account()] != nil {
			m.lanes -= len(known.lanes)
			known.lanes[id] = *lane
			m.lanes += len(known.lanes)
		}
	}
	for key, used := range t.usedKeys {
		if known := m.accounts[key.account]; known != nil && used.stored {
			known.doubts = doubtfulCommits
		}
	}
}

// forget drops accounts that were written outside the group commit. Their next commit then reads, instead of failing its guard.
func (m *memory) forget(accounts []int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, account := range accounts {
		if known := m.accounts[account]; known != nil {
			m.lanes -= len(known.lanes)
			delete(m.accounts, account)
		}
	}
}

// stamps returns the stamps of the transaction's logs, by account.
func (t *txn) stamps() map[int64]int64 {
	stamps := make(map[int64]int64, len(t.changes))
	for account, change := range t.changes {
		stamps[account] = change.Log.stamp
	}
	return stamps
}

// guard locks logs as lock does, and fails unless all of them still have their remembered stamps. Its first argument is the exclusive or of
// those stamps. They are random, so any change shows in it. SQL outside a stored program cannot raise an error, so a mismatch makes it
// overflow the greatest integer, ~0.
const guard = "SELECT ~0 + (BIT_XOR(stamp) <> ?) INTO @guard FROM logs FORCE INDEX (PRIMARY) WHERE account_id IN (…) FOR UPDATE"

// assume takes the place of lock, with no round trip. It gives the transaction the logs
// and lanes that are remembered, and begins it with a guard that fails if they have changed.
func (t *txn) assume(accounts map[int64]*remembered, g *group) error {
	for part := range slices.Chunk(g.accounts, sqlbatch.MaxElements) {
		var stamps int64
		for _, account := range part {
			log := accounts[account].log
			stamps ^= log.stamp
			t.changes[account] = &Change{Log: log}
		}
		statement := sqlbatch.ForKeys(guard, stamps)
		for _, account := range part {
			statement.Add(account)
		}
		if err := t.tx.Write(&statement); err != nil {
			return err
		}
	}
	for _, id := range g.lanes() {
		if lane, known := accounts[id.Account()].lanes[id]; known {
			t.addStoredLane(lane)
		}
	}
	t.now = Now()
	return nil
}

// wasMistaken reports whether a transaction that was built from memory failed on a wrong assumption: its guard failed, or an idempotency
// key was in use.
func wasMistaken(err error) bool {
	const duplicateKey, overflow = 1062, 1690
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (failure.Number == duplicateKey || failure.Number == overflow)
}
