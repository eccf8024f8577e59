package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// These tests hold the lane to the table in docs/guarantees.md, with default settings.

// shop returns a running world with one account and one webhook.
func shop(t *testing.T, format string, changes ...func(*models.Webhook)) *hook {
	rig.SQLiteOnly(t)
	t.Parallel()
	w := newWorld(t, 1)
	h := w.webhook(w.store.addAccount(), format, changes...)
	w.startNode()
	w.run(time.Second)
	return h
}

func ordered(w *models.Webhook) { w.Ordered = true }

// orders publishes orders of 300 bytes in one call, so that a batch has room for 100.
func (h *hook) orders(count int) []int64 {
	return h.publish(h.id.Account(), 300, slices.Repeat([]string{"order.updated"}, count)...)
}

// oneByOne publishes orders with a pause after each. The receiver rejects them with a status, unless that is 0.
func (h *hook) oneByOne(count, status int, pause time.Duration) (seqs []int64) {
	for range count {
		seq := h.orders(1)[0]
		h.rejects(status, seq)
		seqs = append(seqs, seq)
		h.run(pause)
	}
	return seqs
}

func (w *world) within(limit time.Duration, what string, done func() bool) time.Duration {
	w.t.Helper()
	start := w.now
	if !w.runUntil(limit, done) {
		w.fail("late", "%s did not happen within %v", what, limit)
	}
	return w.now - start
}

func (w *world) alerted(kind api.AlertKind) []models.Alert {
	return slices.DeleteFunc(slices.Clone(w.fake.alerts), func(a models.Alert) bool { return a.Kind != kind })
}

func without(seqs []int64, seq int64) []int64 {
	return slices.DeleteFunc(slices.Clone(seqs), func(other int64) bool { return other == seq })
}

// eachOf runs a test for each combination of a format and a status.
func eachOf(t *testing.T, formats []string, statuses []int, test func(t *testing.T, format string, status int)) {
	for _, format := range formats {
		for _, status := range statuses {
			t.Run(fmt.Sprint(format, "/", status), func(t *testing.T) { test(t, format, status) })
		}
	}
}

var (
	bothFormats = []string{wire.Billbee, wire.Standard}
	onlyBatches = []string{wire.Billbee}
	rejections  = []int{400, 403, 422, 500}
)

func TestGoodEventsFollowRejectedOnes(t *testing.T) {
	for _, c := range []struct {
		bad   int
		limit time.Duration
	}{{20, 30 * time.Second}, {1000, 20 * time.Minute}} {
		for name, publish := range map[string]func(h *hook, status int) []int64{
			"in one call": func(h *hook, status int) []int64 {
				all := h.orders(c.bad + 100)
				h.rejects(status, all[:c.bad]...)
				return all[c.bad:]
			},
			"in two calls": func(h *hook, status int) []int64 {
				h.rejects(status, h.orders(c.bad)...)
				h.run(time.Second)
				return h.orders(100)
			},
			"one by one": func(h *hook, status int) []int64 {
				h.oneByOne(c.bad, status, 30*time.Millisecond)
				return h.oneByOne(100, 0, 0)
			},
		} {
			t.Run(fmt.Sprint(c.bad, " ", name), func(t *testing.T) {
				eachOf(t, bothFormats, rejections, func(t *testing.T, format string, status int) {
					h := shop(t, format)
					t.Log(h.within(c.limit, "the arrival of the good events", h.has(publish(h, status)...)))
				})
			})
		}
	}
}

