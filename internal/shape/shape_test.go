package shape_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waggle/waggle/internal/shape"
)

const order = `{"Id":12345678901234567890,"State":3.0,"TotalCost":1.50e2,"Seller":{"ShopId":7,"Name":"M\u00fcller"},` +
	`"Items":[{"Sku":"A-1","Count":1},{"Sku":"B-2","Count":5,"Note":"x"}],"Tags":["vip","new"],"None":[],"ShippedAt":null,` +
	`"PaidAt":"2026-03-01T10:00:00Z","Straße":"Weg 1","meta.mail":"a@b"}`

func TestWhere(t *testing.T) {
	t.Parallel()
	document := shape.Parse([]byte(order))
	for want, conditions := range map[bool][]string{
		true: {
			``, `null`, `{}`, `[ ]`, `{"State":[3,4],"Seller.ShopId":7,"TotalCost":{"Min":100}}`,
			`{"id":12345678901234567890}`, `{"TotalCost":{"min":150,"MAX":150.00}}`, `{"seller.name":"Müller"}`,
			`{"Items.Sku":"A-1","Items.Count":5}`, `{"Tags":"new"}`, `{"Tags":{"Not":"vip"}}`, `{"None":{"Not":"vip","Exists":true}}`,
			`{"Items.Note":{"Exists":false}}`, `{"ShippedAt":{"Exists":true}}`, `{"Nothing":null}`, `{"Nothing":{"Not":1}}`,
			`{"PaidAt":{"Min":"2026-03","Prefix":"2026"}}`, `{"STRAẞE":{"Prefix":"Weg"}}`, `{"Meta.Mail":"a@b"}`,
		},
		false: {
			`{"State":3,"Seller.ShopId":8}`, `{"Id":12345678901234567891}`, `{"State":"3"}`, `{"Seller.Name":"müller"}`,
			`{"Items.Count":{"Min":2,"Max":4}}`, `{"Tags":{"Not":["vip","new"]}}`, `{"ShippedAt":{"Not":null}}`,
			`{"Nothing":{"Not":null}}`, `{"Nothing":{"Max":1}}`, `{"PaidAt":{"Min":1}}`, `{"State":{"Prefix":"3"}}`, `{"Seller":{"Exists":false}}`,
		},
	} {
		for _, condition := range conditions {
			where, err := shape.ParseWhere([]byte(condition))
			if err != nil || where.Holds(document) != want {
				t.Errorf("%s: want %t, error %v", condition, want, err)
			}
		}
	}
}

func listOf(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestRefusalsNameTheCause(t *testing.T) {
	t.Parallel()
	for condition, want := range map[string]string{
		`{"a":1} x`:                           "not valid JSON",
		`"State"`:                             "must be an object",
		`{"a":{"Above":1}}`:                   `a: "Above" is an unknown operator`,
		`{"a":{}}`:                            "object is empty",
		`{"a":[]}`:                            "list is empty",
		`{"a":[[1]]}`:                         "a value must be",
		`{"a":{"Min":true}}`:                  "Min must be a number or a string",
		`{"a":{"Min":1,"Max":"2"}}`:           "both be numbers",
		`{"a":{"Min":10,"Max":9}}`:            "Min is above Max",
		`{"a":{"Min":1,"min":2}}`:             "min is given twice",
		`{"a":{"Prefix":1}}`:                  "Prefix must be a string",
		`{"a":{"Exists":"yes"}}`:              "Exists must be true or false",
		`{"a":1e99999999999999999999}`:        "exponent",
		`{"a":1,"A":2}`:                       `"A" is given twice`,
		`{"a..b":1}`:                          "empty name",
		`{"Items[0].Sku":1}`:                  "member names only",
		`{"$.a":1}`:                           "member names only",
		`{"a.*":1}`:                           "member names only",
		`{` + listOf(51, `"p%d":1`) + `}`:     "51 paths, and the limit is 50",
		`{"a":[` + listOf(1001, `%d`) + `]}`:  "a: it has 1001 values, and the limit is 1000",
		`{"` + listOf(200, `n%d`) + `":true}`: "longer than 500 bytes",
	} {
		if _, err := shape.ParseWhere([]byte(condition)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", condition, err, want)
		}
	}
	largest := `{` + listOf(50, `"p%d":[`+listOf(1000, "%d")+`]`) + `}`
	if _, err := shape.ParseWhere([]byte(largest)); err != nil {
		t.Error(err)
	}
	if _, err := shape.ParseSelection(strings.Split(listOf(51, "p%d"), ",")); err == nil {
		t.Error("51 paths were taken")
	}
}

func TestFields(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ data, only, omit, want string }{
		{order, "totalcost items.sku ID", "", `{"Id":12345678901234567890,"TotalCost":1.50e2,"Items":[{"Sku":"A-1"},{"Sku":"B-2"}]}`},
		{order, "Seller meta", "Seller.ShopId", `{"Seller":{"Name":"M\u00fcller"},"meta.mail":"a@b"}`},
		{order, "Tags.Name State.Name Seller.Nothing", "", `{"Seller":{},"Tags":[]}`},
		{`{"mail":1,"a":2,"M\u0041IL":3,"mail":4}`, "", "Mail", `{"a":2}`},
		{` { "a" : [ 1 , {"b":2} ] , "c" : 3 } `, "", "a.b", `{"a" : [1,{}],"c" : 3}`},
		{`{"secret":1,`, "", "other", `{}`},
	} {
		fields := newFields(t, strings.Fields(tc.only), strings.Fields(tc.omit))
		if got := fields.Apply(shape.Parse([]byte(tc.data))); string(got) != tc.want {
			t.Errorf("only %q, omit %q: got %s", tc.only, tc.omit, got)
		}
	}
}

type failer interface{ Fatal(args ...any) }

func newFields(t failer, only, omit []string) (fields shape.Fields) {
	var err error
	if fields.Only, err = shape.ParseSelection(only); err != nil {
		t.Fatal(err)
	}
	if fields.Omit, err = shape.ParseSelection(omit); err != nil {
		t.Fatal(err)
	}
	return fields
}
