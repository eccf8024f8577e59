package main

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/wire"
)

// shapedWebhooks each have a Where and an Omit. The condition holds for every order,
// since a run ends when all have arrived everywhere, so none of the work is spared.
func shapedWebhooks(count int) []api.WebhookRequest {
	shape := api.Shape{
		Where: jsontext.Value(`{"State":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15],"Total":{"Min":0},"Items.Quantity":{"Min":1}}`),
		Omit:  api.List{"PaymentId", "Customer.Email", "Customer.Street", "Items.Price"},
	}
	return slices.Repeat([]api.WebhookRequest{{Format: wire.Billbee, Shape: shape}}, count)
}

// sentTo returns the orders without what some webhooks, which are all alike, omit.
// It goes by the last name of each path, which is never that of an object's first member.
func (o orders) sentTo(webhooks []api.WebhookRequest) orders {
	if len(webhooks) == 0 || len(webhooks[0].Omit) == 0 {
		return o
	}
	var names []string
	for _, path := range webhooks[0].Omit {
		names = append(names, path[strings.LastIndexByte(path, '.')+1:])
	}
	omitted := regexp.MustCompile(`,"(` + strings.Join(names, "|") + `)":("[^"]*"|[\d.]+)`)
	var sent orders
	for _, tail := range o.tails {
		sent.tails = append(sent.tails, omitted.ReplaceAll(tail, nil))
	}
	return sent
}

// shaped compares 20 webhooks that look into each order with 20 that do not. Bulk calls
// are the harder case, since publishing then takes little of the time.
func (b *bench) shaped(ctx context.Context) error {
	for _, plain := range []struct {
		workload
		how string
	}{{oneStandard(), "one event a call"}, {bulk(), "100 events a call"}} {
		plain.size = 2000
		plain.webhooks = webhooks(20, wire.Billbee)
		shaped := plain.workload
		shaped.webhooks = shapedWebhooks(20)
		sides, err := b.interleave(
			b.fresh(ctx, b.startWaggle, shaped, "shaped-"+plain.name),
			b.fresh(ctx, b.startWaggle, plain.workload, "unshaped-"+plain.name))
		if err != nil {
			return err
		}
		name := "20 `billbee` webhooks with a `Where` and an `Omit`, orders of 2 KB, " + plain.how + ": "
		b.add(ratio(name+"deliveries a second, against plain ones", sides[0].rate(), sides[1].rate(), 0.5))
		b.add(figure(name+"peak memory", sides[0].peakMB(), unitMB).noting("plain ones: %s", unitMB.format(sides[1].peakMB())))
	}
	return nil
}
