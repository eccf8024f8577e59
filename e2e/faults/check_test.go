package faults

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func second(n int64) time.Time { return time.Unix(n, 0) }

// soundRecords has three events published one after the other. The shop refuses
// the first two once and then gets them twice; the CRM wants only the third.
func soundRecords() (r records, a, b, c event) {
	a, b, c = event{"a", "order.created", "1"}, event{"b", "order.updated", "2"}, event{"c", "customer.created", "3"}
	r = newRecords()
	for i, e := range []event{a, b, c} {
		at := int64(10 + 2*i)
		r.publications[e.key] = publication{event: e, account: "one", began: second(at), acknowledged: second(at + 1), ids: []string{e.key, e.key}}
	}
	r.subscriptions["shop"] = subscription{account: "one", filter: "*", ordered: true, asked: second(1), registered: second(2)}
	r.subscriptions["crm"] = subscription{account: "one", filter: "customer.*", asked: second(1), registered: second(2)}
	r.arrivals["shop"] = []arrival{{id: "1", events: []event{a, b}}, took("1", a, b), took("1", a, b), took("2", c)}
	r.arrivals["crm"] = []arrival{took("3", c)}
	return r, a, b, c
}

func took(id string, events ...event) arrival {
	return arrival{id: id, events: events, processed: true}
}

func turnedDown(status int64, id string, events ...event) arrival {
	a := arrival{id: id, events: events, refusal: new(atomic.Int64)}
	a.refusal.Store(status)
	return a
}

func TestCheckerFindsWhatWasDoctored(t *testing.T) {
	t.Parallel()
	_, a, b, c := soundRecords()
	gets := func(receiver string, all ...arrival) func(*ledger) {
		return func(l *ledger) { l.records.arrivals[receiver] = all }
	}
	published := func(key string, change func(*publication)) func(*ledger) {
		return func(l *ledger) { l.publication(key, change) }
	}
	subscribed := func(receiver string, change func(*subscription)) func(*ledger) {
		return func(l *ledger) { l.subscription(receiver, change) }
	}
	type edits = []func(*ledger)
	unordered := subscribed("shop", func(s *subscription) { s.ordered = false })
	halvedAfter := func(statuses ...int64) edits {
		var all []arrival
		for _, status := range statuses {
			all = append(all, turnedDown(status, "1", a, b))
		}
		return edits{gets("shop", append(all, took("2", a), took("3", b), took("4", c))...)}
	}
	rejected := turnedDown(422, "1", a, b)
	both := []rule{doubled, doubled}

	for name, test := range map[string]struct {
		edits edits
		want  []rule
	}{
		"nothing":                   {},
		"an event never arrives":    {edits{gets("shop", took("1", a, b))}, []rule{lost}},
		"one of two webhooks lacks": {edits{gets("crm")}, []rule{lost}},
		"only refused requests":     {edits{gets("crm", arrival{id: "3", events: []event{c}})}, []rule{lost}},
		"a repeat with a new id":    {edits{gets("crm", took("3", c), took("4", c))}, []rule{doubled}},
		"a new id after a refusal":  {edits{gets("crm", arrival{id: "3", events: []event{c}}, took("4", c))}, []rule{doubled}},
		"twice in one batch":        {edits{gets("crm", took("3", c, c))}, []rule{doubled}},
		"a repeat grows":            {edits{gets("shop", took("1", a, b), took("1", a, b, c))}, []rule{changed, lost}},
		"a repeat shrinks":          {edits{gets("shop", took("1", a, b, c), took("1", a))}, []rule{changed}},
		"a repeat is shuffled":      {edits{gets("shop", took("1", a, b, c), took("1", b, a, c))}, []rule{changed}},
		"altered data":              {edits{gets("crm", took("3", event{"c", c.name, "3.0"}))}, []rule{stray}},
		"an event from nowhere":     {edits{gets("crm", took("3", c), took("4", event{"x", c.name, "9"}))}, []rule{stray}},
		"past the filter":           {edits{gets("crm", took("3", a, c))}, []rule{stray}},
		"another account's event":   {edits{subscribed("crm", func(s *subscription) { s.account = "two" })}, []rule{stray}},
		"older than the webhook":    {edits{subscribed("crm", func(s *subscription) { s.asked = second(99) })}, []rule{stray}},
		"batches swapped":           {edits{gets("shop", took("2", b, c), took("1", a))}, []rule{reordered}},
		"swapped within a batch":    {edits{unordered, gets("shop", took("1", b, a, c))}, []rule{reordered}},
		"two ids for one key":       {edits{func(l *ledger) { l.acknowledge("a", "other") }}, []rule{forked}},

		"halved after one rejection":   {halvedAfter(422), both},
		"halved after throttling":      {halvedAfter(429, 503), both},
		"halved despite a silence":     {halvedAfter(0, 422, 422), both},
		"halved despite a 502":         {halvedAfter(500, 502, 500), both},
		"a half takes in more":         {edits{gets("shop", rejected, rejected, took("2", a), took("3", b, c))}, []rule{doubled}},
		"the whole follows its halves": {edits{unordered, gets("shop", rejected, rejected, took("2", a), took("3", b), took("1", a, b), took("4", c))}, []rule{doubled}},
		"a half is lost":               {edits{gets("shop", rejected, rejected, took("2", a), took("4", c))}, []rule{lost}},

		"allowed: halved after two rejections": {edits: halvedAfter(500, 503, 403)},
		"allowed: halved as too large":         {edits: halvedAfter(413)},
		"allowed: swapped without Ordered":     {edits: edits{unordered, gets("shop", took("2", b, c), took("1", a))}},
		"allowed: concurrent calls swap": {edits: edits{
			published("b", func(p *publication) { p.began = second(10) }), gets("shop", took("1", b, a, c)),
		}},
		"allowed: unacknowledged, got by one": {edits: edits{
			published("c", func(p *publication) { p.acknowledged, p.ids = time.Time{}, nil }), gets("crm"),
		}},
		"allowed: a repeat lacks what is erased": {edits: edits{
			published("a", func(p *publication) { p.erased = true }), gets("shop", took("1", a, b, c), took("1", b, c)),
		}},
		"allowed: deleted":          {edits: edits{subscribed("crm", func(s *subscription) { s.ended = true }), gets("crm")}},
		"allowed: registered later": {edits: edits{subscribed("crm", func(s *subscription) { s.registered = second(99) }), gets("crm")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := &ledger{}
			l.records, _, _, _ = soundRecords()
			for _, edit := range test.edits {
				edit(l)
			}
			found := l.snapshot().check()
			if !slices.EqualFunc(found, test.want, func(v violation, want rule) bool { return v.rule == want }) {
				t.Errorf("found %v, want %v", found, test.want)
			}
		})
	}
}

func TestRepeatsAreCounted(t *testing.T) {
	t.Parallel()
	if r, _, _, _ := soundRecords(); r.repeats() != 2 {
		t.Errorf("counted %d repeats, want 2", r.repeats())
	}
}
