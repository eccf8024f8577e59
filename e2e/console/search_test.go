package console_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// found returns the ids of all events that the API finds, read in pages of two.
func (s shop) found(filter api.EventFilter) []string {
	s.t.Helper()
	var ids []string
	for paging := (api.Paging{Limit: 2}); ; {
		page, err := s.EventsPage(s.t.Context(), filter, paging)
		rig.Check(s.t, err)
		for _, event := range page.Items {
			ids = append(ids, event.ID)
		}
		if page.Next == "" {
			return ids
		}
		paging.After = page.Next
	}
}

func TestSearchFindsIDsAndWhatWasCopiedFromAPage(t *testing.T) {
	s := newShopOnEachDatabase(t)
	s.webhook(api.WebhookRequest{})
	const foreignID = "0123456789abcdef0123456789abcdef"
	published, err := s.Publish(t.Context(),
		api.NewEvent{Event: "order.created", Data: []byte(`{"OrderNumber":"10001","Guid":"` + foreignID + `"}`)},
		api.NewEvent{Event: "order.updated", Data: []byte(`{"Invoice":"10001"}`)},
		api.NewEvent{Event: "order.created", Data: []byte(`{"OrderNumber":"10002"}`)})
	rig.Check(t, err)
	var logged struct {
		ID string `json:"Id"`
	}
	rig.Check(t, json.Unmarshal(s.receiver.Wait(1)[0].Body, &logged))
	s.publish(`{"OrderNumber":"10003"}`)
	first, newestFirst := published.IDs[:1], slices.Clone(published.IDs)
	slices.Reverse(newestFirst)

	for search, want := range map[string][]string{
		first[0]: first, strings.ToUpper(first[0]): first, foreignID: first, `"OrderNumber": "10001"`: first,
		logged.ID: newestFirst, `"` + logged.ID + `",`: newestFirst,
	} {
		equal(t, "what "+search+" finds", fmt.Sprint(s.found(api.EventFilter{Search: search})), fmt.Sprint(want))
		s.visitor().get("/events?Search="+url.QueryEscape(search)).is(200, want...)
	}
	equal(t, "the delivery's updates", fmt.Sprint(s.found(api.EventFilter{Search: logged.ID, Event: "*.updated"})), fmt.Sprint(published.IDs[1:2]))
	stranger := s
	stranger.Account = s.node.NewAccount()
	equal(t, "what another account finds", len(stranger.found(api.EventFilter{Search: logged.ID}))+len(stranger.found(api.EventFilter{Search: first[0]})), 0)

	v := s.visitor()
	v.get("/events?Search="+url.QueryEscape(`"OrderNumber": "10001",`)).is(200, "<mark>10001</mark>")
	v.get("/events?Search="+logged.ID).is(200, "That is the ID of a delivery", "/console/deliveries/"+logged.ID)
	// Someone without the scope publish has no page of events.
	customer := s.visitor(api.ScopeWebhooks)
	equal(t, "where the id leads", customer.get("/deliveries/find?Id="+logged.ID).is(200).path, "/deliveries/"+logged.ID)
	customer.get("/deliveries/find?Id="+foreignID).is(404, "There is no delivery", `value="`+foreignID+`"`)
}
