package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/handlers"
)

// marker is planted wherever a grant withholds something. All other values are "open-" and a number.
const marker = "w1thh3ld"

// markedPaths are the places that a marked order has values in.
var markedPaths = []string{"Note", "Customer.Name", "Customer.Address.Street", "Items.Sku", "Items.Gift.Text"}

// drawnGrant is a grant in a form that needs none of waggle's code to say what it withholds.
type drawnGrant struct {
	ordersOnly, oneShop, fromNow bool
	only, omit                   []string
}

func drawGrant(random *rand.Rand) drawnGrant {
	g := drawnGrant{ordersOnly: random.IntN(2) == 0, oneShop: random.IntN(2) == 0, fromNow: random.IntN(3) == 0}
	paths := slices.Concat(markedPaths, []string{"Customer", "Customer.Address", "Items", "Items.Gift"})
	draw := func(count int) (drawn []string) {
		for range count {
			drawn = append(drawn, paths[random.IntN(len(paths))])
		}
		return drawn
	}
	g.omit = draw(1 + random.IntN(2))
	if random.IntN(2) == 0 {
		g.only = append(draw(3), "Serial")
	}
	return g
}

func (g drawnGrant) request(since time.Time) string {
	request := api.HolderRequest{Shape: api.Shape{Only: g.only, Omit: g.omit}}
	if g.ordersOnly {
		request.Filters = api.List{"order.*"}
	}
	if g.oneShop {
		request.Where = []byte(`{"Shop":7}`)
	}
	if g.fromNow {
		request.Since = since
	}
	return encode(request)
}

func (g drawnGrant) withholds(path string) bool {
	covers := func(listed string) bool { return strings.HasPrefix(path+".", listed+".") }
	return slices.ContainsFunc(g.omit, covers) || g.only != nil && !slices.ContainsFunc(g.only, covers)
}

// markerTrial is one partner with one grant.
type markerTrial struct {
	t             *testing.T
	random        *rand.Rand
	shop, partner *caller
	grant         drawnGrant
	// events has the ids of all that were published, and open the values that the partner is to get.
	events, open []string
}

// value returns a JSON string for a place in an event.
func (m *markerTrial) value(withheld bool) string {
	if withheld {
		return `"` + marker + `"`
	}
	m.open = append(m.open, fmt.Sprintf("open-%d.", len(m.open)))
	return `"` + m.open[len(m.open)-1] + `"`
}

// spell returns a member's name in one of the ways in which a publisher may write it.
func (m *markerTrial) spell(name string) string {
	spellings := []string{name, name, strings.ToLower(name), strings.ToUpper(name), fmt.Sprintf(`\u%04x%s`, name[0], name[1:])}
	return `"` + spellings[m.random.IntN(len(spellings))] + `":`
}

// nest returns the member that has a value at a path: through objects and arrays, or under a name with dots.
func (m *markerTrial) nest(path, value string) string {
	first, rest, nested := strings.Cut(path, ".")
	if !nested || m.random.IntN(6) == 0 {
		return m.spell(path) + value
	}
	wrappings := []string{"{%s}", "{%s}", "[{%s}]", "[{},[{%s}]]"}
	return m.spell(first) + fmt.Sprintf(wrappings[m.random.IntN(len(wrappings))], m.nest(rest, value))
}

// publish publishes events of both names and shops. tooEarly says that the grant starts after them.
func (m *markerTrial) publish(tooEarly bool) {
	var events []string
	for _, i := range m.random.Perm(4) {
		name, shop := []string{"order.created", "article.created"}[i/2], 7+i%2
		withheld := tooEarly || m.grant.ordersOnly && i >= 2 || m.grant.oneShop && shop != 7
		members := []string{fmt.Sprintf(`"Shop":%d`, shop), `"Serial":` + m.value(withheld)}
		for _, path := range markedPaths {
			members = append(members, m.nest(path, m.value(withheld || m.grant.withholds(path))))
		}
		module := "shop"
		if withheld {
			module = marker
		}
		events = append(events, event(name, object(members...), member("Module", module)))
	}
	m.events = append(m.events, read[api.Published](m.shop.post("/events", array(events...)).is(202)).IDs...)
	// The next call or grant then falls into another millisecond.
	time.Sleep(2 * time.Millisecond)
}

