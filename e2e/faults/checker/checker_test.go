package checker

import (
	"slices"
	"testing"
	"time"
)

func second(n int64) time.Time { return time.Unix(n, 0) }

// soundRecords has three events published one after the other. The shop refuses
// the first two once and then gets them twice; the CRM wants only the third.
func soundRecords() (r Records, a, b, c Event) {
	a, b, c = Event{"a", "order.created", "1"}, Event{"b", "order.updated", "2"}, Event{"c", "customer.created", "3"}
	r = NewRecords()
	for i, e := range []Event{a, b, c} {
		at := int64(10 + 2*i)
		r.Publications[e.Key] = Publication{Event: e, Account: "one", Began: second(at), Acknowledged: second(at + 1), IDs: []string{e.Key, e.Key}}
	}
	r.Subscriptions["shop"] = Subscription{Account: "one", Filter: "*", Ordered: true, Asked: second(1), Registered: second(2)}
	r.Subscriptions["crm"] = Subscription{Account: "one", Filter: "customer.*", Asked: second(1), Registered: second(2)}
	r.Arrivals["shop"] = []Arrival{{ID: "1", Events: []Event{a, b}}, took("1", a, b), took("1", a, b), took("2", c)}
	r.Arrivals["crm"] = []Arrival{took("3", c)}
	return r, a, b, c
}

func took(id string, events ...Event) Arrival {
	return Arrival{ID: id, Events: events, Processed: true}
}

func turnedDown(status int, id string, events ...Event) Arrival {
	return Arrival{ID: id, Events: events, Refusal: status}
}

func TestCheckerFindsWhatWasDoctored(t *testing.T) {
	t.Parallel()
	_, a, b, c := soundRecords()
	gets := func(receiver string, all ...Arrival) func(Records) {
		return func(r Records) { r.Arrivals[receiver] = all }
	}
	published := func(key string, change func(*Publication)) func(Records) {
		return func(r Records) {
			p := r.Publications[key]
			change(&p)
			r.Publications[key] = p
		}
	}
	subscribed := func(receiver string, change func(*Subscription)) func(Records) {
		return func(r Records) {
			s := r.Subscriptions[receiver]
			change(&s)
			r.Subscriptions[receiver] = s
		}
	}
	type edits = []func(Records)
	unordered := subscribed("shop", func(s *Subscription) { s.Ordered = false })
	halvedAfter := func(statuses ...int) edits {
		var all []Arrival
		for _, status := range statuses {
			all = append(all, turnedDown(status, "1", a, b))
		}
		return edits{gets("shop", append(all, took("2", a), took("3", b), took("4", c))...)}
	}
	rejected := turnedDown(422, "1", a, b)
	both := []Rule{Doubled, Doubled}

	for name, test := range map[string]struct {
		edits edits
		want  []Rule
	}{
		"nothing":                   {},
		"an event never arrives":    {edits{gets("shop", took("1", a, b))}, []Rule{Lost}},
		"one of two webhooks lacks": {edits{gets("crm")}, []Rule{Lost}},
		"only refused requests":     {edits{gets("crm", Arrival{ID: "3", Events: []Event{c}})}, []Rule{Lost}},
		"a repeat with a new id":    {edits{gets("crm", took("3", c), took("4", c))}, []Rule{Doubled}},
		"a new id after a refusal":  {edits{gets("crm", Arrival{ID: "3", Events: []Event{c}}, took("4", c))}, []Rule{Doubled}},
		"twice in one batch":        {edits{gets("crm", took("3", c, c))}, []Rule{Doubled}},
		"a repeat grows":            {edits{gets("shop", took("1", a, b), took("1", a, b, c))}, []Rule{Changed, Lost}},
		"a repeat shrinks":          {edits{gets("shop", took("1", a, b, c), took("1", a))}, []Rule{Changed}},
		"a repeat is shuffled":      {edits{gets("shop", took("1", a, b, c), took("1", b, a, c))}, []Rule{Changed}},
		"altered data":              {edits{gets("crm", took("3", Event{"c", c.Name, "3.0"}))}, []Rule{Stray}},
		"an event from nowhere":     {edits{gets("crm", took("3", c), took("4", Event{"x", c.Name, "9"}))}, []Rule{Stray}},
		"past the filter":           {edits{gets("crm", took("3", a, c))}, []Rule{Stray}},
		"another account's event":   {edits{subscribed("crm", func(s *Subscription) { s.Account = "two" })}, []Rule{Stray}},
		"older than the webhook":    {edits{subscribed("crm", func(s *Subscription) { s.Asked = second(99) })}, []Rule{Stray}},
		"batches swapped":           {edits{gets("shop", took("2", b, c), took("1", a))}, []Rule{Reordered}},
		"swapped within a batch":    {edits{unordered, gets("shop", took("1", b, a, c))}, []Rule{Reordered}},
		"two ids for one key":       {edits{published("a", func(p *Publication) { p.IDs = append(p.IDs, "other") })}, []Rule{Forked}},

		"halved after one rejection":   {halvedAfter(422), both},
		"halved after throttling":      {halvedAfter(429, 503), both},
		"halved despite a silence":     {halvedAfter(0, 422, 422), both},
		"halved despite a 502":         {halvedAfter(500, 502, 500), both},
		"a half takes in more":         {edits{gets("shop", rejected, rejected, took("2", a), took("3", b, c))}, []Rule{Doubled}},
		"the whole follows its halves": {edits{unordered, gets("shop", rejected, rejected, took("2", a), took("3", b), took("1", a, b), took("4", c))}, []Rule{Doubled}},
		"a half is lost":               {edits{gets("shop", rejected, rejected, took("2", a), took("4", c))}, []Rule{Lost}},

		"allowed: halved after two rejections": {edits: halvedAfter(500, 503, 403)},
		"allowed: halved as too large":         {edits: halvedAfter(413)},
		"allowed: swapped without Ordered":     {edits: edits{unordered, gets("shop", took("2", b, c), took("1", a))}},
		"allowed: concurrent calls swap": {edits: edits{
			published("b", func(p *Publication) { p.Began = second(10) }), gets("shop", took("1", b, a, c)),
		}},
		"allowed: unacknowledged, got by one": {edits: edits{
			published("c", func(p *Publication) { p.Acknowledged, p.IDs = time.Time{}, nil }), gets("crm"),
		}},
		"allowed: a repeat lacks what is erased": {edits: edits{
			published("a", func(p *Publication) { p.Erased = true }), gets("shop", took("1", a, b, c), took("1", b, c)),
		}},
		"allowed: deleted":          {edits: edits{subscribed("crm", func(s *Subscription) { s.Ended = true }), gets("crm")}},
		"allowed: registered later": {edits: edits{subscribed("crm", func(s *Subscription) { s.Registered = second(99) }), gets("crm")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _, _, _ := soundRecords()
			for _, edit := range test.edits {
				edit(r)
			}
			found := r.Check()
			if !slices.EqualFunc(found, test.want, func(v Violation, want Rule) bool { return v.Rule == want }) {
				t.Errorf("found %v, want %v", found, test.want)
			}
		})
	}
}

func TestRepeatsAreCounted(t *testing.T) {
	t.Parallel()
	if r, _, _, _ := soundRecords(); r.Repeats() != 2 {
		t.Errorf("counted %d repeats, want 2", r.Repeats())
	}
}
