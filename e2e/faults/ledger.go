package faults

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// event is an event or, with no name, a direct send.
type event struct {
	// key is the idempotency key. The data repeats it, so a receiver can tell it too.
	key        string
	name, data string
}

// publication is what a publisher knows about an event.
type publication struct {
	event
	account string
	// acknowledged is zero until a call has answered 202.
	began, acknowledged time.Time
	// ids has the id from each such answer.
	ids []string
	// erased lets a delivery go out without it.
	erased bool
}

// subscription is what a subscriber knows about its webhook.
type subscription struct {
	account string
	// filter has at most one *. The empty one stands for the target of direct sends.
	filter  string
	ordered bool
	// The call that registered it began at asked and ended at registered.
	asked, registered time.Time
	// ended is set once it is owed nothing more, as after a DELETE.
	ended bool
}

// matches shares no code with the gateway's filters, so that they cannot be wrong together.
func (s subscription) matches(p publication) bool {
	if s.account != p.account {
		return false
	}
	prefix, suffix, wild := strings.Cut(s.filter, "*")
	if !wild || p.name == "" {
		return s.filter == p.name
	}
	return strings.HasPrefix(p.name, prefix) && strings.HasSuffix(p.name, suffix)
}

// arrival is one request to a receiver.
type arrival struct {
	id     string
	events []event
	at     time.Time
	// processed is whether the receiver acted on it, whatever became of its answer.
	processed bool
	// refusal has the status of an answer that was an error, once that is given. It is 0 for any other, and for none.
	refusal *atomic.Int64
}

// records are all that the checker knows. None of it comes from the gateway's database.
type records struct {
	// publications are by key; the others are by the receiver's name.
	publications  map[string]publication
	subscriptions map[string]subscription
	arrivals      map[string][]arrival
}

func newRecords() records {
	return records{map[string]publication{}, map[string]subscription{}, map[string][]arrival{}}
}

// ledger collects the records of a run from many goroutines.
type ledger struct {
	mu      sync.Mutex
	records records
}

func (l *ledger) snapshot() records {
	l.mu.Lock()
	defer l.mu.Unlock()
	return records{maps.Clone(l.records.publications), maps.Clone(l.records.subscriptions), maps.Clone(l.records.arrivals)}
}

func (l *ledger) subscription(receiver string, change func(*subscription)) {
	amend(&l.mu, l.records.subscriptions, receiver, change)
}

func (l *ledger) publication(key string, change func(*publication)) {
	amend(&l.mu, l.records.publications, key, change)
}

func (l *ledger) arrive(receiver string, a arrival) {
	amend(&l.mu, l.records.arrivals, receiver, func(all *[]arrival) {
		a.at = time.Now()
		*all = append(*all, a)
	})
}

func (l *ledger) arrivals(receiver string) []arrival {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.records.arrivals[receiver])
}

func (l *ledger) acknowledge(key, id string) {
	l.publication(key, func(p *publication) {
		if p.acknowledged.IsZero() {
			p.acknowledged = time.Now()
		}
		p.ids = append(p.ids, id)
	})
}

// rewind forgets the answers and arrivals since a time, as restoring a backup of that time does.
func (l *ledger) rewind(to time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, p := range l.records.publications {
		if p.acknowledged.After(to) {
			p.acknowledged, p.ids = time.Time{}, nil
			l.records.publications[key] = p
		}
	}
	for receiver, all := range l.records.arrivals {
		l.records.arrivals[receiver] = slices.DeleteFunc(slices.Clone(all), func(a arrival) bool { return a.at.After(to) })
	}
}

func amend[T any](mu *sync.Mutex, in map[string]T, key string, change func(*T)) {
	mu.Lock()
	defer mu.Unlock()
	value := in[key]
	change(&value)
	in[key] = value
}
