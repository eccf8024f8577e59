package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
)

// troubledReceiver collects the lanes that have trouble with one origin.
type troubledReceiver struct {
	api.FailingReceiver
	lanes []models.LaneID
	// failingSince is the earliest among the lanes. witness is the lane that has been failing longest, or the first lane if none is failing.
	// Its last error is the one shown.
	failingSince models.Millis
	witness      models.LaneID
}

// troubledReceivers groups lanes by origin. The key is models.DirectLane of the origin in account 0, which can be derived both from a
// webhook's URL and from the id of a direct lane. So the URLs of direct sends need not be read.
type troubledReceivers map[models.LaneID]*troubledReceiver

func (t troubledReceivers) include(key, lane models.LaneID, failingSince models.Millis, open models.OpenCounts) *troubledReceiver {
	receiver := t[key]
	if receiver == nil {
		receiver = &troubledReceiver{witness: lane}
		t[key] = receiver
	}
	receiver.lanes = append(receiver.lanes, lane)
	receiver.Pending += open.Pending
	receiver.Failed += open.Failed
	if failingSince != 0 && (receiver.failingSince == 0 || failingSince < receiver.failingSince) {
		receiver.failingSince = failingSince
		receiver.witness = lane
	}
	return receiver
}

// worstFirst sorts the receivers: those that still fail come before those that work again, and within each group those that affect the most
// accounts come first.
func (t troubledReceivers) worstFirst() []*troubledReceiver {
	for _, receiver := range t {
		receiver.Accounts = len(models.AccountsOf(receiver.lanes))
	}
	return slices.SortedFunc(maps.Values(t), func(a, b *troubledReceiver) int {
		return cmp.Or(
			cmp.Compare(min(b.failingSince, 1), min(a.failingSince, 1)),
			cmp.Compare(b.Accounts, a.Accounts),
			cmp.Compare(b.Pending+b.Failed, a.Pending+a.Failed),
			cmp.Compare(a.witness, b.witness),
		)
	})
}

func (g *Gateway) addFailingReceivers(ctx context.Context, overview *api.Overview, webhooks []models.WebhookSummary, open map[models.LaneID]models.OpenCounts) error {
	receivers := troubledReceivers{}
	for _, w := range webhooks {
		if w.State() != api.WebhookFailing && open[w.Lane].Failed == 0 {
			continue
		}
		origin := egress.Origin(g.store.URIOf(w))
		receiver := receivers.include(models.DirectLane(0, origin), w.Lane, w.FailingSince, open[w.Lane])
		receiver.Origin = origin
		receiver.Webhooks++
	}
	if err := g.addDirectSends(ctx, receivers, open); err != nil {
		return err
	}
	overview.ReceiverCount = len(receivers)
	worst := firstRows(receivers.worstFirst())
	lastErrors, err := g.lastErrors(ctx, worst)
	if err != nil {
		return err
	}
	for _, receiver := range worst {
		if receiver.Webhooks == 0 {
			url, err := g.store.SomeURLOf(ctx, receiver.witness)
			if err != nil && !errors.Is(err, models.ErrDamaged) {
				return err
			}
			receiver.Origin = egress.Origin(url)
		}
		receiver.FailingSince = receiver.failingSince.Optional()
		receiver.LastError = lastErrors[receiver.witness]
		overview.Receivers = append(overview.Receivers, receiver.FailingReceiver)
	}
	return nil
}

// addDirectSends adds the troubled lanes of direct sends. It leaves out a lane with no pending or failed deliveries, which may never send
// again and so would count as failing forever.
func (g *Gateway) addDirectSends(ctx context.Context, receivers troubledReceivers, open map[models.LaneID]models.OpenCounts) error {
	failing, err := g.store.FailingDirectLanes(ctx)
	failingSince := make(map[models.LaneID]models.Millis, len(failing))
	for _, lane := range failing {
		failingSince[lane.ID] = lane.FailingSince
	}
	for lane, counts := range open {
		if lane.Direct() && (failingSince[lane] != 0 || counts.Failed > 0) {
			receivers.include(lane-models.FirstLane(lane.Account()), lane, failingSince[lane], counts)
		}
	}
	return err
}

func (g *Gateway) lastErrors(ctx context.Context, receivers []*troubledReceiver) (map[models.LaneID]string, error) {
	witnesses := make([]models.LaneID, len(receivers))
	for i, receiver := range receivers {
		witnesses[i] = receiver.witness
	}
	states, err := g.store.LaneStatesOf(ctx, witnesses)
	byLane := make(map[models.LaneID]string, len(states))
	for _, state := range states {
		byLane[state.ID] = cmp.Or(state.Damage, state.LastError)
	}
	return byLane, err
}
