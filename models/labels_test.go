package models_test

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

func TestAListByLabelAndStateSkipsNothing(t *testing.T) {
	store := open(t)
	account := newAccount(t, store)
	// Long runs of pending sends lie between the few that have arrived. Each tenth has another label.
	arrived := []int{0, 1, 2, 10, 1201, 2398, 2399, 2400, 2401, 3599}
	want := map[models.State][]models.ID{}
	var adding errgroup.Group
	adding.SetLimit(500)
	for i := range 3600 {
		d := models.NewDelivery(store.NewID(), models.DirectLane(account, fmt.Sprint(i%3)), nil, 2)
		state := models.Pending
		if slices.Contains(arrived, i) {
			state = models.Delivered
		}
		label := "other"
		if i%10 != 0 {
			label = "invoice"
			want[state] = append(want[state], d.ID)
		}
		adding.Go(func() error {
			_, err := store.AddDelivery(t.Context(), d, models.Payload{Label: label, Data: []byte("{}")}, models.Idempotency{})
			if err != nil || state == models.Pending {
				return err
			}
			return store.RecordNow(t.Context(), &models.Progress{Lane: d.LaneID, Results: []models.Result{successOf(d)}})
		})
	}
	rig.Check(t, adding.Wait())

	for state, limit := range map[models.State]int{models.Delivered: 3, models.Pending: 1001, models.Failed: 50} {
		var got []models.ID
		query := models.DeliveryQuery{Account: account, Label: "invoice", State: &state, Limit: limit}
		for more := true; more; {
			page, err := store.Deliveries(t.Context(), query)
			rig.Check(t, err)
			for _, d := range page {
				got = append(got, d.ID)
				query.Before = d.ID
			}
			more = len(page) == limit
		}
		slices.Reverse(got)
		if !slices.Equal(got, want[state]) {
			t.Errorf("the state %d lists %d sends, want %d", state, len(got), len(want[state]))
		}
	}
}
