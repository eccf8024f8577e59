package fresh

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"testing"
)

func TestThoseWhoAskDuringAReadShareTheNext(t *testing.T) {
	const latecomers = 20
	var lookup Lookup[int, int]
	var callers sync.WaitGroup
	var sizes []int
	var ask func(int)
	squaresOfOdd := func(keys []int) map[int]int {
		sizes = append(sizes, len(keys))
		if len(sizes) == 1 {
			for key := range latecomers {
				callers.Go(func() { ask(key) })
			}
			for lookup.waiting() < latecomers {
				runtime.Gosched()
			}
		}
		squares := map[int]int{}
		for _, key := range keys {
			if key%2 == 1 {
				squares[key] = key * key
			}
		}
		return squares
	}
	ask = func(key int) {
		square, found, err := lookup.Get(key, func(keys []int) (map[int]int, error) { return squaresOfOdd(keys), nil })
		if err != nil || found != (key%2 == 1) || found && square != key*key {
			t.Errorf("the key %d gave %d, %v and %v", key, square, found, err)
		}
	}
	ask(3)
	callers.Wait()
	if !slices.Equal(sizes, []int{1, latecomers}) {
		t.Errorf("the reads had %v keys", sizes)
	}
}

func TestAFailedReadIsNotRemembered(t *testing.T) {
	var lookup Lookup[int, int]
	for _, want := range []error{io.EOF, nil} {
		if _, _, err := lookup.Get(1, func([]int) (map[int]int, error) { return nil, want }); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func (l *Lookup[K, V]) waiting() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == nil {
		return 0
	}
	return len(l.next.keys)
}
