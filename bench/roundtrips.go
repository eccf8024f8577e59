package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/wire"
)

const (
	// countingDelay is so long that a call's time tells how often it has waited for the database.
	countingDelay = 25 * time.Millisecond
	// A call is made this often, and the quickest counts. The others may have opened a connection or checked credentials.
	countingTries = 2
	// fewRoundTrips is the bound for one call.
	fewRoundTrips = 20
)

// countedCall is a request whose round trips are counted. In its path and body, {name} stands for a value of the counter.
type countedCall struct {
	request, body string
	// keeps, where set, is the name under which the Id in the answer is kept for the calls that follow.
	keeps string
}

// apiCalls are in an order in which they can be repeated: what one removes, an earlier one has made.
func apiCalls() []countedCall {
	const webhook = `{"WebHookUri":"{receiver}","Secret":"` + secret + `","Filters":["customer.*"]}`
	return []countedCall{
		// This comes first, since it would wait for the commits of the lanes that other calls wake.
		{request: "POST /events", body: `{"Event":"customer.updated","Data":{},"IdempotencyKey":"{try}"}`},
		{request: "GET /webhooks"},
		{request: "GET /webhooks/filters"},
		{request: "GET /webhooks/{webhook}"},
		{request: "GET /webhooks/{webhook}/status"},
		{request: "POST /webhooks", body: webhook, keeps: "{new}"},
		{request: "PUT /webhooks/{new}", body: webhook},
		{request: "PATCH /webhooks/{new}", body: `{"IsPaused":true}`},
		{request: "POST /webhooks/{new}/secret"},
		{request: "POST /webhooks/{new}/test"},
		{request: "POST /webhooks/{new}/skip"},
		{request: "DELETE /webhooks/{new}"},
		{request: "POST /webhooks/{webhook}/replay", body: `{"Since":"{middle}"}`},
		{request: "GET /deliveries"},
		{request: "GET /deliveries?WebhookId={webhook}"},
		{request: "GET /deliveries?State=failed"},
		{request: "GET /deliveries/{delivery}"},
		{request: "POST /deliveries/{delivery}/retry"},
		{request: "POST /deliveries/retry", body: `{"WebhookId":"{webhook}","State":"delivered"}`},
		{request: "POST /deliveries/cancel", body: `{"WebhookId":"{webhook}"}`},
		{request: "GET /events"},
		{request: "GET /events?Event=order.created"},
		{request: "GET /events?Since={middle}&Until={middle}"},
		{request: "GET /events?Search=nowhere"},
		{request: "GET /events/{event}"},
		{request: "DELETE /events/{erasable}"},
		{request: "PUT /event-types/trial.made", body: `{}`},
		{request: "GET /event-types"},
		{request: "DELETE /event-types/trial.made"},
		{request: "PUT /secrets/trial", body: `{"Value":"` + secret + `"}`},
		{request: "GET /secrets"},
		{request: "POST /sends", body: `{"Url":"{receiver}","SigningSecretName":"trial","Payload":{}}`, keeps: "{send}"},
		{request: "DELETE /deliveries/{send}"},
		{request: "DELETE /secrets/trial"},
		{request: "PUT /sources/trial", body: `{"Secret":"` + secret + `"}`},
		{request: "GET /sources"},
		{request: "DELETE /sources/trial"},
		{request: "GET /alerts"},
		{request: "POST /tokens"},
		{request: "POST /accounts", body: `{"Username":"trial"}`},
		{request: "GET /accounts"},
		{request: "POST /accounts/trial/tokens"},
		{request: "POST /accounts/trial/keys", body: `{"Holder":"partner","Scopes":["webhooks"]}`, keeps: "{key}"},
		{request: "GET /accounts/trial/keys"},
		{request: "DELETE /accounts/trial/keys/{key}"},
		{request: "DELETE /accounts/trial"},
	}
}

// consolePages leaves out the forms' actions, which do what the API's calls do.
func consolePages() (pages []countedCall) {
	for _, path := range []string{
		"/", "/webhooks", "/webhooks/new", "/webhooks/{webhook}", "/webhooks/{webhook}/edit", "/webhooks/{webhook}/replay", "/receivers",
		"/deliveries", "/deliveries/{delivery}", "/events", "/events/{event}", "/alerts", "/event-types", "/secrets", "/sources",
		"/accounts", "/accounts/{account}",
	} {
		pages = append(pages, countedCall{request: "GET /console" + path})
	}
	return pages
}

