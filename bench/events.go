package main

import (
	"fmt"
	"math/rand/v2"
)

// Each event's Data starts with its serial number, as an order number. No other
// byte of a request is serialMark, so a receiver finds the events without parsing.
const (
	serialMark   = '#'
	serialDigits = 10
	dataHead     = `{"OrderNumber":"`
)

// orders makes the Data of events: shop orders of one exact size.
type orders struct {
	// tails are what follows the serial number. They take turns, and are too many for a compressor's window.
	tails [][]byte
}

func newOrders(size int) orders {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	tails := make([][]byte, min(max(4<<20/size, 8), 4096))
	for i := range tails {
		tails[i] = orderTail(random, size-len(dataHead)-len(orderNumber(0)))
	}
	return orders{tails: tails}
}

func (o orders) tail(serial int) []byte { return o.tails[serial%len(o.tails)] }

func (o orders) appendData(dst []byte, serial int) []byte {
	return append(appendOrderNumber(append(dst, dataHead...), serial), o.tail(serial)...)
}

// appendEvent leaves the event's object open, for more members.
func (o orders) appendEvent(dst []byte, serial int) []byte {
	head := `{"Event":"order.updated","Data":`
	if serial%4 == 0 {
		head = `{"Event":"order.created","Data":`
	}
	return o.appendData(append(dst, head...), serial)
}

func orderNumber(serial int) string { return string(appendOrderNumber(nil, serial)) }

func appendOrderNumber(dst []byte, serial int) []byte {
	number := [1 + serialDigits]byte{serialMark}
	for i := serialDigits; i > 0; i, serial = i-1, serial/10 {
		number[i] = '0' + byte(serial%10)
	}
	return append(dst, number[:]...)
}

// orderTail writes the parts of an order that fit, and fills up to size with a token.
func orderTail(random *rand.Rand, size int) []byte {
	const (
		letters = "abcdefghijklmnopqrstuvwxyz"
		base62  = letters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
		closing = `],"Token":""}`
	)
	text := func(alphabet string, length int) []byte {
		picked := make([]byte, length)
		for i := range picked {
			picked[i] = alphabet[random.IntN(len(alphabet))]
		}
		return picked
	}
	word := func() []byte { return text(letters, 5+random.IntN(7)) }
	price := func() string { return fmt.Sprintf("%d.%02d", random.IntN(500), random.IntN(100)) }

	tail := fmt.Appendf(nil, `","Total":%s`, price())
	header := fmt.Appendf(nil, `,"Id":%d,"State":%d,"Currency":"EUR","PaymentId":"%s","CreatedAt":"2026-%02d-%02dT%02d:%02d:00Z",`+
		`"Customer":{"Name":"%s %s","Email":"%s@%s.example","Street":"%sstraße %d","Zip":"%05d","City":"%s"}`,
		random.Int64(), random.IntN(16), text(base62, 32), 1+random.IntN(12), 1+random.IntN(28), random.IntN(24), random.IntN(60),
		word(), word(), word(), word(), word(), 1+random.IntN(200), random.IntN(100_000), word())
	const items = `,"Items":[`
	if len(tail)+len(header)+len(items)+len(closing) <= size {
		tail = append(tail, header...)
	}
	tail = append(tail, items...)
	for comma := ""; ; comma = "," {
		item := fmt.Appendf(nil, `%s{"Id":"%s","Sku":"%s","Title":"%s %s & %s %s","Quantity":%d,"Price":%s}`,
			comma, text(base62, 27), text(base62, 14), word(), word(), word(), word(), 1+random.IntN(9), price())
		if len(tail)+len(item)+len(closing) > size {
			return fmt.Appendf(tail, `],"Token":"%s"}`, text(base62, size-len(tail)-len(closing)))
		}
		tail = append(tail, item...)
	}
}
