package console_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// browser is a Chromium of one test's own. A script error or a breach of the content policy fails that test.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string

	mu         sync.Mutex
	complaints []string
}

// newBrowser returns a shop, and a browser in Berlin with a language that is not signed in yet.
func newBrowser(t *testing.T, language string, scopes ...string) (shop, *browser) {
	t.Helper()
	s := newShop(t, scopes...)
	return s, openBrowser(t, s.node.URL, language)
}

func openBrowser(t *testing.T, gateway, language string, more ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(rig.Program(t, "chromium")), chromedp.WindowSize(1280, 900),
		chromedp.Flag("accept-lang", language), chromedp.Flag("disable-component-update", true), chromedp.DisableGPU)
	options = append(options, more...)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	rig.Check(t, chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Europe/Berlin"})
	rig.Check(t, err)

	b := &browser{t: t, ctx: ctx, base: gateway + "/console"}
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == chromedp.ConsoleError && m.Source != "network") {
				b.mu.Lock()
				b.complaints = append(b.complaints, m.Text)
				b.mu.Unlock()
			}
		}
	})
	t.Cleanup(func() {
		closeBrowser()
		listening.Wait()
		if complaints := b.takeComplaints(); complaints != "" {
			t.Errorf("the browser complained: %s", complaints)
		}
	})
	return b
}

// withoutScripts keeps the pages' own scripts from running. The test's still do.
func (b *browser) withoutScripts() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	rig.Check(b.t, err)
}

// elsewhere does something in a second tab.
func (b *browser) elsewhere(do func(tab *browser)) {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	defer closeTab()
	rig.Check(b.t, chromedp.Do(ctx))
	do(&browser{t: b.t, ctx: ctx, base: b.base})
}

func (b *browser) takeComplaints() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := strings.Join(b.complaints, "\n")
	b.complaints = nil
	return taken
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	rig.Check(b.t, err)
	return result
}

// load does something that leads to a page, and waits for that.
func (b *browser) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		response, err := chromedp.RunResponse(ctx, steps...)
		if err == nil && response.Status >= 500 {
			err = fmt.Errorf("%s answered %d", response.URL, response.Status)
		}
		return err
	}))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.load(chromedp.Navigate(b.base + path))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

// follow clicks what leads to another page.
func (b *browser) follow(selector string) {
	b.t.Helper()
	// Finding and clicking are one step, since a page that refreshes may replace the element between two.
	const click = `{
		const target = document.querySelector(%q);
		if (!target.checkVisibility()) throw new Error("it is not visible");
		target.click();
	}`
	b.load(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(click, selector)))
}

func (b *browser) fill(field, text string) {
	b.t.Helper()
	run(b, chromedp.SendKeys(chromedp.CSS("[name="+field+"]"), text))
}

// set puts a value in the place of the one that a field has.
func (b *browser) set(field, value string) {
	b.t.Helper()
	b.script("document.querySelector('[name=%s]:not([type=hidden])').value = %q", field, value)
}

func (b *browser) script(format string, args ...any) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string]("(async () => String("+fmt.Sprintf(format, args...)+"))()", chromedp.EvalAwaitPromise))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.script("document.querySelector(%q)?.textContent", selector)
}

func (b *browser) value(field string) string {
	b.t.Helper()
	return b.script("document.querySelector('[name=%s]').value", field)
}

// await waits, without loading the page again, until an element has a text.
func (b *browser) await(selector, text string) {
	b.t.Helper()
	rig.Eventually(b.t, text+" in "+selector, func() bool { return strings.Contains(b.text(selector), text) })
}

func (b *browser) address() string {
	b.t.Helper()
	return strings.TrimPrefix(b.script("location.href"), b.base)
}

func (b *browser) enter(s shop) {
	b.t.Helper()
	b.load(chromedp.Navigate(s.token(api.TokenRequest{}).ConsoleURL))
}