// counter makes the counted calls on a stage that has delivered some events.
type counter struct {
	*stage
	values map[string]string
	// events are the ids of the newest events.
	events []string
}

func (b *bench) roundTrips(ctx context.Context) error {
	if b.Database == "" {
		b.progress("round-trips is left out: it needs --database")
		return nil
	}
	w := oneStandard()
	w.far = true
	w.publishers = 1
	w.webhooks = webhooks(20, wire.Billbee)
	return b.staged(ctx, b.startWaggle, w, func(s *stage) error {
		c := &counter{stage: s}
		if err := c.prepare(ctx); err != nil {
			return err
		}
		s.subject.proxy.SetDelay(countingDelay)
		calls := append(apiCalls(), consolePages()...)
		quickest := make([]time.Duration, len(calls))
		for try := range countingTries {
			c.values["{try}"] = strconv.Itoa(try)
			c.values["{erasable}"] = c.events[1+try]
			for i, call := range calls {
				took, err := c.time(ctx, call)
				if err != nil {
					return fmt.Errorf("%s: %w", call.request, err)
				}
				if try == 0 || took < quickest[i] {
					quickest[i] = took
				}
				if !strings.HasPrefix(call.request, "GET ") {
					// A write wakes lanes, and after one this slow the account's next write has to wait.
					time.Sleep(2 * took)
				}
			}
		}
		for i, call := range calls {
			b.add(under("Round trips of `"+call.request+"`", math.Floor(float64(quickest[i])/float64(countingDelay)), fewRoundTrips, unitCount))
		}
		return nil
	})
}

// prepare publishes events one by one, so that each has a row of its own, and finds the ids that the calls need.
func (c *counter) prepare(ctx context.Context) error {
	load, err := c.openLoad()
	if err != nil {
		return err
	}
	defer load.close()
	began := time.Now()
	if _, err := c.round(ctx, load, 400, ""); err != nil {
		return err
	}
	middle := began.Add(time.Since(began) / 2)
	events, err := c.admin.EventsPage(ctx, api.EventFilter{}, api.Paging{})
	if err != nil {
		return err
	}
	for _, event := range events.Items {
		c.events = append(c.events, event.ID)
	}
	delivery, err := firstOf(c.admin.DeliveriesPage(ctx, api.DeliveryFilter{Period: api.Period{Until: middle}}, api.Paging{Limit: 1}))
	if err != nil {
		return err
	}
	token, err := c.admin.CreateToken(ctx, api.TokenRequest{Scopes: api.List{api.ScopeAdmin, api.ScopePublish, api.ScopeWebhooks}})
	c.values = map[string]string{
		"{webhook}": c.webhookIDs[0], "{delivery}": delivery.ID, "{event}": c.events[0], "{middle}": middle.UTC().Format(time.RFC3339Nano),
		"{account}": c.subject.admin.Username, "{receiver}": c.receiver.url(0, 0), "{session}": token.Token,
	}
	return err
}

func (c *counter) fill(text string) string {
	for name, value := range c.values {
		text = strings.ReplaceAll(text, name, value)
	}
	return text
}

// time makes a call, and returns how long its answer took.
func (c *counter) time(ctx context.Context, call countedCall) (time.Duration, error) {
	method, path, _ := strings.Cut(c.fill(call.request), " ")
	if !strings.HasPrefix(path, "/console") {
		path = api.Prefix + path
	}
	request, err := http.NewRequestWithContext(ctx, method, c.subject.url+path, strings.NewReader(c.fill(call.body)))
	if err != nil {
		return 0, err
	}
	request.SetBasicAuth(c.subject.admin.Username, c.subject.admin.Password)
	request.Header.Set(api.HeaderAPIKey, c.subject.admin.APIKey)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Cookie", c.fill("waggle_session={session}"))

	start := time.Now()
	response, err := c.subject.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	took := time.Since(start)
	switch {
	case err != nil:
		return 0, err
	case response.StatusCode >= http.StatusMultipleChoices || strings.Contains(response.Request.URL.Path, "sign-in"):
		return 0, fmt.Errorf("the answer from %s is %s: %.300s", response.Request.URL.Path, response.Status, answer)
	case call.keeps != "":
		var made struct {
			ID string `json:"Id"`
		}
		err = json.Unmarshal(answer, &made)
		c.values[call.keeps] = made.ID
	}
	return took, err
}
