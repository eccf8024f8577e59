// Package budget bounds the memory that a node's lanes hold, and shares it fairly.
//
// A lane is charged before it takes anything: for each request in flight, and for
// the records of the deliveries in its hands. No pool is ever overdrawn by a request.
package budget

import (
	"container/list"
	"sync"
)

// pool is a part of the budget that is kept for one kind of need.
type pool int

const (
	// firstPool is for a lane's only request, so that busy lanes cannot keep another from starting.
	firstPool pool = iota
	// promptPool is for receivers that have been answering quickly, which hanging ones cannot crowd out.
	promptPool
	// commonPool is for any request.
	commonPool
	// floorPool is for accounts that hold little, whatever the others do.
	floorPool
	poolCount
)

// Limits are the sizes of the pools, in bytes.
type Limits struct {
	First, Prompt, Common, Floor int
	// AccountFloor limits who may use the Floor pool: with the new request, the account must have at most this many bytes in flight.
	AccountFloor int
	// Records is the memory for what lanes remember of their deliveries, which does not include the events' data.
	Records int
}

// Default returns the limits of a node. AccountFloor fits 16 requests of 120 KB, or two of the largest.
func Default() Limits {
	return Limits{First: 24 << 20, Prompt: 20 << 20, Common: 28 << 20, Floor: 12 << 20, AccountFloor: 3 << 20, Records: 16 << 20}
}

// greed is how many times as much of a pool an account may hold as it leaves free.
// One account alone gets three quarters, and each further one still finds room.
const greed = 3

// fairShare reports whether an account that holds some bytes of a pool may take more of what is free.
func fairShare(held, more, free int) bool { return held+more <= greed*(free-more) }

// Budget is one node's memory for deliveries. It may be used concurrently.
type Budget struct {
	limits Limits

	mu   sync.Mutex
	free [poolCount]int
	// waiting has the accounts that wait for each pool, in the order of their turns.
	waiting     [poolCount]list.List
	freeRecords int
}

// New returns a Budget of which nothing is taken.
func New(limits Limits) *Budget {
	return &Budget{
		limits:      limits,
		free:        [poolCount]int{firstPool: limits.First, promptPool: limits.Prompt, commonPool: limits.Common, floorPool: limits.Floor},
		freeRecords: limits.Records,
	}
}

// Used returns how many bytes are charged for requests, and for records.
func (b *Budget) Used() (requests, records int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests = b.limits.First + b.limits.Prompt + b.limits.Common + b.limits.Floor
	for _, free := range b.free {
		requests -= free
	}
	return requests, b.limits.Records - b.freeRecords
}

// Account is what all lanes of one account hold. The zero value holds nothing.
type Account struct {
	held    [poolCount]int
	records int
	// waiting has, for each pool, the account's shares that wait for it.
	// turn is the account's entry in that pool's queue of accounts, or nil.
	waiting [poolCount]list.List
	turn    [poolCount]*list.Element
}

func (a *Account) inFlightBytes() (total int) {
	for _, held := range a.held {
		total += held
	}
	return total
}

// Grant is the memory for one request. It goes back with Share.Give.
type Grant struct {
	pool  pool
	bytes int
}

func (b *Budget) charge(a *Account, g Grant) {
	b.free[g.pool] -= g.bytes
	a.held[g.pool] += g.bytes
}

// refund returns a grant to its pool, and gives the room to waiting shares. The caller must wake those after it releases the lock.
func (b *Budget) refund(a *Account, g Grant) (woken []*Share) {
	b.free[g.pool] += g.bytes
	a.held[g.pool] -= g.bytes
	return b.serve(g.pool)
}

// admits reports whether a request may have room in a pool without passing anyone whose turn it is.
func (b *Budget) admits(a *Account, p pool, bytes int) bool {
	if p == floorPool {
		return bytes <= b.free[p] && a.inFlightBytes()+bytes <= b.limits.AccountFloor
	}
	return a.turn[p] == nil && fairShare(a.held[p], bytes, b.free[p]) && !b.savingUp(p)
}

// savingUp reports whether an account that holds nothing of a pool is waiting for it, which means that its
// request is too large for what is free. Smaller requests must not pass it, or it would wait for ever.
func (b *Budget) savingUp(p pool) bool {
	for turn := b.waiting[p].Front(); turn != nil; turn = turn.Next() {
		a := accountOf(turn)
		if a.held[p] == 0 {
			return true
		}
	}
	return false
}

// serve grants room to the waiting accounts in turn, and to each account's lanes in the order in which they asked.
func (b *Budget) serve(p pool) (woken []*Share) {
	for turn := b.waiting[p].Front(); turn != nil; {
		a := accountOf(turn)
		s := shareOf(a.waiting[p].Front())
		if !fairShare(a.held[p], s.wanted.bytes, b.free[p]) {
			if a.held[p] == 0 {
				break
			}
			turn = turn.Next()
			continue
		}
		next := turn.Next()
		s.reserved = s.wanted
		b.charge(a, s.reserved)
		b.dequeue(s)
		woken = append(woken, s)
		if a.turn[p] != nil {
			b.waiting[p].MoveToBack(turn)
			if next == nil {
				next = turn
			}
		}
		turn = next
	}
	return woken
}

func (b *Budget) enqueue(s *Share, wanted Grant) {
	a, p := s.account, wanted.pool
	s.wanted = wanted
	s.place = a.waiting[p].PushBack(s)
	if a.turn[p] == nil {
		a.turn[p] = b.waiting[p].PushBack(a)
	}
}

func (b *Budget) dequeue(s *Share) {
	a, p := s.account, s.wanted.pool
	a.waiting[p].Remove(s.place)
	s.place = nil
	if a.waiting[p].Len() == 0 {
		b.waiting[p].Remove(a.turn[p])
		a.turn[p] = nil
	}
}

func accountOf(turn *list.Element) *Account { return turn.Value.(*Account) }

func shareOf(place *list.Element) *Share { return place.Value.(*Share) }
