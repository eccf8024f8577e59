package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/models"
)

// share is one account's part of a publish call.
type share struct {
	models.Addition
	accountName string
	// foundByName is set if the caller may publish for any account, and an event or the call's header named this one.
	foundByName bool
	// places has the index in the call of each of the events.
	places []int
}

// accountRef is what a publish call needs of an account.
type accountRef struct {
	id   int64
	name string
}

// split sorts the events of a publish call into shares.
type split struct {
	// own is the caller's account, or the one that it acts for.
	own    accountRef
	acting bool
	scopes auth.Scopes
	// named has the accounts that the events name and the caller may publish for, by their folded names.
	named map[string]models.Account
	// shares are in the order of their first events.
	shares []*share
	// byID has the shares after the first, so that a call for one account needs no map.
	byID map[int64]*share
}

func (g *Gateway) newSplit(ctx context.Context, p auth.Principal, events []api.NewEvent) (split, error) {
	s := split{own: accountRef{p.AccountID, p.Account}, acting: p.Acting, scopes: p.Scopes}
	var names []string
	for _, event := range events {
		if event.Account != "" && checkLine(event.Account) == nil {
			names = append(names, models.FoldName(event.Account))
		}
	}
	if len(names) == 0 || !p.Scopes.Allow(auth.PublishAny) {
		return s, nil
	}
	s.byID = make(map[int64]*share, len(names))
	var err error
	s.named, err = g.accounts.find(ctx, names)
	return s, err
}

// add puts the event at a place in the call into the share of the account that it names.
func (s *split) add(place int, name string, event models.NewEvent) error {
	account, err := s.accountFor(name)
	if err != nil {
		return err
	}
	target := s.shareOf(account)
	if s.scopes.Allow(auth.PublishAny) && (name != "" || s.acting) {
		target.foundByName = true
	}
	target.Events = append(target.Events, event)
	target.places = append(target.places, place)
	return nil
}

func (s *split) shareOf(account accountRef) *share {
	if len(s.shares) > 0 && s.shares[0].Account == account.id {
		return s.shares[0]
	}
	if known := s.byID[account.id]; known != nil {
		return known
	}
	added := &share{Addition: models.Addition{Account: account.id}, accountName: account.name}
	if len(s.shares) > 0 {
		s.byID[account.id] = added
	}
	s.shares = append(s.shares, added)
	return added
}

func (s *split) accountFor(name string) (accountRef, error) {
	own := s.own
	if name == "" {
		if !s.scopes.Allow(auth.Publish) {
			return own, invalid("Account: it is required with the scope publish-any, unless the call has the header %s", api.HeaderAccount)
		}
		return own, nil
	}
	folded := models.FoldName(name)
	if account, found := s.named[folded]; found {
		return accountRef{account.ID, account.Name}, nil
	}
	switch {
	case s.scopes.Allow(auth.PublishAny):
		return own, unknownAccount(name)
	case folded == models.FoldName(own.name):
		return own, nil
	default:
		return own, Refuse(Forbidden, "Account: publishing for another account needs the scope publish-any")
	}
}

func unknownAccount(name string) *Error {
	return Refuse(Invalid, "Account: there is no account %.80q", name)
}

// explain says why the share was not stored, or may not have been.
func (s *share) explain(call Publication) RefusedEvent {
	err := s.Err
	if conflict, ok := errors.AsType[models.KeyConflictError](err); ok {
		place := s.places[conflict.Index]
		key := cmp.Or(call.Events[place].IdempotencyKey, call.IdempotencyKey)
		return RefusedEvent{Index: place, Error: Explain(keyConflict(key))}
	}
	first := s.places[0]
	refusal := *Explain(err)
	if errors.Is(err, models.ErrNotFound) {
		refusal = *Refuse(NotFound, "the account %.80q was deleted meanwhile", s.accountName)
		if call.Events[first].Account != "" {
			refusal = *unknownAccount(s.accountName)
		}
	}
	refusal.Field = api.FieldAccount
	return RefusedEvent{Index: first, Error: &refusal}
}

// RefusedEvent is the refusal of one event in a publish call. If its Field is
// api.FieldAccount, it stands for all of that account's events in the call.
type RefusedEvent struct {
	Index int
	*Error
}

type refusedEvents []RefusedEvent

// add does nothing if err is nil.
func (r *refusedEvents) add(index int, err error) {
	if err != nil {
		*r = append(*r, RefusedEvent{Index: index, Error: Explain(err)})
	}
}

// refusal returns the error for the whole call, which is that of the first event, or nil if none was refused.
func (r refusedEvents) refusal(call Publication) error {
	if len(r) == 0 {
		return nil
	}
	slices.SortFunc(r, func(a, b RefusedEvent) int { return a.Index - b.Index })
	first := r[0]
	whole := *first.Error
	whole.Events = r
	// A failure of the database is not about one event.
	if call.IsArray && first.Kind != Unavailable && first.Kind != Internal && first.Kind != NotFound {
		whole.Message = fmt.Sprintf("[%d]: %s", first.Index, first.Message)
		if first.Field != "" && strings.HasPrefix(first.Message, first.Field) {
			whole.Message = fmt.Sprintf("[%d].%s", first.Index, first.Message)
		}
	}
	for _, event := range r {
		whole.RetryAfter = max(whole.RetryAfter, event.RetryAfter)
		whole.Cause = cmp.Or(whole.Cause, event.Cause)
	}
	return &whole
}

// RequireToRead is Require for a call that only reads. A key with only publish-any is refused even where no scope is needed.
func RequireToRead(p auth.Principal, needed auth.Scopes) error {
	if needed == 0 && p.Scopes == auth.PublishAny {
		return Refuse(Forbidden, "a key or token with only the scope publish-any can read nothing")
	}
	if p.Scopes.AllowReading(needed) {
		return nil
	}
	if needed == auth.WholeAccount {
		return Refuse(Forbidden, "this call needs a key or token with the scope read, or with both webhooks and publish")
	}
	return Require(p, needed)
}
