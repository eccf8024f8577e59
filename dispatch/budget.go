package dispatch

import "sync"

// pace is how a receiver has been answering. Each pace has a pool of its own, so
// that slow and dead receivers cannot take what prompt ones need.
type pace int

const (
	prompt pace = iota
	slow
	silent
	paces
)

const (
	poolBytes = 64 << 20
	// requestBytes is what a request in flight costs beyond its body: a connection and a goroutine.
	requestBytes = 24 << 10
	// smallBytes is the cost up to which a lane always gets its first delivery.
	smallBytes = 192 << 10
)

// budget bounds the memory of the deliveries that a node's lanes hold, and with it their number.
type budget struct {
	mu   sync.Mutex
	used [paces]int
}

// share is one lane's part of the budget.
type share struct {
	account *account
	pace    pace
	bytes   int
}

// take reports whether the lane may hold so many bytes more. No account takes
// more of a pool than it leaves free, which shares it fairly without a queue.
func (b *budget) take(s *share, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	fits := b.fits(s, bytes)
	if fits {
		b.charge(s, bytes)
	}
	return fits
}

// hasRoom reports whether take would succeed.
func (b *budget) hasRoom(s *share, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.fits(s, bytes)
}

func (b *budget) fits(s *share, bytes int) bool {
	free := poolBytes - b.used[s.pace]
	first := s.bytes == 0 && bytes <= max(smallBytes, free)
	return first || s.account.used[s.pace]+bytes <= free
}

func (b *budget) give(s *share, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charge(s, -bytes)
}

// move puts all that a lane holds into another pool, even if that overdraws it.
func (b *budget) move(s *share, to pace) {
	if s.pace == to {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	bytes := s.bytes
	b.charge(s, -bytes)
	s.pace = to
	b.charge(s, bytes)
}

func (b *budget) charge(s *share, bytes int) {
	s.bytes += bytes
	s.account.used[s.pace] += bytes
	b.used[s.pace] += bytes
}