func TestADayOfRejectingEverything(t *testing.T) {
	const hours, anHour = 24, 200_000 / 24
	fill := func(h *hook) (seqs []int64) {
		for range hours * 10 {
			seqs = append(seqs, h.orders(anHour/10)...)
			h.run(6 * time.Minute)
		}
		return seqs
	}
	aDay := func(t *testing.T, format string, status int) {
		h := shop(t, format)
		h.mood = always(status)
		seqs := fill(h)
		meanwhile := len(h.log)
		h.mood = nil
		h.within(time.Minute, "a success", func() bool { return h.log[len(h.log)-1].status == http.StatusOK })
		drain := h.within(time.Hour, "the drain", func() bool { return h.unfinished() == 0 })
		h.requireAll()

		paused := h.webhook(h.store.addAccount(), format, func(w *models.Webhook) { w.Paused = true })
		paused.orders(len(seqs))
		paused.setPaused(false)
		pausedDrain := h.within(time.Hour, "the paused one's drain", func() bool { return h.unfinished() == 0 })
		t.Logf("%d requests meanwhile, and a drain in %v against %v", meanwhile, drain, pausedDrain)
		if meanwhile >= 25_000 || drain > 3*pausedDrain {
			t.Error("that is too much")
		}
		// Only the probe that ended the outage may be out of turn.
		if format == wire.Billbee && outOfTurn(h.accepted()) > 1 {
			t.Errorf("the drain turned back %d times", outOfTurn(h.accepted()))
		}
	}
	eachOf(t, bothFormats, []int{401}, aDay)
	eachOf(t, onlyBatches, []int{400}, aDay)
}

func outOfTurn(seqs []int64) (count int) {
	for i := 1; i < len(seqs); i++ {
		if seqs[i] < seqs[i-1] {
			count++
		}
	}
	return count
}

func TestRetriesOfOldBadEventsHoldNothingUp(t *testing.T) {
	for name, goodBetween := range map[string]int{"among good ones": 1, "in a row": 0} {
		t.Run(name, func(t *testing.T) {
			eachOf(t, bothFormats, rejections, func(t *testing.T, format string, status int) {
				h := shop(t, format)
				for range 5 {
					h.oneByOne(1, status, time.Second)
					h.oneByOne(goodBetween, 0, time.Second)
				}
				for range 3 {
					h.run(7 * time.Minute)
					good := h.orders(1)
					h.run(100 * time.Millisecond)
					h.within(0, "the good event's arrival", h.has(good...))
				}
				if h.fake.lanes[h.id].Outage {
					t.Error("there is an outage")
				}
			})
		})
	}
}

func TestOneInvalidEventInABatch(t *testing.T) {
	for _, place := range []int{0, 37, 99} {
		t.Run(fmt.Sprint(place), func(t *testing.T) {
			eachOf(t, onlyBatches, []int{400, 422}, func(t *testing.T, format string, status int) {
				h := shop(t, format)
				seqs := h.orders(100)
				h.rejects(status, seqs[place])
				h.within(5*time.Second, "the arrival of the 99", h.has(without(seqs, seqs[place])...))
				if h.log[1].id != h.log[0].id || h.log[2].id == h.log[0].id || len(h.log) > 22 {
					t.Errorf("it took %d requests, and the first id went out %v", len(h.log), h.log[:3])
				}
			})
		})
	}
}

func TestOneRejectedEventInABatch(t *testing.T) {
	for _, quiet := range []time.Duration{time.Second, 3 * time.Hour, 72 * time.Hour} {
		t.Run(quiet.String(), func(t *testing.T) {
			eachOf(t, onlyBatches, []int{403, 500}, func(t *testing.T, format string, status int) {
				h := shop(t, format)
				seqs := h.orders(100)
				h.rejects(status, seqs[70])
				h.run(quiet)
				if len(h.first) != 1 {
					t.Fatal("the batch was halved with nothing to show that the receiver works")
				}
				h.crash(time.Second)
				h.run(2 * time.Second)
				h.orders(1)
				h.within(2*time.Minute, "the arrival of the 99", h.has(without(seqs, seqs[70])...))
			})
		})
	}
}

func TestABatchThatFailsBesideASuccessIsHalvedToo(t *testing.T) {
	h := shop(t, wire.Billbee, func(w *models.Webhook) { w.MaxConcurrency = 4 })
	seqs := h.orders(400)
	h.rejects(500, seqs[170])
	h.within(2*time.Minute, "the arrival of the others", h.has(without(seqs, seqs[170])...))
}

