//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// memoryCap is compared with the node's peak resident size. No cgroup enforces
// it, since a test cannot count on being allowed to make one.
const memoryCap = 512_000_000

// slowClientsCutOff allows for two turns of uploads that stall for 5 s each.
const slowClientsCutOff = 15 * time.Second

// flood is calls to one node that are too many or too large for the ledger. Its receiver only counts.
type flood struct {
	*node
	account string
	http    *http.Client
	calls   sync.WaitGroup

	acknowledged, refusals, delivered atomic.Int64
}

func TestOverloadIsRefused(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{database: rig.Database(t), links: true})
	r.config.Binary = plainBinary(t)
	n := r.addNode()
	r.populate()
	f := newFlood(n)
	r.startLoad(r.usualGap())
	r.awaitFlow(n)
	large, small := callOf(10, api.MaxDataBytes-100), callOf(1, 200_000)

	for range scale(r.settings, 1, 5) {
		f.start(40, large, 10)
		r.await("the large calls", f.calls.Wait)

		// Slow clients keep nobody else out.
		f.startSlowClients(200)
		began := time.Now()
		r.publishOn(n, r.accounts[0], "order.created")
		rig.Eventually(t, "a large call to be taken", func() bool { return f.post(large, 10) })
		r.within(slowClientsCutOff, "a large call beside slow clients", time.Since(began))

		// Together these are more than the cap, and the database takes none of them.
		before, heal := f.refusals.Load(), n.holdUpDatabase()
		f.start(48, large, 10)
		f.start(500, small, 1)
		rig.Eventually(t, "refusals", func() bool { return f.refusals.Load() > before })
		r.await("the answers of a node whose database is behind", f.calls.Wait)
		heal()
		r.requireRecovery(n)
	}
	rig.Eventually(t, "all that the flood stored", func() bool { return f.delivered.Load() >= f.acknowledged.Load() })
	r.verify()

	usage, err := n.Usage()
	rig.Check(t, err)
	t.Logf("%d events taken, %d calls refused, peak memory %d MB", f.acknowledged.Load(), f.refusals.Load(), usage.PeakMemory/1e6)
	if usage.PeakMemory > memoryCap {
		t.Errorf("the node's memory reached %d MB", usage.PeakMemory/1e6)
	}
}

// plainBinary has no race detector, which would multiply the memory. It is built
// as a release is, so that CI has compiled its packages already.
func plainBinary(t *testing.T) string {
	t.Helper()
	if !rig.Race() {
		return rig.Binary(t)
	}
	path := filepath.Join(t.TempDir(), "waggle")
	build := exec.Command("go", "build", "-trimpath", "-o", path, "./cmd/waggle")
	build.Dir, build.Env = rig.Root(t), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

func callOf(events, size int) []byte {
	one := fmt.Sprintf(`{"Event":"order.updated","Data":{"Note":"%s"}}`, strings.Repeat("x", size))
	return []byte("[" + strings.Join(slices.Repeat([]string{one}, events), ",") + "]")
}

// holdUpDatabase keeps the node from committing.
func (n *node) holdUpDatabase() (heal func()) {
	if n.link != nil {
		return n.link.stall()
	}
	t := n.run.t
	writing, err := openSQLite(t, filepath.Join(n.Config.Data, "waggle.db")).BeginTx(n.run.ctx, nil)
	rig.Check(t, err)
	return func() { rig.Check(t, writing.Rollback()) }
}

func newFlood(n *node) *flood {
	t := n.run.t
	f := &flood{node: n, account: "flood", http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	var ids sync.Map
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if _, err := io.Copy(io.Discard, request.Body); err != nil {
			return
		}
		if _, repeat := ids.LoadOrStore(request.Header.Get("Idempotency-Key"), true); !repeat {
			f.delivered.Add(1)
		}
	}))
	t.Cleanup(sink.Close)
	t.Cleanup(f.calls.Wait)
	_, err := n.Client().CreateAccount(n.run.ctx, api.AccountRequest{Username: f.account})
	rig.Check(t, err)
	_, err = n.as(f.account).CreateWebhook(n.run.ctx, api.WebhookRequest{URI: sink.URL, Format: "standard", MaxConcurrency: new(256)})
	rig.Check(t, err)
	return f
}

// request shares body between calls, where the client would encode it for each.
func (f *flood) request(body []byte) *http.Request {
	request, err := http.NewRequestWithContext(f.run.ctx, http.MethodPost, f.URL+api.Prefix+"/events", bytes.NewReader(body))
	if err != nil {
		panic(err) // Only a bad URL is refused, and this one has answered.
	}
	request.SetBasicAuth(f.Admin.Username, f.Admin.Password)
	request.Header.Set(api.HeaderAPIKey, f.Admin.APIKey)
	request.Header.Set(api.HeaderAccount, f.account)
	return request
}

func (f *flood) start(calls int, body []byte, events int64) {
	for range calls {
		f.calls.Go(func() { f.post(body, events) })
	}
}

func (f *flood) post(body []byte, events int64) (taken bool) {
	response, err := f.http.Do(f.request(body))
	if err != nil {
		// A refusal that does not wait for the body may reach its caller as a reset.
		return false
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusAccepted:
		f.acknowledged.Add(events)
		return true
	case response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
		f.refusals.Add(1)
	default:
		text, _ := io.ReadAll(response.Body)
		f.run.t.Errorf("a call under overload was answered with %s: %s", response.Status, text)
	}
	return false
}

// startSlowClients opens connections that send a byte a second until the test
// ends: within their headers, or in a body of the largest size. A few of those begin briskly.
func (f *flood) startSlowClients(count int) {
	t := f.run.t
	var head bytes.Buffer
	fmt.Fprintf(&head, "POST %s/events HTTP/1.1\r\nHost: waggle\r\nContent-Length: %d\r\n", api.Prefix, api.MaxPublishBytes)
	rig.Check(t, f.request(nil).Header.Write(&head))
	for i := range count {
		conn, err := net.Dial("tcp", f.Config.Listen)
		rig.Check(t, err)
		opening := []string{"\r\n[", "X-Slow: "}[i%2]
		if i%50 == 0 {
			opening += strings.Repeat(" ", 32<<10)
		}
		_, err = io.WriteString(conn, head.String()+opening)
		rig.Check(t, err)
		go func() {
			defer conn.Close()
			for ; err == nil && f.run.ctx.Err() == nil; time.Sleep(time.Second) {
				_, err = io.WriteString(conn, " ")
			}
		}()
	}
}
