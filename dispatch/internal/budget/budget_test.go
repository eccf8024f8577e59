package budget_test

import (
	"math/rand/v2"
	"testing"

	"github.com/waggle/waggle/dispatch/internal/budget"
)

// taker is a lane that wants so many requests, and knows whether it has been woken.
type taker struct {
	share  *budget.Share
	need   budget.Need
	left   int
	grants []budget.Grant
	// asleep is set from a refusal until the budget wakes it, or one of its own requests ends.
	asleep bool
}

func TestNoPoolIsOverdrawnAndNobodyWaitsForEver(t *testing.T) {
	limits := budget.Limits{First: 4000, Prompt: 4000, Common: 4000, Floor: 2000, AccountFloor: 500}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := budget.New(limits)
		accounts := make([]budget.Account, 1+random.IntN(8))
		takers := make([]*taker, 40)
		for i := range takers {
			k := &taker{left: 1 + random.IntN(10)}
			k.need = budget.Need{Bytes: 1 + random.IntN(1<<random.IntN(12)), Prompt: random.IntN(2) == 0, Silent: random.IntN(4) == 0}
			k.share = b.Share(&accounts[random.IntN(len(accounts))], func() { k.asleep = false })
			takers[i] = k
		}
		for busy := true; busy; {
			busy = false
			for _, i := range random.Perm(len(takers)) {
				busy = takers[i].act(random) || busy
			}
			if used, _ := b.Used(); used > 14000 {
				t.Fatalf("seed %d: %d bytes are in use", seed, used)
			}
		}
		for _, k := range takers {
			if k.left > 0 {
				t.Fatalf("seed %d: a lane that needs %+v waits although nothing is in flight", seed, k.need)
			}
		}
		if used, _ := b.Used(); used != 0 {
			t.Fatalf("seed %d: %d bytes never came back", seed, used)
		}
	}
}

// act starts or ends a request, and reports whether the lane still has something to do by itself.
func (k *taker) act(random *rand.Rand) bool {
	switch {
	case len(k.grants) > 0 && random.IntN(3) == 0:
		k.share.Give(k.grants[0])
		k.grants = k.grants[1:]
		k.asleep = false
	case k.left > 0 && !k.asleep:
		k.need.Only = len(k.grants) == 0
		k.asleep = true
		if grant, granted := k.share.Take(k.need); granted {
			k.grants = append(k.grants, grant)
			k.left--
			k.asleep = false
		}
	default:
		return len(k.grants) > 0
	}
	return true
}

func TestALargeRequestIsNotPassedForEver(t *testing.T) {
	b := budget.New(budget.Limits{Common: 1000})
	small := b.Share(&budget.Account{}, func() {})
	var grants []budget.Grant
	for grant, ok := small.Take(budget.Need{Bytes: 10}); ok; grant, ok = small.Take(budget.Need{Bytes: 10}) {
		grants = append(grants, grant)
	}
	if len(grants) != 75 {
		t.Fatalf("one account got %d%% of the pool", len(grants))
	}
	small.StopWaiting()

	woken := false
	large := b.Share(&budget.Account{}, func() { woken = true })
	if _, ok := large.Take(budget.Need{Bytes: 600}); ok {
		t.Fatal("the pool is overdrawn")
	}
	for i := 0; !woken; i++ {
		small.Give(grants[i])
		if _, ok := small.Take(budget.Need{Bytes: 10}); ok && !woken {
			t.Fatal("a small request has passed the large one")
		}
	}
}

func TestRecordsAreSharedFairly(t *testing.T) {
	b := budget.New(budget.Limits{Records: 1600})
	first, second := b.Share(&budget.Account{}, nil), b.Share(&budget.Account{}, nil)
	if got := []int{first.Keep(0, 5000), second.Keep(0, 5000)}; got[0] != 1200 || got[1] != 300 {
		t.Errorf("two accounts got %v of 1600 bytes", got)
	}
	first.Keep(0, 0)
	second.Keep(100, 0)
	if _, records := b.Used(); records != 100 {
		t.Errorf("%d bytes are charged, want 100", records)
	}
}