func TestABatchThatMayHaveBeenProcessedIsSplitOnlyByHand(t *testing.T) {
	for name, first := range map[string]reply{"no answer": {status: hangs}, "502": {status: 502}, "504": {status: 504}, "a crash": {status: 422}} {
		t.Run(name, func(t *testing.T) {
			h := shop(t, wire.Billbee)
			h.mood = func(arrival) reply { return first }
			seqs := h.orders(100)
			h.rejects(422, seqs[3])
			for len(h.log) == 0 {
				h.run(time.Millisecond)
			}
			h.mood = nil
			if name == "a crash" {
				h.crash(time.Second)
			}
			h.oneByOne(50, 0, time.Hour)
			whole := h.deliveries(models.Failed)
			alerts := h.alerted(api.AlertDeliveryFailed)
			if len(whole) != 1 || len(whole[0].Seqs) != 100 || len(alerts) != 1 || !strings.Contains(alerts[0].Detail, "retry --split") {
				t.Fatalf("failed are %v, with the alerts %v", whole, alerts)
			}
			h.split(whole[0])
			h.within(5*time.Second, "the arrival of the 99", h.has(without(seqs, seqs[3])...))
		})
	}
}

func TestOnlyTheBatchInFlightIsInDoubtAfterACrash(t *testing.T) {
	h := shop(t, wire.Billbee)
	h.takes = time.Millisecond
	for i, seq := range h.orders(20_000) {
		if i%700 == 0 {
			h.rejects(422, seq)
		}
	}
	for range 10 {
		h.run(h.between(100*time.Millisecond, 200*time.Millisecond))
		inDoubt := func() int {
			return len(slices.DeleteFunc(h.deliveries(models.Pending), func(d models.Delivery) bool { return !d.Doubtful || !d.Splittable() || h.first[d.ID] != nil }))
		}
		h.crash(50 * time.Millisecond)
		h.run(10 * time.Millisecond)
		if count := inDoubt(); count > 1 {
			t.Fatalf("%d batches that were never sent are in doubt", count)
		}
		h.run(50 * time.Millisecond)
	}
}

func TestOneEventThatIsAlwaysThrottled(t *testing.T) {
	eachOf(t, bothFormats, []int{429, 503}, func(t *testing.T, format string, status int) {
		h := shop(t, format)
		seqs := h.orders(100)
		h.bad[seqs[0]] = reply{status: status, retryAfter: time.Second}
		others := slices.Concat(seqs[1:], h.orders(100))
		h.within(time.Minute, "the arrival of the others", h.has(others...))
		for range 50 * 6 {
			h.within(5*time.Second, "the arrival of a later one", h.has(h.orders(1)...))
			h.run(10 * time.Minute)
		}
		if failed := h.deliveries(models.Failed); len(failed) != 1 || failed[0].Step != 9 || !slices.Equal(failed[0].Seqs, seqs[:1]) {
			t.Errorf("failed are %+v", failed)
		}
	})
}

func TestALimitOnTheRateUsesUpNoSchedule(t *testing.T) {
	h := shop(t, wire.Standard)
	var second time.Duration
	var taken int
	h.mood = func(arrival) reply {
		if h.now.Truncate(time.Second) != second {
			second = h.now.Truncate(time.Second)
			taken = 0
		}
		taken++
		if taken > 5 {
			return reply{status: 429, retryAfter: time.Second}
		}
		return reply{}
	}
	h.within(3*time.Minute, "the arrival of all", h.has(h.orders(500)...))
}

func TestBatchesGrowBackAfterA413(t *testing.T) {
	h := shop(t, wire.Billbee)
	h.mood = always(413)
	h.orders(20_000)
	h.run(500 * time.Millisecond)
	h.mood = nil
	h.within(2*time.Minute, "the drain", func() bool { return h.unfinished() == 0 })
	if len(h.log) > 400 {
		t.Errorf("20,000 events took %d requests", len(h.log))
	}
}

func TestALasting413CostsFewRequests(t *testing.T) {
	h := shop(t, wire.Billbee)
	h.mood = func(a arrival) reply {
		if len(a.seqs) > 10 {
			return reply{status: 413}
		}
		return reply{}
	}
	seqs := h.orders(20_000)
	h.within(2*time.Minute, "the drain", h.has(seqs...))
	refusals := slices.DeleteFunc(slices.Clone(h.log), func(l logged) bool { return l.status != 413 })
	if len(refusals) > len(h.log)/20 || !slices.IsSorted(h.accepted()) {
		t.Errorf("%d of %d requests were too large, or the order was lost", len(refusals), len(h.log))
	}
}

