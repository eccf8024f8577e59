package models

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gorm.io/gorm"
)

// How many connections of a pool one account's calls may hold.
const (
	readsPerAccount  = 2
	writesPerAccount = 1
)

// Publishers wait while a call writes; on SQLite, all of them do. So after a write that took more than longUse, the account's next write
// waits for twice the excess, up to longestRest. Long writes then take up about a third of the time. Long reads only use CPU, so they cause
// such a pause only when the account has floodCalls of them running or queued.
const (
	floodCalls  = 16
	longUse     = 20 * time.Millisecond
	longestRest = 2 * time.Second
)

// The kinds of work that have shares. A pool may have shares for either, or for both.
const (
	callShares = "shares of calls"
	laneShares = "shares of lanes"
)

// user says which account, and which kind of its work, a context belongs to.
type user struct {
	kind    string
	account int64
}

type userKey struct{}

// ForAccount marks a context as that of a call by an account. Its queries then
// wait for that account's share of the connections, so that a flood of calls
// leaves room for other accounts, for the lanes and for the group commit.
func ForAccount(ctx context.Context, account int64) context.Context {
	return context.WithValue(ctx, userKey{}, user{callShares, account})
}

// ForLanes marks a context as that of an account's lanes. One bulk change can wake thousands of lanes,
// so their reads have a share of the connections that is separate from that of the account's calls.
func ForLanes(ctx context.Context, account int64) context.Context {
	return context.WithValue(ctx, userKey{}, user{laneShares, account})
}

// shares limits how many of a pool's connections one kind of the accounts' work may hold.
// It is a GORM plugin only so that it can be found from its pool.
type shares struct {
	kind       string
	perAccount int
	// alwaysRests is set where an account must pause after each long use, and not only in a flood.
	alwaysRests bool
	// all has a token for each call that is let in.
	all chan struct{}
	// entrance is held to keep calls out.
	entrance sync.Mutex

	mu       sync.Mutex
	accounts map[int64]*accountShare
	// running has the cancel function of each call that is let in.
	running map[*context.CancelCauseFunc]struct{}
}

// accountShare exists while one of its account's calls runs or waits.
type accountShare struct {
	tokens chan struct{}
	calls  int
}

func newShares(kind string, perAccount, total int) *shares {
	return &shares{
		kind:       kind,
		perAccount: perAccount,
		all:        make(chan struct{}, total),
		accounts:   map[int64]*accountShare{},
		running:    map[*context.CancelCauseFunc]struct{}{},
	}
}

func newWriteShares(total int) *shares {
	limits := newShares(callShares, writesPerAccount, total)
	limits.alwaysRests = true
	return limits
}

func isForWriting(pool *gorm.DB) bool {
	limits, isLimited := pool.Plugins[callShares].(*shares)
	return isLimited && limits.alwaysRests
}

// Name implements gorm.Plugin.
func (s *shares) Name() string { return s.kind }

// Initialize implements gorm.Plugin.
func (*shares) Initialize(*gorm.DB) error { return nil }

// withinShare runs work once the caller's account may use the pool. Work that is not
// marked as an account's runs at once. Work must not ask for a share of the same pool again.
func withinShare(ctx context.Context, pool *gorm.DB, work func(context.Context) error) error {
	who, _ := ctx.Value(userKey{}).(user)
	account := who.account
	limits, isLimited := pool.Plugins[who.kind].(*shares)
	if !isLimited {
		return work(ctx)
	}
	waiting, stopWaiting := context.WithTimeout(ctx, patience)
	defer stopWaiting()

	// Each account queues by itself first. So it has only a few places in the
	// queue of all accounts, and the accounts take turns.
	own := limits.join(account)
	if err := take(waiting, own.tokens); err != nil {
		limits.leave(account)
		return err
	}
	var held time.Duration
	defer func() {
		limits.afterRest(own, held, func() {
			<-own.tokens
			limits.leave(account)
		})
	}()
	if err := take(waiting, limits.all); err != nil {
		return err
	}
	defer func() { <-limits.all }()

	began := time.Now()
	err := limits.run(ctx, work)
	held = time.Since(began)
	return err
}

func take(ctx context.Context, tokens chan<- struct{}) error {
	select {
	case tokens <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for the account's turn: %w", ctx.Err())
	}
}

// afterRest gives an account's token back, at once or after a pause. The call's answer does not wait for that.
func (s *shares) afterRest(own *accountShare, held time.Duration, giveBack func()) {
	if held <= longUse || !s.alwaysRests && !s.isFlooding(own) {
		giveBack()
		return
	}
	time.AfterFunc(min(2*(held-longUse), longestRest), giveBack)
}

func (s *shares) isFlooding(own *accountShare) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kind == callShares && own.calls >= floodCalls
}

func (s *shares) join(account int64) *accountShare {
	s.mu.Lock()
	defer s.mu.Unlock()
	share := s.accounts[account]
	if share == nil {
		share = &accountShare{tokens: make(chan struct{}, s.perAccount)}
		s.accounts[account] = share
	}
	share.calls++
	return share
}

func (s *shares) leave(account int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	share := s.accounts[account]
	share.calls--
	if share.calls == 0 {
		delete(s.accounts, account)
	}
}

// run runs work, and starts it again each time that clearFor interrupts it.
func (s *shares) run(ctx context.Context, work func(context.Context) error) error {
	for {
		interrupted, err := s.runOnce(ctx, work)
		if !interrupted {
			return err
		}
	}
}

func (s *shares) runOnce(ctx context.Context, work func(context.Context) error) (interrupted bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.entrance.Lock()
	s.mu.Lock()
	s.running[&cancel] = struct{}{}
	s.mu.Unlock()
	s.entrance.Unlock()

	err = work(ctx)

	s.mu.Lock()
	delete(s.running, &cancel)
	s.mu.Unlock()
	return err != nil && errors.Is(context.Cause(ctx), errInterrupted), err
}

var errInterrupted = errors.New("the query was interrupted")

// clearFor keeps new calls out of the pool while work runs. Calls that are still running after grace are interrupted, and start again
// after work.
func (s *shares) clearFor(grace time.Duration, work func()) {
	s.entrance.Lock()
	defer s.entrance.Unlock()
	interruption := time.AfterFunc(grace, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for cancel := range s.running {
			(*cancel)(errInterrupted)
		}
	})
	defer interruption.Stop()
	work()
}
