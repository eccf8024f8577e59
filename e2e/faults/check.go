package faults

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

// rule is one way to break the promise.
type rule string

const (
	lost      rule = "lost"      // An acknowledged event did not reach a matching webhook.
	doubled   rule = "doubled"   // A receiver that drops repeated ids could see an event twice.
	changed   rule = "changed"   // A repeat differs from the first send of its id.
	stray     rule = "stray"     // A receiver got what nobody published for it.
	reordered rule = "reordered" // An event overtook one that was acknowledged before it was published.
	forked    rule = "forked"    // One idempotency key was answered with two ids.
)

type violation struct {
	rule   rule
	detail string
}

func (v violation) String() string { return string(v.rule) + ": " + v.detail }

// check returns every way in which the records break the promise.
func (r records) check() []violation {
	var found []violation
	keys := slices.Sorted(maps.Keys(r.publications))
	for _, key := range keys {
		if ids := slices.Compact(slices.Clone(r.publications[key].ids)); len(ids) > 1 {
			found = append(found, violation{forked, fmt.Sprintf("the key %s was answered with the ids %v", key, ids)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.subscriptions)) {
		a := audit{
			subscription: r.subscriptions[name], name: name, publications: r.publications,
			firstSends: map[string][]event{}, carriers: map[string]string{}, processed: map[string]bool{},
			sends: map[string][]arrival{}, halved: map[string]bool{},
		}
		for _, request := range r.arrivals[name] {
			a.receive(request)
		}
		a.requireAll(keys)
		found = append(found, a.found...)
	}
	return found
}

// repeats counts the requests whose id their receiver had seen before.
func (r records) repeats() (count int) {
	for _, all := range r.arrivals {
		ids := map[string]bool{}
		for _, a := range all {
			ids[a.id] = true
		}
		count += len(all) - len(ids)
	}
	return count
}

// audit follows the requests to one receiver.
type audit struct {
	subscription
	name         string
	publications map[string]publication

	// firstSends and processed are by delivery id; carriers has each event's delivery id by key.
	firstSends map[string][]event
	processed  map[string]bool
	carriers   map[string]string
	// sends has each delivery's requests so far, and halved those whose events have come under new ids.
	sends  map[string][]arrival
	halved map[string]bool
	// newest is the processed event whose publishing began last.
	newest publication
	found  []violation
}

func (a *audit) report(broken rule, format string, args ...any) {
	a.found = append(a.found, violation{broken, a.name + ": " + fmt.Sprintf(format, args...)})
}

func (a *audit) receive(request arrival) {
	events := slices.DeleteFunc(slices.Clone(request.events), func(e event) bool { return a.publications[e.key].erased })
	if first, repeat := a.firstSends[request.id]; !repeat {
		a.firstSends[request.id] = events
		for _, e := range events {
			a.admit(request.id, e, events)
		}
	} else if !slices.Equal(first, events) {
		a.report(changed, "delivery %s carried %v, and at %s %v", request.id, first, request.at.Format(time.StampMilli), events)
	}
	a.sends[request.id] = append(a.sends[request.id], request)
	if request.processed && !a.processed[request.id] {
		if a.halved[request.id] {
			a.report(doubled, "delivery %s was processed after it had been halved", request.id)
		}
		a.processed[request.id] = true
		a.follow(events)
	}
}

// admit does not ask whether the request was processed: the sender cannot know that either.
func (a *audit) admit(id string, e event, batch []event) {
	switch p := a.publications[e.key]; {
	case p.event != e:
		a.report(stray, "delivery %s carried %v, but %v was published", id, e, p.event)
	case !a.matches(p):
		a.report(stray, "delivery %s carried %s, a %q of %s", id, e.key, e.name, p.account)
	case !p.acknowledged.IsZero() && p.acknowledged.Before(a.asked):
		a.report(stray, "delivery %s carried %s, which is older than the webhook", id, e.key)
	}
	switch other, seen := a.carriers[e.key]; {
	case !seen:
	case other != id && a.mayBeHalved(other) && isPartOf(batch, a.firstSends[other]):
		a.halved[other] = true
	default:
		a.report(doubled, "%s came in the deliveries %s and %s", e.key, other, id)
	}
	if !a.processed[a.carriers[e.key]] {
		a.carriers[e.key] = id
	}
}

// mayBeHalved reports whether the receiver has shown that it did not record a batch: it has
// rejected it twice or as too large, and has never left the sender in doubt about it.
func (a *audit) mayBeHalved(id string) bool {
	rejections := 0
	for _, send := range a.sends[id] {
		if send.processed || send.refusal == nil {
			return false
		}
		switch status := send.refusal.Load(); {
		case status == 0, status == http.StatusBadGateway, status == http.StatusGatewayTimeout:
			return false
		case status == http.StatusRequestEntityTooLarge:
			rejections += 2
		case status <= http.StatusInternalServerError && status != http.StatusTooManyRequests:
			rejections++
		}
	}
	return rejections >= 2 && len(a.sends[id][0].events) > 1
}

func isPartOf(part, whole []event) bool {
	return !slices.ContainsFunc(part, func(e event) bool { return !slices.Contains(whole, e) })
}

// follow checks the order within a batch and, for an Ordered webhook, between batches.
func (a *audit) follow(events []event) {
	if !a.ordered {
		a.newest = publication{}
	}
	for _, e := range events {
		p := a.publications[e.key]
		if !p.acknowledged.IsZero() && p.acknowledged.Before(a.newest.began) {
			a.report(reordered, "%s came after %s", p.key, a.newest.key)
		}
		if p.began.After(a.newest.began) {
			a.newest = p
		}
	}
}

func (a *audit) requireAll(keys []string) {
	for _, key := range keys {
		p := a.publications[key]
		owed := !p.acknowledged.IsZero() && !p.erased && !a.ended && a.matches(p) && p.began.After(a.registered)
		if owed && !a.processed[a.carriers[key]] {
			a.report(lost, "%s, acknowledged at %s as %s", key, p.acknowledged.Format(time.StampMilli), p.ids[0])
		}
	}
}
