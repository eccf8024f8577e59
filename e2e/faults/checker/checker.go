// Package checker judges a run by what its publishers and receivers saw. It
// shares no code with the gateway, so that the two cannot be wrong together.
package checker

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

// Rule is one way to break the promise.
type Rule string

// The rules.
const (
	Lost      Rule = "lost"      // An acknowledged event did not reach a matching webhook.
	Doubled   Rule = "doubled"   // A receiver that drops repeated ids could see an event twice.
	Changed   Rule = "changed"   // A repeat differs from the first send of its id.
	Stray     Rule = "stray"     // A receiver got what nobody published for it.
	Reordered Rule = "reordered" // An event overtook one that was acknowledged before it was published.
	Forked    Rule = "forked"    // One idempotency key was answered with two ids.
)

// Violation is one breach of a rule.
type Violation struct {
	Rule   Rule
	Detail string
	// Key is that of the event, for one that is lost.
	Key string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Detail }

// Check returns every way in which the records break the promise.
func (r Records) Check() []Violation {
	var found []Violation
	keys := slices.Sorted(maps.Keys(r.Publications))
	for _, key := range keys {
		if ids := slices.Compact(slices.Clone(r.Publications[key].IDs)); len(ids) > 1 {
			found = append(found, Violation{Rule: Forked, Detail: fmt.Sprintf("the key %s was answered with the ids %v", key, ids)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Subscriptions)) {
		a := audit{
			Subscription: r.Subscriptions[name], name: name, publications: r.Publications,
			firstSends: map[string][]Event{}, carriers: map[string]string{}, processed: map[string]bool{},
			sends: map[string][]Arrival{}, halved: map[string]bool{},
		}
		for _, request := range r.Arrivals[name] {
			a.receive(request)
		}
		a.requireAll(keys)
		found = append(found, a.found...)
	}
	return found
}

// Repeats counts the requests whose id their receiver had seen before.
func (r Records) Repeats() (count int) {
	for _, all := range r.Arrivals {
		ids := map[string]bool{}
		for _, a := range all {
			ids[a.ID] = true
		}
		count += len(all) - len(ids)
	}
	return count
}

// audit follows the requests to one receiver.
type audit struct {
	Subscription
	name         string
	publications map[string]Publication

	// firstSends and processed are by delivery id; carriers has each event's delivery id by key.
	firstSends map[string][]Event
	processed  map[string]bool
	carriers   map[string]string
	// sends has each delivery's requests so far, and halved those whose events have come under new ids.
	sends  map[string][]Arrival
	halved map[string]bool
	// newest is the processed event whose publishing began last.
	newest Publication
	found  []Violation
}

func (a *audit) report(broken Rule, format string, args ...any) {
	a.found = append(a.found, Violation{Rule: broken, Detail: a.name + ": " + fmt.Sprintf(format, args...)})
}

func (a *audit) receive(request Arrival) {
	events := slices.DeleteFunc(slices.Clone(request.Events), func(e Event) bool { return a.publications[e.Key].Erased })
	if first, repeat := a.firstSends[request.ID]; !repeat {
		a.firstSends[request.ID] = events
		for _, e := range events {
			a.admit(request.ID, e, events)
		}
	} else if !slices.Equal(first, events) {
		a.report(Changed, "delivery %s carried %v, and at %s %v", request.ID, first, request.At.Format(time.StampMilli), events)
	}
	a.sends[request.ID] = append(a.sends[request.ID], request)
	if request.Processed && !a.processed[request.ID] {
		if a.halved[request.ID] {
			a.report(Doubled, "delivery %s was processed after it had been halved", request.ID)
		}
		a.processed[request.ID] = true
		a.follow(events)
	}
}

// admit checks an event in a delivery's first request. It ignores whether
// the request was processed, since the sender cannot know that either.
func (a *audit) admit(id string, e Event, batch []Event) {
	switch p := a.publications[e.Key]; {
	case p.Event != e:
		a.report(Stray, "delivery %s carried %v, but %v was published", id, e, p.Event)
	case !a.matches(p):
		a.report(Stray, "delivery %s carried %s, a %q of %s", id, e.Key, e.Name, p.Account)
	case !p.Acknowledged.IsZero() && p.Acknowledged.Before(a.Asked):
		a.report(Stray, "delivery %s carried %s, which is older than the webhook", id, e.Key)
	}
	switch other, seen := a.carriers[e.Key]; {
	case !seen:
	case other != id && a.mayBeHalved(other) && isPartOf(batch, a.firstSends[other]):
		a.halved[other] = true
	default:
		a.report(Doubled, "%s came in the deliveries %s and %s", e.Key, other, id)
	}
	if !a.processed[a.carriers[e.Key]] {
		a.carriers[e.Key] = id
	}
}

// mayBeHalved reports whether the receiver has shown that it did not record a batch: it has
// rejected it twice or as too large, and has never left the sender in doubt about it.
func (a *audit) mayBeHalved(id string) bool {
	rejections := 0
	for _, send := range a.sends[id] {
		if send.Processed {
			return false
		}
		switch status := send.Refusal; {
		case status == 0, status == http.StatusBadGateway, status == http.StatusGatewayTimeout:
			return false
		case status == http.StatusRequestEntityTooLarge:
			rejections += 2
		case status <= http.StatusInternalServerError && status != http.StatusTooManyRequests:
			rejections++
		}
	}
	return rejections >= 2 && len(a.sends[id][0].Events) > 1
}

func isPartOf(part, whole []Event) bool {
	return !slices.ContainsFunc(part, func(e Event) bool { return !slices.Contains(whole, e) })
}

// follow checks the order within a batch and, for an Ordered webhook, between batches.
func (a *audit) follow(events []Event) {
	if !a.Ordered {
		a.newest = Publication{}
	}
	for _, e := range events {
		p := a.publications[e.Key]
		if !p.Acknowledged.IsZero() && p.Acknowledged.Before(a.newest.Began) {
			a.report(Reordered, "%s came after %s", p.Key, a.newest.Key)
		}
		if p.Began.After(a.newest.Began) {
			a.newest = p
		}
	}
}

func (a *audit) requireAll(keys []string) {
	for _, key := range keys {
		p := a.publications[key]
		owed := !p.Acknowledged.IsZero() && !p.Erased && !a.Ended && a.matches(p) && p.Began.After(a.Registered)
		if owed && !a.processed[a.carriers[key]] {
			a.report(Lost, "%s, acknowledged at %s as %s", key, p.Acknowledged.Format(time.StampMilli), p.IDs[0])
			a.found[len(a.found)-1].Key = key
		}
	}
}
