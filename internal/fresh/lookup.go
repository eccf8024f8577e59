package fresh

import "sync"

// Lookup lets callers share one read for their different keys. One read runs at a time, and the next takes all keys that were asked for
// meanwhile. So every answer is read after it was asked for. The zero Lookup is ready, and may be used concurrently.
type Lookup[K comparable, V any] struct {
	reading sync.Mutex

	mu   sync.Mutex
	next *round[K, V]
}

// round is one read, with the keys that it is for.
type round[K comparable, V any] struct {
	keys   []K
	once   sync.Once
	values map[K]V
	err    error
}

// Get returns the value of a key, if read finds one. Any caller's read may be used for the others, so it should not use a context that ends
// when that caller leaves.
func (l *Lookup[K, V]) Get(key K, read func([]K) (map[K]V, error)) (value V, found bool, err error) {
	r := l.join(key)
	r.once.Do(func() {
		l.reading.Lock()
		defer l.reading.Unlock()
		l.closeRound()
		r.values, r.err = read(r.keys)
	})
	value, found = r.values[key]
	return value, found, r.err
}

func (l *Lookup[K, V]) join(key K) *round[K, V] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == nil {
		l.next = &round[K, V]{}
	}
	l.next.keys = append(l.next.keys, key)
	return l.next
}

func (l *Lookup[K, V]) closeRound() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next = nil
}
