package console_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// markup would leave an element with the class "injected" in any context that it broke out of.
const markup = `"'></textarea></title></pre><img class=injected src=x onerror=alert(1)><script class=injected>alert(2)</script>`

func TestEveryPageShowsMarkupAsTextAndFitsTheScreen(t *testing.T) {
	s, b := newBrowser(t, "de", api.ScopeAdmin)
	pages := s.everyPage(markup, strconv.Quote(markup))
	b.enter(s)
	for path, hasText := range pages {
		b.open(path)
		equal(t, "the problem on "+path, b.text("#problem"), "undefined")
		equal(t, "what was injected into "+path, b.script("document.querySelector('.injected')"), "null")
		if hasText {
			holds(t, b.text("main"), markup)
		}
		equal(t, "the inline script or style on "+path, b.script("document.querySelector('script:not([src]), style, [style]')?.outerHTML"), "undefined")
		// A phone, and the narrowest window with two columns.
		for _, width := range []int64{360, 1250} {
			run(b, chromedp.EmulateViewport(width, 740))
			equal(t, "what sticks out or is cut off on "+path,
				b.script("[...document.querySelectorAll('html, .card')].find(e => e.scrollWidth > e.clientWidth)?.innerText"), "undefined")
		}
		equal(t, "the field without a label on "+path,
			b.script("[...document.querySelectorAll('input:not([type=hidden]), select, textarea')].find(e => !e.labels.length && !e.ariaLabel)?.name"), "undefined")
	}

	// The payload and the response, each in its own place.
	b.open("/deliveries/" + s.deliveries(api.Failed, 2)[0].ID)
	equal(t, "the response", b.text("#attempts pre"), markup)
	holds(t, b.text(".json"), strconv.Quote(markup))
	equal(t, "the label", b.text(".facts a"), markup)

	// Had markup got through, the policy would keep it from running.
	equal(t, "the complaints so far", b.takeComplaints(), "")
	b.script(`document.body.append(Object.assign(document.createElement("script"), {textContent: "window.ran = true"}))`)
	rig.Eventually(t, "the policy to object", func() bool { return strings.Contains(b.takeComplaints(), "Content Security Policy") })
	equal(t, "whether inline script ran", b.script("window.ran"), "undefined")
}
