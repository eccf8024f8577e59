package console_test

import (
	"testing"

	"github.com/waggle/waggle/api"
)

func TestTemplateFeedAndErasure(t *testing.T) {
	s, b := newBrowser(t, "de")
	b.enter(s)
	const templateShown = "String(document.getElementById('template').checkVisibility())"

	// A chat's webhook starts from a template, and a mistake in it costs nothing that was typed.
	b.open("/webhooks/new")
	equal(t, "the template shows for Billbee", b.script(templateShown), "false")
	b.fill("WebHookUri", s.receiver.URL)
	b.click("[name=Format][value=template]")
	b.set("Template", `{"text":"{{$evnt}}"}`)
	b.follow("#save")
	holds(t, b.text("#problem"), "Vorlage", "$evnt")
	equal(t, "the template", b.value("Template"), `{"text":"{{$evnt}}"}`)
	b.click("#starter-Discord")
	b.follow("#save")
	b.follow("#done")
	webhook := b.address()

	// The feed's page shows events as they come.
	b.open("/feed")
	s.publish(`{"OrderNumber":"A-1","Customer":{"Id":4711,"Name":"<b>@everyone</b>"}}`)
	b.await("#feed", "A-1")
	s.publish(`{"OrderNumber":"A-2","Zip":4711}`)
	b.await("#feed", "A-2")
	equal(t, "rows, with the one that waits", b.script("String(document.querySelectorAll('#feed tbody tr').length)"), "3")
	holds(t, string(s.receiver.Wait(2)[0].Body), `"allowed_mentions":{"parse":[]}`, `"footer":{"text":"order.created: A-1\n<b>@everyone</b>`)

	b.open(webhook + "/edit")
	holds(t, b.value("Template"), "allowed_mentions")
	b.click("#starter-Teams")
	b.await("#sample", "order.created: A-2")
	b.set("Template", `{"content":"neu"}`)
	b.follow("#save")
	holds(t, b.text("main"), `{"content":"neu"}`)
	webhooks, err := s.Webhooks(t.Context())
	equal(t, "the error", err, nil)
	equal(t, "the stored template", string(webhooks[0].Template), `{"content":"neu"}`)

	// An erasure shows its count first.
	b.open("/events")
	b.follow("#erase-customer")
	b.set("Where", `{}`)
	b.follow("#count")
	holds(t, b.text("#problem"), "Bedingung", "leer")
	b.set("Where", `{"Customer.Id": 4711}`)
	b.follow("#count")
	equal(t, "the preview", b.text("#result"), "1 Ereignis würde gelöscht")
	b.follow("#start")
	holds(t, b.text("main"), "1 Ereignis wurde gelöscht.", "A-2")
	lacks(t, b.text("main"), "A-1")
	left, err := s.EraseEvents(t.Context(), api.EraseRequest{Where: []byte(`{"Zip":4711}`), DryRun: true})
	equal(t, "the error", err, nil)
	equal(t, "events with that postcode", left, 1)
}
