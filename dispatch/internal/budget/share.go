package budget

import "container/list"

// Need is a request that a lane wants to start.
type Need struct {
	Bytes int
	// Only is set if the lane has no other request in flight.
	Only bool
	// Prompt is set if the receiver has just shown that it answers this many requests quickly.
	Prompt bool
	// Silent is set if the receiver's last request took long and got no answer. The new request may then not use floorPool.
	Silent bool
}

// mayUse reports whether the request may draw on a pool.
func (n Need) mayUse(p pool) bool {
	return [poolCount]bool{firstPool: n.Only, promptPool: n.Prompt, commonPool: true, floorPool: !n.Silent}[p]
}

// queuesFor returns the pool in whose queue the request waits: the one in which room is likely to come soonest.
func (n Need) queuesFor() pool {
	switch {
	case n.Prompt:
		return promptPool
	case n.Only:
		return firstPool
	default:
		return commonPool
	}
}

// Share is one lane's access to the budget. Only that lane may call its methods.
type Share struct {
	budget  *Budget
	account *Account
	wake    func()

	// These are guarded by the budget's lock. While the share waits, place is its entry in the queue and wanted
	// is what it waits for. reserved holds the granted memory from the end of the wait until the lane takes it.
	place            *list.Element
	wanted, reserved Grant

	// refused is set from a Take that failed until the next Take or StopWaiting.
	refused bool
	records int
}

// Share returns a share for a lane of an account. wake is called, from any
// goroutine, when room has been set aside for a Take that failed. It must not block.
func (b *Budget) Share(account *Account, wake func()) *Share {
	return &Share{budget: b, account: account, wake: wake}
}

// Take returns the memory for a request. If there is none, the lane keeps its
// place in a queue until it calls Take with success, or StopWaiting.
func (s *Share) Take(need Need) (Grant, bool) {
	s.budget.mu.Lock()
	grant, woken := s.take(need)
	s.budget.mu.Unlock()
	wakeAll(woken)
	s.refused = grant == Grant{}
	return grant, !s.refused
}

func (s *Share) take(need Need) (Grant, []*Share) {
	b := s.budget
	if reserved := s.reserved; reserved.bytes >= need.Bytes {
		s.reserved = Grant{}
		return reserved, nil
	}
	for p := range poolCount {
		if need.mayUse(p) && b.admits(s.account, p, need.Bytes) {
			grant := Grant{p, need.Bytes}
			b.charge(s.account, grant)
			return grant, s.leaveQueue()
		}
	}
	wanted := Grant{need.queuesFor(), need.Bytes}
	if s.place != nil && s.wanted == wanted {
		return Grant{}, nil
	}
	woken := s.leaveQueue()
	b.enqueue(s, wanted)
	// Leaving the other queue may have made room.
	return Grant{}, append(woken, b.serve(wanted.pool)...)
}

// leaveQueue gives up the share's place and what was set aside for it.
func (s *Share) leaveQueue() (woken []*Share) {
	if s.place != nil {
		s.budget.dequeue(s)
		return s.budget.serve(s.wanted.pool)
	}
	reserved := s.reserved
	if reserved == (Grant{}) {
		return nil
	}
	s.reserved = Grant{}
	return s.budget.refund(s.account, reserved)
}

// StopWaiting says that the lane no longer needs what its last Take was refused.
func (s *Share) StopWaiting() {
	if !s.refused {
		return
	}
	s.refused = false
	s.budget.mu.Lock()
	woken := s.leaveQueue()
	s.budget.mu.Unlock()
	wakeAll(woken)
}

// Give returns the memory of a request that has ended.
func (s *Share) Give(grant Grant) {
	s.budget.mu.Lock()
	woken := s.budget.refund(s.account, grant)
	s.budget.mu.Unlock()
	wakeAll(woken)
}

// Keep sets the charge for the lane's records. The held bytes are always charged. Of the wanted bytes beyond them, it charges as many as
// the account's fair share allows, and returns that number. It never waits: a lane that gets none goes on with one delivery at a time.
func (s *Share) Keep(held, wanted int) int {
	if wanted == 0 && held == s.records {
		return 0
	}
	b, a := s.budget, s.account
	b.mu.Lock()
	defer b.mu.Unlock()
	free := b.freeRecords + s.records - held
	ofAccount := a.records - s.records + held
	// This solves fairShare for the largest amount that it allows.
	more := min(wanted, max((greed*free-ofAccount)/(greed+1), 0))
	s.records = held + more
	b.freeRecords = free - more
	a.records = ofAccount + more
	return more
}

func wakeAll(shares []*Share) {
	for _, s := range shares {
		s.wake()
	}
}
