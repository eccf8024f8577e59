package console_test

import (
	"fmt"
	"testing"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

func TestAFormSavesOnlyWhatWasChangedInIt(t *testing.T) {
	s, b := newBrowser(t, "en", api.ScopeAdmin)
	b.withoutScripts()
	const description = "Web shop\nCall Ms Weber first"
	w := s.webhook(api.WebhookRequest{
		URI: "/old", Description: description, Filters: api.List{"order.created", "*.archived"},
		Headers:      api.Headers{"Authorization": "Bearer hush", "Odd:name": "kept"},
		MaxBatchSize: new(7), BatchWindowMs: new(1500), MaxConcurrency: new(3), MaxPerSecond: new(2.5),
	})
	patch := func(change api.WebhookPatch) {
		_, err := s.PatchWebhook(t.Context(), w.ID, change)
		rig.Check(t, err)
	}
	edit := "/webhooks/" + w.ID + "/edit"
	b.enter(s)
	b.open(edit)
	b.follow("#save")
	holds(t, b.text("main"), "Nothing was changed.", "Waits up to 1,500 ms for a fuller batch")

	// Emptied fields return to their defaults, and what another has changed meanwhile stays.
	b.open(edit)
	patch(api.WebhookPatch{URI: new(s.receiver.URL + "/new"), Filters: api.List{"order.*"}, IsPaused: new(true)})
	for _, field := range []string{"MaxBatchSize", "BatchWindowMs", "MaxConcurrency", "MaxPerSecond"} {
		b.set(field, "")
	}
	b.set("Headers", b.value("Headers")+"X-Shop: berlin")
	b.follow("#save")
	holds(t, b.text("#notice"), "Saved.")
	got := s.stored(w.ID)
	equal(t, "the pace", fmt.Sprint(got.MaxBatchSize, got.BatchWindowMs, got.MaxConcurrency, got.MaxPerSecond), "100 0 1 0")
	equal(t, "the rest", fmt.Sprintln(got.URI, got.Filters, got.IsPaused, got.Description), fmt.Sprintln(s.receiver.URL+"/new", "[order.*]", true, description))
	equal(t, "the header that no line can spell", got.Headers["Odd:name"] != "" && len(got.Headers) == 3, true)
	b.follow("#test")
	equal(t, "the masked header", s.receiver.Wait(1)[0].Header.Get("Authorization"), "Bearer hush")

	// Where both have changed the same, the person decides.
	b.open(edit)
	patch(api.WebhookPatch{Description: new("Theirs"), MaxBatchSize: new(9)})
	b.set("Description", description+"\nMine")
	b.follow("#save")
	holds(t, b.text("#problem"), "nothing was saved", `“Description” is now "Theirs"`)
	equal(t, "the field at fault", b.script("document.querySelector('[aria-invalid]').name"), "Description")
	equal(t, "the description after the conflict", s.stored(w.ID).Description, "Theirs")
	b.follow("#save")
	got = s.stored(w.ID)
	equal(t, "the webhook after saving again", fmt.Sprint(got.Description, got.MaxBatchSize), description+"\nMine9")

	b.open(edit)
	b.set("Headers", b.value("Headers")+"x-shop: köln")
	b.follow("#save")
	holds(t, b.text("#problem"), `Headers: "x-shop" is there more than once.`)

	// Event types are edited alike.
	put := func(display string) {
		_, err := s.PutEventType(t.Context(), "refund", api.EventTypeRequest{Display: display, Description: description})
		rig.Check(t, err)
	}
	put("Old")
	b.open("/event-types/edit?Name=refund")
	put("New")
	b.set("Example", `{"Sum":1.50}`)
	b.follow("#save")
	b.open("/event-types/edit?Name=refund")
	equal(t, "the event type", b.value("Display")+b.value("Description")+b.value("Example"), "New"+description+"{\n  \"Sum\": 1.50\n}")
}

func TestARefusalNamesTheFieldByItsLabelAndMarksIt(t *testing.T) {
	s := newShop(t, api.ScopeAdmin)
	w := s.webhook(api.WebhookRequest{})
	english, german := s.visitor(), s.visitor().with("Accept-Language", "de")
	for _, c := range []struct{ path, field, value, english, german string }{
		{"/webhooks/new", "MaxBatchSize", "5000", "Events in a batch: 5,000 is not between 1 and 1,000.", "5.000 liegt nicht zwischen 1 und 1.000."},
		{"/webhooks/new", "MaxPerSecond", "-1", "Requests a second: -1 is not between 0.001 and 1,000,000.", "-1 liegt nicht zwischen 0,001 und 1.000.000."},
		{"/webhooks/new", "Properties", "[1]", "Properties: It must be a JSON object", "Der Wert muss ein JSON-Objekt sein"},
		{"/webhooks/new", "Secret", "short", "Secret: It does not fit the format.", "Secret: Es passt nicht zum Format."},
		{"/webhooks/new", "Patterns", "ordr.created", `the nearest is "order.created".`, `Am nächsten kommt "order.created".`},
		{"/webhooks/" + w.ID + "/replay", "EventIds", "10001", `Event IDs: "10001" is not an event's ID`, `Ereignis-IDs: "10001" ist keine Ereignis-ID.`},
		{"/secrets", "Name", "no name", `Name: "no name" is not a name`, "ist kein gültiger Name"},
		{"/accounts", "Username", "a:b", "Username: It cannot hold : or /", "Benutzername: Die Zeichen : und / sind nicht erlaubt"},
	} {
		fields := []string{c.field, c.value, "WebHookUri", w.URI, "Filters", "order.created", "Value", "v", "Scopes", "webhooks"}
		english.post(c.path, fields...).is(400, c.english)
		answer := german.post(c.path, fields...).is(400, c.german)
		equal(t, "the field that is marked", answer.find(`name="(\w+)"[^<>]* aria-invalid`), c.field)
	}
	german.get("/events?Since=2027-01-02T10:00&Until=2027-01-01T10:00").is(400, "Bis: Der Zeitraum endet vor seinem Beginn.", `value="2027-01-01T10:00" aria-invalid`)
	holds(t, english.post("/webhooks/new", "Filters", "*", "MaxBatchSize", "x").body, "<details class=\"card\" open>\n    <summary>Pace and order")
}

func TestAWebhookIsNamedInItsForm(t *testing.T) {
	s, b := newBrowser(t, "en", api.ScopeAdmin)
	s.webhook(api.WebhookRequest{Name: "erp"})
	w := s.webhook(api.WebhookRequest{Name: "shop"})
	b.enter(s)
	b.open("/webhooks/" + w.ID + "/edit")
	equal(t, "the name in the form", b.value("Name"), "shop")
	b.set("Name", "erp")
	b.follow("#save")
	holds(t, b.text("#problem"), "another webhook with this name")
	b.set("Name", "warehouse")
	b.follow("#save")
	equal(t, "the stored name", s.stored(w.ID).Name, "warehouse")
}
