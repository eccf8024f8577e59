package demo

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
)

// firstID makes ids of 15 digits, as Billbee's are.
const firstID = 100_000_000_000_000

// cents is an amount that is written with two decimals, as in 23.80.
type cents int

func (c cents) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%02d", c/100, c%100), nil
}

type address struct {
	Company, Street, HouseNumber, Zip, City, CountryISO2, Email string
}

type article struct {
	ID         int64 `json:"Id"`
	SKU, Title string
	Price      cents
}

type orderItem struct {
	Product               article
	Quantity              int
	TotalPrice, TaxAmount cents
}

type order struct {
	BillBeeOrderID                  int64 `json:"BillBeeOrderId"`
	OrderNumber, State              string
	CreatedAt                       time.Time
	TotalCost, ShippingCost         cents
	Currency, PaymentMethod, Shop   string
	InvoiceAddress, ShippingAddress address
	OrderItems                      []orderItem
	Comment                         string `json:",omitzero"`
}

// chance is a random source that is seeded by a number, so that the same number always gives the same values.
type chance struct{ *rand.Rand }

func chanceFor(n int) chance {
	return chance{rand.New(rand.NewPCG(uint64(n), firstID))} //nolint:gosec // It must be repeatable.
}

func pick[T any](c chance, choices ...T) T {
	return choices[c.IntN(len(choices))]
}

func (c chance) address() address {
	place := pick(c, [3]string{"80331", "München", "DE"}, [3]string{"50667", "Köln", "DE"}, [3]string{"40213", "Düsseldorf", "DE"},
		[3]string{"35390", "Gießen", "DE"}, [3]string{"8001", "Zürich", "CH"}, [3]string{"3100", "St. Pölten", "AT"})
	return address{
		Company:     pick(c, "Bäckerei", "Café", "Gärtnerei", "Bürobedarf", "Tee & Gewürze") + pick(c, " am Markt", " Süd", " zur Mühle", " im Grünen"),
		Street:      pick(c, "Königstraße", "Am Mühlbach", "Schloßallee", "Gärtnerweg", "Große Bleiche"),
		HouseNumber: strconv.Itoa(1+c.IntN(120)) + pick(c, "", "", "a"),
		Zip:         place[0], City: place[1], CountryISO2: place[2],
		Email: fmt.Sprintf("einkauf%d@example.com", c.IntN(9000)),
	}
}

func (c chance) article() article {
	kind := c.IntN(6)
	title := []string{
		"Gewürzmühle aus Nussbaum", "Teekanne 1,2 l", "Espressotassen, 6 Stück",
		"Küchenwaage", "Geschirrtuch <Leinen>", `Springform 10"`,
	}[kind]
	return article{ID: firstID + 700 + int64(kind), SKU: fmt.Sprintf("KU-%d", 1000+kind), Title: title, Price: cents(690 + 850*kind)}
}

func (c chance) order(n int, state string, at time.Time) order {
	o := order{
		BillBeeOrderID: firstID + int64(n), OrderNumber: strconv.Itoa(10001 + n), State: state,
		CreatedAt: at.UTC().Truncate(time.Second), TotalCost: 490, ShippingCost: 490, Currency: "EUR",
		PaymentMethod: pick(c, "Überweisung", "Lastschrift", "Kreditkarte"), Shop: pick(c, "Webshop", "Marktplatz"),
		InvoiceAddress: c.address(), ShippingAddress: c.address(),
		Comment: pick(c, "", "", "", "Bitte an der Rückseite klingeln.\nDanke 🙂"),
	}
	for range 1 + c.IntN(4) {
		item := orderItem{Product: c.article(), Quantity: 1 + c.IntN(3)}
		item.TotalPrice = item.Product.Price * cents(item.Quantity)
		item.TaxAmount = item.TotalPrice * 19 / 119
		o.OrderItems, o.TotalCost = append(o.OrderItems, item), o.TotalCost+item.TotalPrice
	}
	return o
}

// Order returns the made-up shop's order number n, the same at every call. It has about 1 KB.
func Order(n int, state string, at time.Time) jsontext.Value {
	return encode(chanceFor(n).order(n, state, at))
}

// happenings returns the events around the arrival of order number n.
func happenings(n int, now time.Time) []api.NewEvent {
	events := []api.NewEvent{{Event: "order.created", Data: Order(n, "ordered", now)}}
	for i, state := range []string{"paid", "shipped"} {
		if earlier := n - 3*(i+1); earlier > 0 {
			events = append(events, api.NewEvent{Event: "order.updated", Data: Order(earlier, state, now)})
		}
	}
	c := chanceFor(-n)
	switch c.IntN(4) {
	case 0:
		return append(events, api.NewEvent{Event: "customer.created", Data: encode(c.address())})
	case 1:
		return append(events, api.NewEvent{Event: "article.updated", Data: encode(c.article())})
	default:
		stock := struct {
			SKU          string
			StockCurrent int
		}{c.article().SKU, c.IntN(200)}
		return append(events, api.NewEvent{Event: "stockarticle.updated", Data: encode(stock)})
	}
}

func encode(value any) jsontext.Value {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // The shop's own types always encode.
	}
	return text
}