func TestARepairIsProbedAtOnce(t *testing.T) {
	repairs := map[string]func(*hook){
		"a test":  (*hook).testSucceeds,
		"the URL": (*hook).changeURL,
		"a header": func(h *hook) {
			h.update(func(w *models.Webhook) { w.Headers = map[string]string{"Authorization": "new"} })
		},
	}
	troubles := map[string]struct {
		events  int
		down    time.Duration
		changes []func(*models.Webhook)
		// retryAfter, unless it is 0, has the receiver ask for time instead of rejecting.
		retryAfter time.Duration
	}{
		"a Retry-After":                   {events: 50, down: time.Minute, retryAfter: time.Hour},
		"a Retry-After to Ordered":        {events: 10, down: time.Minute, retryAfter: time.Hour, changes: []func(*models.Webhook){ordered}},
		"an outage":                       {events: 500, down: time.Hour + 20*time.Second},
		"an outage that all has outlived": {events: 6, down: 100 * time.Hour},
		"two failures":                    {events: 2, down: 3 * time.Hour},
		"Ordered":                         {events: 10, down: time.Hour + 20*time.Second, changes: []func(*models.Webhook){ordered}},
	}
	for repairName, repair := range repairs {
		for name, trouble := range troubles {
			t.Run(repairName+" after "+name, func(t *testing.T) {
				h := shop(t, wire.Standard, trouble.changes...)
				h.mood = always(401)
				if trouble.retryAfter != 0 {
					h.mood = func(arrival) reply { return reply{status: 503, retryAfter: trouble.retryAfter} }
				}
				seqs := h.orders(trouble.events)
				h.run(trouble.down)
				h.mood = nil
				repair(h)
				h.run(time.Second)
				h.within(0, "the arrival of all", h.has(seqs...))
			})
		}
	}
}

func TestARepairThatDidNotHelpCostsOneRequest(t *testing.T) {
	h := shop(t, wire.Standard)
	h.mood = func(arrival) reply { return reply{status: 429, retryAfter: time.Hour} }
	h.orders(50)
	h.run(time.Minute)
	before := len(h.log)
	h.testSucceeds()
	h.run(50 * time.Minute)
	if requests := len(h.log) - before; requests != 1 {
		t.Fatalf("a receiver that still asks for time got %d requests", requests)
	}
}

func TestOrderedHoldsItsHeadThroughAnyOutage(t *testing.T) {
	for _, down := range []time.Duration{2 * time.Hour, 100 * time.Hour} {
		t.Run(down.String(), func(t *testing.T) {
			eachOf(t, bothFormats, []int{refused, hangs, 403, 500, 503}, func(t *testing.T, format string, status int) {
				h := shop(t, format, ordered)
				h.mood = always(status)
				seqs := h.oneByOne(20, 0, down/20)
				if len(h.first) != 1 || len(h.alerted(api.AlertWebhookFailing)) != 1 || len(h.log) > int(down/(50*time.Second)) {
					t.Fatalf("%d deliveries went out in %d requests, with the alerts %v", len(h.first), len(h.log), h.fake.alerts)
				}
				h.mood = nil
				h.within(time.Minute, "the arrival of all", h.has(seqs...))
			})
		})
	}
}

func TestOrderedHalvesInPlaceAndGivesUpOnlyTheInvalidEvent(t *testing.T) {
	h := shop(t, wire.Billbee, ordered)
	// A long outage before it must not have used up the schedule.
	h.mood = always(503)
	seqs := h.orders(300)
	h.rejects(422, seqs[140])
	h.run(50 * time.Hour)
	h.mood = nil
	h.run(43 * time.Hour)
	if !slices.Equal(h.accepted(), seqs[:140]) {
		t.Fatalf("while the invalid event was pending, %v arrived", h.accepted())
	}
	h.run(6 * time.Hour)
	if !slices.Equal(h.accepted(), without(seqs, seqs[140])) || len(h.alerted(api.AlertDeliveryFailed)) != 1 {
		t.Errorf("%v arrived, with the alerts %v", h.accepted(), h.fake.alerts)
	}
}

