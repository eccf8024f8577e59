package faults

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/waggle/waggle/e2e/faults/checker"
)

// ledger collects the records of a run from many goroutines.
type ledger struct {
	mu      sync.Mutex
	records checker.Records
}

func (l *ledger) snapshot() checker.Records {
	l.mu.Lock()
	defer l.mu.Unlock()
	return checker.Records{
		Publications:  maps.Clone(l.records.Publications),
		Subscriptions: maps.Clone(l.records.Subscriptions),
		Arrivals:      maps.Clone(l.records.Arrivals),
	}
}

func (l *ledger) subscription(receiver string, change func(*checker.Subscription)) {
	amend(&l.mu, l.records.Subscriptions, receiver, change)
}

func (l *ledger) publication(key string, change func(*checker.Publication)) {
	amend(&l.mu, l.records.Publications, key, change)
}

// arrive notes a request, and returns a function that notes the status with which it is refused.
func (l *ledger) arrive(receiver string, a checker.Arrival) (refuse func(status int)) {
	amend(&l.mu, l.records.Arrivals, receiver, func(all *[]checker.Arrival) {
		a.At = time.Now()
		*all = append(*all, a)
	})
	return func(status int) {
		amend(&l.mu, l.records.Arrivals, receiver, func(all *[]checker.Arrival) {
			i := slices.IndexFunc(*all, func(other checker.Arrival) bool { return other.ID == a.ID && other.At.Equal(a.At) })
			if i >= 0 {
				// The list is copied before it is changed, since snapshots share it.
				*all = slices.Clone(*all)
				(*all)[i].Refusal = status
			}
		})
	}
}

func (l *ledger) arrivals(receiver string) []checker.Arrival {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.records.Arrivals[receiver])
}

func (l *ledger) acknowledge(key, id string) {
	l.publication(key, func(p *checker.Publication) {
		if p.Acknowledged.IsZero() {
			p.Acknowledged = time.Now()
		}
		p.IDs = append(p.IDs, id)
	})
}

// rewind forgets the answers and arrivals since a time, as restoring a backup of that time does.
func (l *ledger) rewind(to time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, p := range l.records.Publications {
		if p.Acknowledged.After(to) {
			p.Acknowledged, p.IDs = time.Time{}, nil
			l.records.Publications[key] = p
		}
	}
	for receiver, all := range l.records.Arrivals {
		l.records.Arrivals[receiver] = slices.DeleteFunc(slices.Clone(all), func(a checker.Arrival) bool { return a.At.After(to) })
	}
}

func amend[T any](mu *sync.Mutex, in map[string]T, key string, change func(*T)) {
	mu.Lock()
	defer mu.Unlock()
	value := in[key]
	change(&value)
	in[key] = value
}
