package client_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type Shipment struct {
	OrderNumber string `json:"orderNumber"`
	Carrier     string `json:"carrier"`
	Parcels     int    `json:"parcels,omitempty"`
}

var OrderShipped = client.EventType[Shipment]{
	Name:        "order.shipped",
	Description: "An order has left the warehouse.",
	Example:     Shipment{OrderNumber: "10001", Carrier: "DHL"},
}

// This needs a gateway, and the variables of its admin.env.
func ExampleEventType() {
	ctx := context.Background()
	c, err := client.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	if err := OrderShipped.Declare(ctx, c); err != nil {
		log.Fatal(err)
	}
	queued, err := OrderShipped.Emit(ctx, c, Shipment{OrderNumber: "10002", Carrier: "DPD"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("queued for", queued, "webhooks")
}

// With a key from your own data, even a restart of your program publishes nothing twice.
func ExampleEventType_Event() {
	event, err := OrderShipped.Event(Shipment{OrderNumber: "10002", Carrier: "Stadt & Land"})
	if err != nil {
		log.Fatal(err)
	}
	event.IdempotencyKey = "shipped-10002"
	fmt.Println(event.Event, event.Data)
	// Output: order.shipped {"orderNumber":"10002","carrier":"Stadt & Land"}
}

// This needs a gateway, and the variables of its admin.env.
func ExampleClient_Deliveries() {
	c, err := client.FromEnv()
	if err != nil {
		log.Fatal(err)
	}
	failed := api.DeliveryFilter{State: api.Failed, Period: api.Period{Since: time.Now().Add(-24 * time.Hour)}}
	for delivery, err := range c.Deliveries(context.Background(), failed) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(delivery.ID, delivery.URL)
	}
}

func ExampleReceiver() {
	server := httptest.NewServer(client.Receiver{
		Secret: "my_webhook_secret_12345678901234567890",
		Handle: func(_ context.Context, d client.Delivery) error {
			shipments, err := OrderShipped.Decode(d)
			fmt.Println(d.ID, shipments)
			return err
		},
	})
	defer server.Close()

	// What a gateway sends: the handshake, and then a signed delivery.
	handshake, _ := http.NewRequest(http.MethodGet, server.URL+"?echo=hello%0A", nil)
	delivery, _ := http.NewRequest(http.MethodPost, server.URL, strings.NewReader(
		`{"Id":"97a25f27","Attempt":1,"Notifications":[{"Action":"order.shipped","orderNumber":"10002","carrier":"DPD"}]}`))
	delivery.Header.Set("ms-signature", "sha256=D82D05C6CB40AACF3CBFFC22A128F09D76CA0E67C9426F55A39351515B8A5039")
	for _, request := range []*http.Request{handshake, delivery} {
		if answer, err := http.DefaultClient.Do(request); err == nil {
			_, _ = io.Copy(os.Stdout, answer.Body)
			answer.Body.Close()
		}
	}
	// Output:
	// hello
	// 97a25f27 [{10002 DPD 0}]
}
