//go:build linux

package faults

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/waggle/waggle/client"
	"github.com/waggle/waggle/e2e/rig"
)

// shards is how many shares the nodes divide the webhooks into.
const shards = 128

// node is one `waggle serve` of a run.
type node struct {
	*rig.Node
	run *run
	// link is nil unless the run asks for links.
	link *link
	// admin is nil while the node is down, since its port may then be anyone's.
	admin atomic.Pointer[client.Client]
}

// addNode starts one more node, on which the load then calls too.
func (r *run) addNode() *node {
	r.t.Helper()
	config := r.config
	config.Data = filepath.Join(r.t.TempDir(), "data")
	return r.addNodeWith(config)
}

func (r *run) addNodeWith(config rig.Config) *node {
	r.t.Helper()
	n := &node{run: r}
	if r.links && config.Database != "" {
		n.link = newLink(r.t, config.Database)
		config.Database = n.link.url
	}
	n.Node = rig.StartWith(r.t, config)
	all := r.nodes()
	if len(all) > 0 {
		n.Admin = all[0].Admin
	}
	n.admin.Store(n.Client())
	r.members.Store(new(append(slices.Clone(all), n)))
	return n
}

func (r *run) nodes() []*node { return *r.members.Load() }

// up returns the nodes whose process is running, including frozen ones.
func (r *run) up() []*node {
	return slices.DeleteFunc(slices.Clone(r.nodes()), func(n *node) bool { return n.admin.Load() == nil })
}

// as returns a client that makes single calls for an account. The node must be up.
func (n *node) as(account string) *client.Client { return n.admin.Load().For(account).Once() }

func (n *node) kill() {
	n.admin.Store(nil)
	n.Kill()
}

func (n *node) stop() {
	n.run.t.Helper()
	n.admin.Store(nil)
	n.Stop()
}

// start brings the node back on the same data and a new port.
func (n *node) start() {
	n.run.t.Helper()
	n.Config.Listen = ""
	n.Restart()
	n.admin.Store(n.Client())
}

// freeze returns once every thread has stopped, which is a moment after the signal.
func (n *node) freeze() {
	n.run.expect(n.Signal(syscall.SIGSTOP))
	n.run.expect(rig.Poll(n.run.t.Context(), func() bool {
		threads, _ := procfs.AllThreads(n.PID()) // One that was killed meanwhile has none.
		return !slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
			stat, err := thread.Stat()
			return err == nil && !strings.ContainsAny(stat.State, "TtZX")
		})
	}))
}

func (n *node) thaw() { n.run.expect(n.Signal(syscall.SIGCONT)) }

// metric sums the samples of a metric over its labels.
func (n *node) metric(name string) (sum float64) {
	text, err := n.admin.Load().Metrics(n.run.t.Context())
	if err != nil {
		return 0
	}
	for _, sample := range regexp.MustCompile(`(?m)^`+name+`(?:\{.*\})? (\S+)$`).FindAllStringSubmatch(text, -1) {
		value, err := strconv.ParseFloat(sample[1], 64)
		n.run.expect(err)
		sum += value
	}
	return sum
}

// awaitShares waits until these nodes hold all shards, in even shares.
func (r *run) awaitShares(nodes ...*node) {
	r.t.Helper()
	rig.Eventually(r.t, "even shares of the shards", func() bool {
		time.Sleep(pollGap)
		total := 0
		for _, n := range nodes {
			held := int(n.metric("waggle_slots"))
			if total += held; held < shards/len(nodes)-len(nodes) {
				return false
			}
		}
		return total == shards
	})
}