// shows checks a text for the marker, and that it has all that is open.
func (m *markerTrial) shows(what, text string) {
	m.t.Helper()
	lacks(m.t, what, text, marker)
	for _, value := range m.open {
		if !strings.Contains(text, value) {
			m.t.Errorf("%s lacks %s, which the grant leaves", what, value)
			return
		}
	}
}

func bodies(requests []rig.Request) string {
	var text strings.Builder
	for _, request := range requests {
		fmt.Fprintln(&text, request.Header, string(request.Body))
	}
	return text.String()
}

// register gives the partner a webhook of each format, of which some ask for the marked paths by name.
func (m *markerTrial) register(members ...string) []*hook {
	template := `"Format":"template","Template":{"all":"{{$data}}","text":"{{$module}} {{` + strings.Join(markedPaths, "}} {{") + `}}"}`
	var hooks []*hook
	for _, format := range []string{"", standard, bpnext + `,"Only":` + encode(append([]string{"Serial"}, markedPaths...)), template} {
		hooks = append(hooks, m.partner.hook(append([]string{format}, members...)...))
	}
	return hooks
}

func TestNothingThatAGrantWithholdsReachesItsHolder(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	for seed := range uint64(markerTrials()) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &markerTrial{t: t, random: rand.New(rand.NewPCG(seed, 13)), shop: shop.in(t)}
			m.grant = drawGrant(m.random)
			t.Logf("%+v", m.grant)
			m.run(fmt.Sprint("partner-", seed))
		})
	}
}

func markerTrials() int {
	if os.Getenv("WAGGLE_TEST_LONG") != "" {
		return 60
	}
	return 4
}

func (m *markerTrial) run(holder string) {
	m.publish(true)
	m.partner, _ = m.shop.newKey(holder)
	feedStart := fetch[api.Page[api.Event]](m.partner, "/feed").Next

	// The grant comes late: events wait in backlogs, and failed deliveries have answers that quote them.
	waiting, failing := m.register(paused), m.register()
	for _, h := range failing {
		h.Answer(quoting(500))
	}
	var probes []*hook
	for _, path := range markedPaths {
		probes = append(probes, m.partner.hook(paused, `"Where":{"`+path+`":"`+marker+`"}`))
	}
	m.publish(m.grant.fromNow)
	for _, h := range failing {
		m.partner.awaitDelivery(idOf(h.Wait(1)[0]), api.Pending, 1)
		m.partner.patch(h.path, object(paused)).is(200)
	}
	m.shop.put("/holders/"+holder, m.grant.request(time.Now())).is(200)
	m.publish(false)

	for _, h := range slices.Concat(waiting, failing, probes) {
		// A request that was on its way when the grant came may arrive later, so the later ones go to another path.
		h.Answer(quoting(200))
		m.partner.patch(h.path, object(`"IsPaused":false`, member("WebHookUri", h.URL+"/granted"))).is(200)
	}
	m.partner.count("/deliveries/retry", `{"State":"pending"}`)
	for _, h := range slices.Concat(waiting, failing) {
		m.shows("the webhook of the format "+h.Format, bodies(m.sentUnderGrant(h)))
	}
	for _, h := range slices.Concat(waiting, failing, probes) {
		m.partner.count(h.path+"/replay", `{"Since":"2020-01-01"}`)
		m.partner.count(h.path+"/replay", `{"EventIds":`+encode(m.events)+`}`)
	}
	for _, h := range slices.Concat(waiting, failing) {
		lacks(m.t, "a test", m.partner.post(h.path+"/test", `{"Event":"order.created"}`).is(200).body, marker)
		lacks(m.t, "a replay", bodies(m.sentUnderGrant(h)), marker)
	}
	for _, h := range probes {
		// That a request comes at all would give the value away.
		equal(m.t, "requests for the condition "+string(h.Where), len(h.drained()), 0)
		m.partner.post("/webhooks/preview", `{"Where":`+string(h.Where)+`}`).is(200, `"Items":[]`)
	}
	m.shows("the preview", m.partner.post("/webhooks/preview", `{"Limit":20}`).is(200).body)
	m.shows("the feed", m.partner.get("/feed?After="+string(feedStart)).is(200).body)
	m.shows("the feed from long ago", m.partner.get("/feed?Since=2020-01-01").is(200).body)
	m.readEverything(holder, failing)
	m.partner.delete("/webhooks").is(200)
	for _, d := range failing[0].deliveries() {
		lacks(m.t, "a deleted webhook's delivery", m.partner.get("/deliveries/"+d.ID).is(200).body, marker)
	}
}

