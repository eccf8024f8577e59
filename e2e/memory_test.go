package e2e_test

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

var memoryFlag = flag.Bool("memory", false, "check a node's peak memory under the heaviest loads, which takes minutes and needs a build without -race")

const (
	memoryLimit = 300e6
	// loadFor is how long each load runs, before a restart and after it.
	loadFor = 20 * time.Second
)

// slowSink is a receiver that takes 2 s and keeps nothing.
func slowSink(t *testing.T, requests *atomic.Int64) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		requests.Add(1)
		time.Sleep(2 * time.Second)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// inParallel calls do with each number below count.
func inParallel(count int, do func(int)) {
	const workers = 16
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < count; i += workers {
				do(i)
			}
		})
	}
	group.Wait()
}

func TestMemoryStaysBounded(t *testing.T) {
	if !*memoryFlag {
		t.Skip("run with -memory")
	}
	megabyte := `{"Note":"` + strings.Repeat("x", 1_000_000) + `"}`
	loads := map[string]func(t *testing.T, shop *caller, requests *atomic.Int64){
		"1,000 slow webhooks and three large events": func(t *testing.T, shop *caller, requests *atomic.Int64) {
			url := slowSink(t, requests)
			inParallel(1000, func(int) { shop.register(url, standard).is(200) })
			for range 3 {
				shop.emit("order.created", megabyte)
			}
		},
		"120 webhooks with 20 replays of a large event": func(t *testing.T, shop *caller, requests *atomic.Int64) {
			url := slowSink(t, requests)
			id := shop.emit("order.created", megabyte).IDs[0]
			inParallel(120, func(int) {
				path := "/webhooks/" + read[api.Webhook](shop.register(url, standard).is(200)).ID
				for range 20 {
					equal(t, "replayed", shop.count(path+"/replay", `{"EventIds":["`+id+`"]}`), 1)
				}
			})
		},
		"direct sends to 10,000 hanging origins": func(t *testing.T, shop *caller, requests *atomic.Int64) {
			payload := encode(strings.Repeat("x", 50_000))
			// Spread over accounts, they can take all of the budget.
			shops := []*caller{shop}
			for range 19 {
				shops = append(shops, shop.admin().newAccount("publish"))
			}
			inParallel(10_000, func(i int) { shops[i%len(shops)].send(hangingOrigin(t, requests), payload) })
		},
	}
	for name, load := range loads {
		t.Run(name, func(t *testing.T) {
			node, shop := own(t)
			var requests atomic.Int64
			load(t, shop, &requests)
			for _, when := range []string{"before", "after"} {
				time.Sleep(loadFor)
				used, err := node.Usage()
				rig.Check(t, err)
				count := requests.Swap(0)
				t.Logf("%s a restart: %d MB at most, with %d requests", when, used.PeakMemory/1e6, count)
				if used.PeakMemory > memoryLimit || count == 0 {
					t.Errorf("that is over %v MB, or nothing was sent", memoryLimit/1e6)
				}
				node.Kill()
				if when == "before" {
					node.Restart()
				}
			}
		})
	}
}

// hangingOrigin returns the URL of a listener that reads nothing.
func hangingOrigin(t *testing.T, requests *atomic.Int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		var conns []net.Conn
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			requests.Add(1)
			conns = append(conns, conn)
		}
		for _, conn := range conns {
			_ = conn.Close()
		}
	}()
	return fmt.Sprint("http://", listener.Addr())
}
