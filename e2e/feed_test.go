package e2e_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// feed returns the order numbers of one page of the feed, and the query for the next.
func (c *caller) feed(query string) (got []int, next string) {
	c.t.Helper()
	return feedNumbers(c.get("/feed?" + query).is(200))
}

func feedNumbers(a answer) (got []int, next string) {
	a.t.Helper()
	return numbers(rig.Request{Body: []byte(a.body)}), "After=" + string(read[api.Page[api.Event]](a).Next)
}

// waitOnFeed starts a call that waits for a minute, and returns a function that waits for its answer.
func (c *caller) waitOnFeed(query string) func() answer {
	var a answer
	var err error
	var call sync.WaitGroup
	call.Go(func() { a, err = c.try(http.MethodGet, api.Prefix+"/feed?Wait=60&"+query, nil) })
	return func() answer {
		c.t.Helper()
		call.Wait()
		rig.Check(c.t, err)
		return a
	}
}

func TestFeedPagesOldestFirst(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.publish(1)
	got, start := shop.feed("")
	equal(t, "a feed without a position", got, []int{})
	published := shop.publish(2, 3, 4, 5)
	shop.emit("article.created", `{"N":6,"Price":1.50}`)
	shop.delete("/events/" + published[2]).is(200)

	got, next := shop.feed("Limit=2&" + start)
	equal(t, "the first page", got, []int{2, 3})
	got, next = shop.feed(next)
	equal(t, "the second page, without the erased event", got, []int{5, 6})
	got, end := shop.feed("Wait=0.05&" + next)
	equal(t, "the end", got, []int{})
	equal(t, "the position at the end", end, next)

	shop.get("/feed?filters=Article.*,customer.created&"+start).is(200, `"Data":{"N":6,"Price":1.50}`)
	got, next = shop.feed("Filters=customer.*&" + start)
	equal(t, "a filter that takes nothing", got, []int{})
	equal(t, "its position", next, end)
	got, _ = shop.feed("Since=2020-01-01")
	equal(t, "since long ago", got, []int{1, 2, 3, 5, 6})

	shop.get("/feed?After=7").is(400, "After")
	steady.shop(t).get("/feed?"+start).is(400, "After")
	shop.get("/feed?"+start[:len(start)-3]+"fff").is(400, "beyond")
	shop.get("/feed?Filters=order.craeted").is(400, "order.created")
	shop.get("/feed?Limit=501").is(400, "Limit")
	for _, wait := range []string{"61", "-1", "NaN", "soon"} {
		shop.get("/feed?Wait="+wait).is(400, "Wait")
	}
}

func TestFeedEndsAPageOfLargeEventsEarlyAndMissesNone(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	shop.post("/events", orders(strings.Repeat("x", 600<<10), 1, 2, 3)).is(202)
	got, next := shop.feed("Since=2020-01-01")
	equal(t, "the first page", got, []int{1, 2})
	got, _ = shop.feed(next)
	equal(t, "the second page", got, []int{3})
}

func TestFeedObeysTheGrantAndTheFirstKey(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	_, start := shop.feed("")
	before := shop.emit("order.created", `{"N":1,"Shop":7}`).IDs[0]
	publishedAt := fetch[api.EventDetail](shop, "/events/"+before).CreatedAt
	time.Sleep(time.Until(publishedAt.Add(5 * time.Millisecond)))
	shop.put("/holders/partner", `{"Filters":["order.*"],"Where":{"Shop":7},"Omit":["Street"]}`).is(200)
	partner, _ := shop.newKey("partner", "webhooks")
	reader, _ := shop.newKey("auditor", "read")
	shop.emit("order.created", `{"N":2,"Shop":8}`)
	shop.emit("article.created", `{"N":3,"Shop":7}`)
	shop.emit("order.created", `{"N":4,"Shop":7,"Street":"`+private+`"}`)

	for _, query := range []string{start, "Since=2020-01-01"} {
		page := partner.get("/feed?"+query).is(200, `"Data":{"N":4,"Shop":7}`)
		got, _ := feedNumbers(page)
		equal(t, "the partner's feed", got, []int{4})
		got, _ = reader.feed(query)
		equal(t, "the feed of a key with the scope read", got, []int{1, 2, 3, 4})
	}
}

func TestWaitingCallsAllSeeTheNextEvent(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	_, start := shop.feed("")
	var waiting []func() answer
	for range 100 {
		waiting = append(waiting, shop.waitOnFeed("Filters=order.*&"+start))
	}
	// The account's other calls go on meanwhile, and an event of another name ends no wait.
	shop.emit("article.created", `{"N":1}`)
	shop.get("/events").is(200)
	shop.publish(2)
	for _, answered := range waiting {
		got, _ := feedNumbers(answered().is(200))
		equal(t, "what a waiting call got", got, []int{2})
	}
}

func TestAnyNodeServesTheFeed(t *testing.T) {
	t.Parallel()
	first := rig.StartWith(t, rig.Config{Database: rig.MySQL(t)})
	here := adminOf(t, first.Process)
	there := stranger(t, first.Peer().Process).as(first.Admin)
	_, start := here.feed("")
	answered := there.waitOnFeed(start)
	here.publish(1)
	got, next := feedNumbers(answered().is(200))
	equal(t, "what the other node's call got", got, []int{1})
	for n := 2; n < 10; n++ {
		here.publish(n)
		got, next = there.feed(next)
		equal(t, "what the other node has at once", got, []int{n})
	}
}

func TestWaitingCallEndsWithItsKeyAndWithItsNode(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	node, admin := own(t)
	shop := admin.newAccount("webhooks", "publish")
	partner, key := shop.newKey("partner", "webhooks")
	_, start := partner.feed("")
	revoked, stopped := partner.waitOnFeed(start), shop.waitOnFeed(start)
	// This call outlasts the start of the two, and the first look that they take at their credentials.
	shop.feed("Wait=3.2&" + start)

	admin.delete(key).is(200)
	revoked().is(401)
	node.Stop()
	_, next := feedNumbers(stopped().is(200))
	equal(t, "the position after a stop", next, start)
}

func TestFeedAnswersGoneWhereRetentionHasLeftAHole(t *testing.T) {
	t.Parallel()
	node, shop := own(t, "--retention", "1s")
	shop.hook(paused, `"Filters":["article.*"]`)
	_, start := shop.feed("")
	kept := shop.emit("article.created", `{"N":1}`).IDs[0]
	_, afterKept := shop.feed("")
	removed := shop.publish(2)[0]
	_, afterRemoved := shop.feed("")
	shop.awaitGone("/events/" + removed)
	shop.get("/events/" + kept).is(200)
	shop.emit("article.created", `{"N":3}`)

	for range 2 {
		shop.get("/feed?"+start).is(410, "retention")
		shop.get("/feed?" + afterKept).is(410)
		refusal := shop.get("/feed?Since=2020-01-01").is(410)
		whole := regexp.MustCompile(`Since=(\S+)`).FindStringSubmatch(refusal.body)[1]
		for _, query := range []string{afterRemoved, "Since=" + url.QueryEscape(whole)} {
			got, _ := shop.feed(query)
			equal(t, "what comes after the hole", got, []int{3})
		}
		node.Restart()
	}
}

func TestFeedRefusesToStartInTheFuture(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	const withoutZone = "2006-01-02T15:04:05"
	now := time.Now().UTC()
	shop.get("/feed?Since="+now.Add(time.Hour).Format(withoutZone)).is(400, "in the future", "zone")
	shop.get("/feed?Since=" + now.Add(5*time.Second).Format(withoutZone)).is(200)
}
