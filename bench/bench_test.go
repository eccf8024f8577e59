//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/wire"
)

func TestMain(m *testing.M) {
	serveCeilingIfAsked()
	os.Exit(m.Run())
}

func tinyBench(t *testing.T) *bench {
	t.Helper()
	o := options{Database: rig.Database(t), Runs: 1, Duration: time.Second, Scale: 0.001, Dir: t.TempDir()}
	b, err := newBench(t.Context(), o, t.Output())
	rig.Check(t, err)
	b.patience = rig.Patience
	return b
}

func tinyWorkload() workload {
	return oneStandard().vary("tiny", "Two formats", func(w *workload) {
		w.publishers, w.perCall, w.share = 2, 70, target{0.5, 0.5}
		w.webhooks = append(webhooks(1, wire.Billbee), webhooks(1, wire.Standard)...)
	})
}

func TestBothSidesDeliverAWorkload(t *testing.T) {
	t.Parallel()
	b := tinyBench(t)
	rig.Check(t, b.run(t.Context(), comparisons(groupThroughput, []workload{tinyWorkload()})))
	c := b.report.Comparisons[0]
	for _, run := range []sample{c.Waggle[0], c.Ceiling[0]} {
		if run.Events < 140 || run.Deliveries != 2*run.Events || run.PeakMB == 0 || run.LatencyMedianMs <= 0 {
			t.Errorf("implausible run: %+v", run)
		}
		// 64 KiB hold 62 of these events, and the standard webhook takes one a request.
		if batches := run.Requests - run.Events; batches*62 < run.Events {
			t.Errorf("%d events came in %d batches", run.Events, batches)
		}
	}
	if text := b.report.markdown(); !strings.Contains(text, "| `tiny` | Two formats | "+whole(c.Waggle.rate())+" | "+whole(c.Ceiling.rate())+" |") {
		t.Errorf("the report lacks the workload's row:\n%s", text)
	}
}

func TestManyAccountsArriveThroughTwoNodesAndAFarDatabase(t *testing.T) {
	t.Parallel()
	rig.MySQL(t)
	b := tinyBench(t)
	w := tinyWorkload()
	w.accounts = 3000 // The scale leaves three.
	w.far = true
	w.peers = 1
	rig.Check(t, b.run(t.Context(), comparisons(groupProduction, []workload{w})))
	run := b.report.Comparisons[0].Waggle[0]
	if run.Events < 210 || run.RoundTrips == 0 || run.AnswerMedianMs < milliseconds(farDelay) {
		t.Errorf("implausible run: %+v", run)
	}
}

func TestOneBackendsCallsAndRowsArrive(t *testing.T) {
	t.Parallel()
	rig.MySQL(t)
	b := tinyBench(t)
	b.Scale = 0.003 // That leaves three accounts.
	rig.Check(t, b.publishAny(t.Context()))
	if checks := b.report.Checks; len(checks) != 2 || checks[0].Value <= 0 || checks[1].Value <= 0 {
		t.Errorf("implausible figures: %+v", checks)
	}
}

func TestARunFailsIfAWebhookMissesEvents(t *testing.T) {
	t.Parallel()
	b, w := tinyBench(t), tinyWorkload()
	b.patience = 200 * time.Millisecond
	w.webhooks[0].Filters = api.List{"order.updated"}
	err := b.run(t.Context(), []scenario{{name: "lossy", run: func(b *bench, ctx context.Context) error {
		_, err := b.fresh(ctx, b.startWaggle, w, "lossy")()
		return err
	}}})
	if text := b.report.markdown(); err == nil || !strings.Contains(text, "lossy: events were lost") {
		t.Errorf("got %v and the report:\n%s", err, text)
	}
}

func TestTallyChecksEachArrival(t *testing.T) {
	t.Parallel()
	w, o := oneStandard(), newOrders(1000)
	w.accounts = 2
	data := func(serial int) []byte { return o.appendData(nil, serial) }
	for want, body := range map[string][]byte{
		"never published": data(12),
		"other Data":      bytes.Replace(data(10), []byte("&"), []byte(`\u0026`), 1),
		"another account": data(11),
	} {
		if err := newTally(w, o, 10, 2).receive(0, 0, body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}

	round := newTally(w, o, 10, 2)
	rig.Check(t, round.receive(0, 0, append(data(10), data(10)...)))
	if _, err := round.waitAll(t.Context(), time.Millisecond); !errors.Is(err, errLost) || !strings.Contains(err.Error(), orderNumber(11)) {
		t.Errorf("a repeat stood in for a missing event: %v", err)
	}
	rig.Check(t, round.receive(1, 0, data(11)))
	_, err := round.waitAll(t.Context(), rig.Patience)
	rig.Check(t, err)
}

func TestOrdersHaveTheirSizeAndDoNotCompressAway(t *testing.T) {
	t.Parallel()
	for _, size := range []int{100, 1000, 64_000} {
		o := newOrders(size)
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		const count = 20
		for serial := range count {
			data := o.appendData(nil, serial)
			if len(data) != size || !jsontext.Value(data).IsValid() || bytes.Count(data, []byte{serialMark}) != 1 {
				t.Fatalf("not an order of %d bytes: %.2000s", size, data)
			}
			_, err := packer.Write(data)
			rig.Check(t, err)
		}
		rig.Check(t, packer.Close())
		if left := float64(packed.Len()) / float64(count*size); left < 0.35 {
			t.Errorf("orders of %d bytes compress to %.2f of their size", size, left)
		}
	}
}
