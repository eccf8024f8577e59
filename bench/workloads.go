package main

import (
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/wire"
)

// route is the way by which events get in.
type route int

const (
	publishCalls route = iota
	directSends
	publishCommand
	outboxRows
)

// workload says who publishes what, and who receives it.
type workload struct {
	name, title string

	via                       route
	publishers, perCall, size int
	keys                      bool
	// spread has the admin publish for all accounts, which then take turns by the event and not by the call.
	spread bool
	// perSecond paces the publishers. With 0, each calls again as soon as it has an answer.
	perSecond int
	// events is the length of a run at full scale. With 0, a run lasts about --duration.
	events int

	// The accounts take turns, and each has these webhooks.
	accounts int
	webhooks []api.WebhookRequest
	conduct  conduct

	// far makes the database answer later by farDelay, and peers adds nodes that share the publishers.
	far   bool
	peers int

	// share is the least part of the ceiling's deliveries a second that waggle aims
	// for, and lagMs the most that it may add to the ceiling's median latency.
	share, lagMs target
	// rate is the least number of deliveries a second, where round trips bound it and not the machine.
	rate target
}

// farDelay is how much later a database answers from another availability zone.
const farDelay = 2400 * time.Microsecond

// needsServer reports whether the workload makes sense only on MySQL or MariaDB.
func (w workload) needsServer() bool { return w.far || w.peers > 0 }

// target is a goal on each database. Zero is none.
type target struct{ sqlite, mysql float64 }

// fanOut is how many deliveries an event makes.
func (w workload) fanOut() int { return max(1, len(w.webhooks)) }

// fewest returns the smallest number of events that gives every publisher and every account a call.
func (w workload) fewest() int { return max(w.publishers*w.perCall, w.accounts*w.perTurn()) }

// perTurn is how many events in a row are one account's.
func (w workload) perTurn() int {
	if w.spread {
		return 1
	}
	return w.perCall
}

// vary returns w under another name, with changes and without targets.
func (w workload) vary(name, title string, change func(*workload)) workload {
	w.name, w.title = name, title
	w.share, w.lagMs, w.rate = target{}, target{}, target{}
	change(&w)
	return w
}

func webhooks(count int, format string) []api.WebhookRequest {
	return slices.Repeat([]api.WebhookRequest{{Format: format}}, count)
}

func oneStandard() workload {
	return workload{
		name: "standard-1", title: "256 publishers, one event a call, 1 `standard` webhook with `MaxConcurrency` 128",
		publishers: 256, perCall: 1, size: 1000, accounts: 1,
		webhooks: []api.WebhookRequest{{Format: wire.Standard, MaxConcurrency: new(128)}},
		share:    target{0.60, 0.40},
	}
}

func twentyStandard() workload {
	return oneStandard().vary("standard-20", "256 publishers, one event a call, 20 `standard` webhooks", func(w *workload) {
		w.webhooks, w.share = webhooks(20, wire.Standard), target{0.80, 0.50}
	})
}

func bulk() workload {
	return oneStandard().vary("bulk", "8 publishers, 100 events a call, 1 `billbee` webhook", func(w *workload) {
		w.publishers, w.perCall, w.webhooks, w.share = 8, 100, webhooks(1, wire.Billbee), target{0.60, 0.20}
	})
}

func sends() workload {
	return oneStandard().vary("sends", "Signed direct sends to one URL", func(w *workload) { w.via, w.webhooks = directSends, nil })
}

// productionWorkloads have what one account on one machine lacks: many accounts, a
// database at a distance, several nodes. Their events have idempotency keys.
func productionWorkloads() []workload {
	base := oneStandard()
	base.keys = true
	platform := base.vary("platform", "1,000 accounts with 2 `billbee` webhooks each, 256 publishers, one event a call", func(w *workload) {
		w.accounts = 1000
		w.webhooks = webhooks(2, wire.Billbee)
		w.share.mysql = 0.45
	})
	account := base.vary("account-far", "One account, 8 publishers, 1 `standard` webhook, far", func(w *workload) {
		w.far = true
		w.publishers = 8
		w.rate.mysql = 900
	})
	nodes := base.vary("nodes", "Three nodes that all publish to one account, 256 publishers, 1 `standard` webhook", func(w *workload) { w.peers = 2 })
	return []workload{
		platform,
		platform.vary("platform-far", "As `platform`, with 300 accounts, far", func(w *workload) {
			w.far = true
			w.accounts = 300
			w.share.mysql = 0.35
		}),
		account,
		account.vary("latency-far", "100 events a second, 1 `standard` webhook, far", func(w *workload) {
			w.perSecond = 100
			w.lagMs.mysql = 15
		}),
		nodes,
		nodes.vary("nodes-far", "As `nodes`, far", func(w *workload) { w.far = true }),
	}
}

// throughputWorkloads have one account, and the database on the same machine.
func throughputWorkloads() []workload {
	base := oneStandard()
	return []workload{
		base,
		base.vary("billbee-1", "256 publishers, one event a call, 1 `billbee` webhook", func(w *workload) {
			w.webhooks, w.share = webhooks(1, wire.Billbee), target{0.55, 0.35}
		}),
		twentyStandard(),
		base.vary("billbee-20", "256 publishers, one event a call, 20 `billbee` webhooks", func(w *workload) {
			w.webhooks, w.share = webhooks(20, wire.Billbee), target{0.65, 0.35}
		}),
		bulk(),
		base.vary("latency", "100 events a second, 1 `standard` webhook", func(w *workload) {
			w.publishers, w.perSecond, w.lagMs = 8, 100, target{3, 12}
		}),
	}
}

// variantWorkloads each differ from the first throughput workload as their titles say.
func variantWorkloads() []workload {
	base := oneStandard()
	return []workload{
		base.vary("size-100b", "Events of 100 B", func(w *workload) { w.size = 100 }),
		base.vary("size-64kb", "Events of 64 KB, 64 publishers", func(w *workload) { w.size, w.publishers = 64_000, 64 }),
		base.vary("size-1mib", "Events of 1 MiB, 8 publishers", func(w *workload) { w.size, w.publishers = api.MaxDataBytes, 8 }),
		base.vary("slow", "A receiver that takes 50 ms", func(w *workload) { w.conduct.delay = 50 * time.Millisecond }),
		base.vary("https", "An HTTPS receiver", func(w *workload) { w.conduct.https = true }),
		base.vary("keys", "Random idempotency keys", func(w *workload) { w.keys = true }),
		sends(),
		bulk().vary("file", "`waggle publish` on a large file, 1 `billbee` webhook", func(w *workload) {
			w.via, w.events = publishCommand, 200_000
		}),
	}
}
