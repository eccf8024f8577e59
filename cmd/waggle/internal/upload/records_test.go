package upload

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// spellScan spells what a scanner finds as line:Data for each event, and then its error.
func spellScan(input, each string) string {
	var found []string
	s := newScanner(iotest.HalfReader(strings.NewReader(input)), "order.updated", each)
	for {
		it, err := s.next()
		switch {
		case errors.Is(err, io.EOF):
			return strings.Join(found, " ")
		case err != nil:
			return strings.Join(append(found, err.Error()), " ")
		}
		found = append(found, fmt.Sprintf("%d:%s", it.line, it.event.Data))
	}
}

func TestEach(t *testing.T) {
	t.Parallel()
	const page = "{\"Paging\":{\"Data\":[{}]},\n\"Data\":[{\"n\":1},\n{\"n\":2.50}],\"ErrorCode\":0}"
	for _, tc := range []struct{ input, each, want string }{
		{page, "Data", `2:{"n":1} 3:{"n":2.50}`},
		{page + "\n" + page, ".data[]", `2:{"n":1} 3:{"n":2.50} 5:{"n":1} 6:{"n":2.50}`},
		{`[{"a":{"b":[{"n":1}]}},{"a":[{"b":` + "\n" + `{"n":2}},{"b":[]}]}]`, "a.b", `1:{"n":1} 2:{"n":2}`},
		{`{"Paging":{},"Data":[{}]}`, ".", `1:{"Paging":{},"Data":[{}]}`},
		{`{"Data":[]}`, "Data", ""},
		{page, "Orders", `line 3 (event 1): the object that ends here has no member "Orders", which --each names`},
		{`{"Data":[{}]}` + "\n{}", "Data", `1:{} line 2: the object that ends here has no member "Data", which --each names`},
		{`{"Data":null}`, "Data", "line 1: an event must be a JSON object, not null"},
		{`{"Data":[{}]`, "Data", "1:{} line 1 (event 2): the input ends in the middle of its JSON"},
		{"\x1f\x8b\x08\x00\x00\x00\x00\x00", "", "the input cannot be read: it is compressed with gzip: unpack it first (the API unpacks a body once, if it has the header Content-Encoding: gzip)"},
		{"{\x00}\x00", "", "the input cannot be read: it is UTF-32, or UTF-16 without a byte order mark: convert it to UTF-8"},
	} {
		if got := spellScan(tc.input, tc.each); got != tc.want {
			t.Errorf("%q with --each %s:\n got %s\nwant %s", tc.input, tc.each, got, tc.want)
		}
	}
}

func TestPagesAreToldFromRecords(t *testing.T) {
	t.Parallel()
	for object, want := range map[string]string{
		`{"Paging":{"Page":1},"ErrorMessage":null,"ErrorCode":0,"ErrorDescription":0,"Data":[{"Id":1}]}`: "Data",
		`{"Paging":{},"Data":[]}`:                            "Data",
		`{"orders":[ {"id":1}]}`:                             "orders",
		`{"Items":[{"Id":1}],"Next":null}`:                   "Items",
		`{"object":"list","data":[{}],"has_more":false}`:     "data",
		`{"errors":[],"links":[{}],"rows":[{}],"total":100}`: "rows",
		`{"OrderNumber":"1","OrderItems":[{"Sku":"a"}]}`:     "",
		`{"Id":1,"Status":"paid","Items":[{}],"Total":3}`:    "",
		`{"Tags":["a"]}`:                                     "",
		`{"Tags":[]}`:                                        "",
		`{}`:                                                 "",
	} {
		got := spellScan(object, "")
		if refused := strings.Contains(got, `--each "`+want+`"`); want != "" && !refused || want == "" && got != "1:"+object {
			t.Errorf("%s gives %s", object, got)
		}
	}
}