// A node ignores a jump that lasts only a second. This is what holds if one gets through all the same.
func TestAJumpOfTheClockStallsNothing(t *testing.T) {
	for _, jump := range []time.Duration{time.Hour, -time.Hour} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(jump, " ", restarts), func(t *testing.T) {
				h := shop(t, wire.Standard, ordered)
				windowed := h.webhook(1, wire.Billbee, func(w *models.Webhook) { w.BatchWindowMs = 5000 })
				partner := h.origin(1, "partner")
				h.mood = always(500)
				partner.mood = func(arrival) reply { return reply{status: 429, retryAfter: 5 * time.Second} }
				h.stepClock(jump)
				seqs := h.orders(10)
				partner.send("/")
				h.run(time.Second)
				h.stepClock(0)
				h.mood = nil
				partner.mood = nil
				if restarts {
					h.crash(time.Second)
				}
				seqs = append(seqs, h.orders(10)...)
				partner.send("/")
				h.within(10*time.Second, "the arrival of all", func() bool { return h.has(seqs...)() && windowed.has(seqs...)() && len(partner.seen) == 2 })
			})
		}
	}
}

func TestRetryAfterHoldsOnlyItsOwnURL(t *testing.T) {
	partner := shop(t, wire.Standard).origin(1, "partner")
	partner.mood = func(a arrival) reply {
		if a.url == "/busy" {
			return reply{status: 429, retryAfter: 10 * time.Minute}
		}
		return reply{}
	}
	partner.send("/busy")
	partner.run(time.Second)
	for round := range 2 {
		for range 100 {
			partner.send("/busy")
			partner.send("/other")
		}
		partner.within(2*time.Second, "the arrival of the others", func() bool { return len(partner.seen) == 100*(round+1) })
		partner.crash(time.Second)
		partner.run(time.Minute)
	}
	if busy := slices.DeleteFunc(slices.Clone(partner.log), func(l logged) bool { return l.url != "/busy" }); len(busy) != 1 {
		t.Errorf("the busy URL got %d requests", len(busy))
	}
	partner.mood = nil
	partner.within(9*time.Minute, "the arrival of all", func() bool { return len(partner.seen) == 401 })
}

func TestEveryAccountHasAFloor(t *testing.T) {
	for _, neighbours := range []int{1, 6} {
		for _, size := range []int{1000, 120_000} {
			t.Run(fmt.Sprint(neighbours, " neighbours, ", size, " bytes"), func(t *testing.T) {
				h := shop(t, wire.Standard)
				h.takes = 1200 * time.Millisecond
				rate := func() (first time.Duration, count int) {
					start, before := h.now, len(h.log)
					h.publish(1, size, slices.Repeat([]string{"order.updated"}, 1000)...)
					h.run(20 * time.Second)
					count = len(h.log) - before
					h.skip(0)
					h.run(5 * time.Second)
					return h.log[before].at - start, count
				}
				_, alone := rate()
				for range neighbours {
					account := h.store.addAccount()
					for range 1000 / neighbours {
						h.webhook(account, wire.Standard).takes = 5 * time.Second
					}
					h.publish(account, 1000, slices.Repeat([]string{"order.updated"}, 100)...)
					h.run(100 * time.Millisecond)
				}
				first, crowded := rate()
				if first > time.Second || crowded < alone*9/10 {
					t.Errorf("the first request came after %v, and there were %d against %d alone", first, crowded, alone)
				}
			})
		}
	}
}

func TestHangingWebhooksLeaveRoomForAPromptOneOfTheirAccount(t *testing.T) {
	h := shop(t, wire.Standard)
	var others []*hook
	for range 300 {
		others = append(others, h.webhook(1, wire.Standard))
	}
	h.oneByOne(3, 0, 3*time.Second)
	for _, other := range others {
		other.mood = always(hangs)
	}
	// Alone, they take 100 rounds of 20 ms and a commit.
	h.within(3*time.Second, "the arrival of all", h.has(h.orders(1600)...))
}
