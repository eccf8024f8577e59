package checker

import (
	"slices"
	"strings"
	"time"
)

// Event is an event or, with no name, a direct send.
type Event struct {
	// Key is the idempotency key. The data repeats it, so a receiver can tell it too.
	Key        string
	Name, Data string
}

// Publication is what a publisher knows about an event.
type Publication struct {
	Event
	Account string
	// Acknowledged is zero until a call has answered 202.
	Began, Acknowledged time.Time
	// IDs has the id from each such answer.
	IDs []string
	// Erased lets a delivery go out without it.
	Erased bool
}

// Subscription is what a subscriber knows about its webhook.
type Subscription struct {
	Account string
	// Filter has at most one *. The empty one stands for the target of direct sends.
	Filter  string
	Ordered bool
	// The call that registered it began at Asked and ended at Registered.
	Asked, Registered time.Time
	// Ended is set once it is owed nothing more, as after a DELETE.
	Ended bool
}

// matches shares no code with the gateway's filters, so that they cannot be wrong together.
func (s Subscription) matches(p Publication) bool {
	if s.Account != p.Account {
		return false
	}
	prefix, suffix, wild := strings.Cut(s.Filter, "*")
	if !wild || p.Name == "" {
		return s.Filter == p.Name
	}
	return strings.HasPrefix(p.Name, prefix) && strings.HasSuffix(p.Name, suffix)
}

// Arrival is one request to a receiver.
type Arrival struct {
	ID     string
	Events []Event
	At     time.Time
	// Processed is whether the receiver acted on it, whatever became of its answer.
	Processed bool
	// Refusal has the status of an answer that was an error. It is 0 for any other, and for none.
	Refusal int
}

// Carries reports whether the request has the event with a key.
func (a Arrival) Carries(key string) bool {
	return slices.ContainsFunc(a.Events, func(e Event) bool { return e.Key == key })
}

// Records are all that the checker knows. None of it comes from the gateway's database.
type Records struct {
	// Publications are by key; the others are by the receiver's name.
	Publications  map[string]Publication
	Subscriptions map[string]Subscription
	Arrivals      map[string][]Arrival
}

// NewRecords returns empty records.
func NewRecords() Records {
	return Records{map[string]Publication{}, map[string]Subscription{}, map[string][]Arrival{}}
}
