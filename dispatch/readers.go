package dispatch

import "sync"

// maxReaders is how many of the lanes' reads run at once. It is well above the number
// of connections, since many reads may just be waiting for the same page of one log.
const maxReaders = 32

// readers runs the lanes' reads from the database. A waiting read has no goroutine: after a start, ten thousand lanes would otherwise each
// hold one with a large stack. Accounts take turns, so one with many lanes delays no other.
type readers struct {
	mu      sync.Mutex
	running int
	waiting map[int64][]func()
	// turns lists the accounts that have waiting reads, each once, in the order in which they are served.
	turns []int64
}

// run calls read on another goroutine, when it is the account's turn.
func (r *readers) run(account int64, read func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running < maxReaders {
		r.running++
		go r.work(read)
		return
	}
	if r.waiting == nil {
		r.waiting = map[int64][]func(){}
	}
	if len(r.waiting[account]) == 0 {
		r.turns = append(r.turns, account)
	}
	r.waiting[account] = append(r.waiting[account], read)
}

func (r *readers) work(read func()) {
	for ; read != nil; read = r.next() {
		read()
	}
}

// next returns the waiting read whose turn it is. If there is none it returns nil, and the calling goroutine must end.
func (r *readers) next() func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.turns) == 0 {
		r.running--
		return nil
	}
	account := r.turns[0]
	r.turns = r.turns[1:]
	reads := r.waiting[account]
	if len(reads) == 1 {
		delete(r.waiting, account)
	} else {
		r.waiting[account] = reads[1:]
		r.turns = append(r.turns, account)
	}
	return reads[0]
}
