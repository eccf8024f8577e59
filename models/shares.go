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

// Publishers wait while a call writes, on SQLite all of them. So after a long write an account
// pauses for twice the excess, and long writes take up about a third of the time.
const (
	longWrite   = 20 * time.Millisecond
	longestRest = 2 * time.Second
)

type callerKey struct{}

// ForAccount marks a context as that of a call by an account. Its queries then
// wait for that account's share of the connections, so that a flood of calls
// leaves room for other accounts, for the lanes and for the group commit.
func ForAccount(ctx context.Context, account int64) context.Context {
	return context.WithValue(ctx, callerKey{}, account)
}

// shares limits how many of a pool's connections the accounts' calls may hold.
// It is a GORM plugin only so that it can be found from its pool.
type shares struct {
	perAccount int
	// rests is set where an account must pause after a long write.
	rests bool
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

const sharesName = "shares"

func newShares(perAccount, total int) *shares {
	return &shares{
		perAccount: perAccount,
		all:        make(chan struct{}, total),
		accounts:   map[int64]*accountShare{},
		running:    map[*context.CancelCauseFunc]struct{}{},
	}
}

func newWriteShares(total int) *shares {
	limits := newShares(writesPerAccount, total)
	limits.rests = true
	return limits
}

// Name implements gorm.Plugin.
func (*shares) Name() string { return sharesName }

// Initialize implements gorm.Plugin.
func (*shares) Initialize(*gorm.DB) error { return nil }

// withinShare runs work once the caller's account may use the pool. Work that is not
// a call of an account runs at once. Work must not ask for a share of the same pool again.
func withinShare(ctx context.Context, pool *gorm.DB, work func(context.Context) error) error {
	account, isCall := ctx.Value(callerKey{}).(int64)
	limits, isLimited := pool.Plugins[sharesName].(*shares)
	if !isCall || !isLimited {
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
		limits.afterRest(held, func() {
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
func (s *shares) afterRest(held time.Duration, giveBack func()) {
	if !s.rests || held <= longWrite {
		giveBack()
		return
	}
	time.AfterFunc(min(2*(held-longWrite), longestRest), giveBack)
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

func (s *shares) run(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.entrance.Lock()
	s.mu.Lock()
	s.running[&cancel] = struct{}{}
	s.mu.Unlock()
	s.entrance.Unlock()

	err := work(ctx)

	s.mu.Lock()
	delete(s.running, &cancel)
	s.mu.Unlock()
	if err != nil && errors.Is(context.Cause(ctx), ErrBehind) {
		return fmt.Errorf("the query was interrupted: %w", ErrBehind)
	}
	return err
}

// clearFor keeps new calls out of the pool while work runs. Those that are
// still in it after a time of grace fail with ErrBehind.
func (s *shares) clearFor(grace time.Duration, work func()) {
	s.entrance.Lock()
	defer s.entrance.Unlock()
	interruption := time.AfterFunc(grace, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for cancel := range s.running {
			(*cancel)(ErrBehind)
		}
	})
	defer interruption.Stop()
	work()
}