func (m *markerTrial) sentUnderGrant(h *hook) []rig.Request {
	// A request that was in flight during the retry of all, and then failed, needs one more.
	h.awaitStatus("the webhook to have nothing left", func(s api.WebhookStatus) bool {
		if s.Waiting == 0 && s.Pending > 0 {
			m.partner.count("/deliveries/retry", `{"State":"pending",`+member("WebhookId", h.ID)+`}`)
		}
		return s.Waiting+s.Pending == 0
	})
	return slices.DeleteFunc(slices.Clone(h.Requests()), func(request rig.Request) bool { return request.URL.Path != "/granted" })
}

// readEverything makes every GET of the API and of the console, for each id that fits its path.
func (m *markerTrial) readEverything(holder string, hooks []*hook) {
	ids := map[string][]string{"events": m.events[:8], "holders": {holder}, "accounts": {m.shop.Username}}
	for _, h := range hooks {
		ids["webhooks"] = append(ids["webhooks"], h.ID)
		for _, d := range h.deliveries() {
			ids["deliveries"] = append(ids["deliveries"], d.ID)
		}
	}
	ids["find"] = slices.Concat(ids["events"], ids["webhooks"], ids["deliveries"][:1])

	browser := stranger(m.t, m.shop.node).with("Content-Type", "application/x-www-form-urlencoded")
	form := url.Values{"Username": {m.partner.Username}, "Password": {m.partner.Password}, "ApiKey": {m.partner.APIKey}}
	session, _, _ := strings.Cut(browser.call(http.MethodPost, "/console/sign-in", form.Encode()).header.Get("Set-Cookie"), ";")
	browser = browser.with("Cookie", session)
	lacks(m.t, "the console's preview", browser.call(http.MethodPost, "/console/webhooks/preview", "").is(200, "open-").body, marker)
	lacks(m.t, "the console's feed", browser.call(http.MethodGet, "/console/feed?Since=2020-01-01T00:00", "").is(200, "open-").body, marker)

	parameter := regexp.MustCompile(`([\w-]+)/:\w+`)
	for c, routes := range map[*caller][]handlers.Route{m.partner: handlers.Routes(), browser: handlers.ConsoleRoutes()} {
		var all strings.Builder
		for _, route := range routes {
			if route.Method != http.MethodGet || route.Public || strings.Contains(route.Path, "/static/") {
				continue
			}
			paths := []string{route.Path}
			if match := parameter.FindStringSubmatch(route.Path); match != nil {
				paths = nil
				for _, id := range ids[match[1]] {
					paths = append(paths, strings.Replace(route.Path, match[0], match[1]+"/"+id, 1))
				}
				if paths == nil {
					m.t.Errorf("this test has no id for %s", route.Path)
				}
			}
			for _, path := range paths {
				a := c.call(http.MethodGet, path, "")
				// The partner's own probes quote the marker in their conditions.
				lacks(m.t, a.call, ownCondition.ReplaceAllString(a.body, ""), marker)
				all.WriteString(a.body)
			}
		}
		m.shows("the log", ownCondition.ReplaceAllString(all.String(), ""))
	}
}

var ownCondition = regexp.MustCompile(`"Where":\{"[\w.]+":"` + marker + `"\}`)
