package stencil_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/wire"
)

func fill(template, data string) (string, error) {
	parsed, err := stencil.Parse([]byte(template))
	if err != nil {
		return "", err
	}
	at := time.Date(2027, 1, 31, 9, 30, 0, 0, time.UTC)
	body, err := parsed.Append(nil, "abc", wire.Event{Name: "order.paid", Module: "shop", At: at, Data: []byte(data)})
	return string(body), err
}

func TestFill(t *testing.T) {
	t.Parallel()
	const data = `{"No":"A\u00fc\"1","Total":1.50,"Big":12345678901234567890,"Paid":true,"Gone":null,"Again":"{{No}}","Seller":{"Id":7},"Tags":["a","b"],"Items":[{"Sku":"x"},{"Sku":2}]}`
	for template, want := range map[string]string{
		`{"text": "Order {{No}} is {{$event}}"}`:                     `{"text":"Order A\u00fc\"1 is order.paid"}`,
		`["{{Total}}","{{Big}}","{{Paid}}","{{Gone}}","{{Seller}}"]`: `[1.50,12345678901234567890,true,null,{"Id":7}]`,
		`["{{Total}} {{Paid}} <{{Gone}}> {{Seller}} {{Tags}}"]`:      `["1.50 true <> {\"Id\":7} [\"a\",\"b\"]"]`,
		`["{{Nothing}}","<{{Nothing.More}}>"]`:                       `["","<>"]`,
		`["{{ seller.ID }}","{{$EVENT}}"," {{Total}}"]`:              `[7,"order.paid"," 1.50"]`,
		`["{{Again}}","{{Again}}{{Again}}"]`:                         `["{{No}}","{{No}}{{No}}"]`,
		`["{{Items.Sku}}","Items: {{Items.Sku}}"]`:                   `[["x",2],"Items: x, 2"]`,
		`["{{$id}} {{$module}} {{$time}}"]`:                          `["abc shop 2027-01-31T09:30:00.000Z"]`,
		`{"z":1.0,"a":{"b":{"c":"\u00e4}}"}},"d":"{{$data}}"}`:       `{"z":1.0,"a":{"b":{"c":"\u00e4}}"}},"d":` + data + `}`,
		`["\"\n\u007b{Total}}\\"]`:                                   `["\"\n1.50\\"]`,
	} {
		if got, err := fill(template, data); got != want || err != nil {
			t.Errorf("%s gives\n%s, %v; want\n%s", template, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for template, want := range map[string]string{
		``:                     "JSON object",
		`"{{No}}"`:             "JSON object",
		`{"a":{{No}}}`:         "JSON object",
		`{"a":1,"a":2}`:        "twice",
		`{"{{No}}":1}`:         "member name",
		`["{{No}"]`:            "two braces",
		`["{{{No}}}"]`:         "two braces",
		`["{{}}"]`:             "unknown placeholder",
		`["{{$evnt}}"]`:        "$evnt",
		`["{{#each Items}}"]`:  "#each",
		`["{{No | upper}}"]`:   "unknown placeholder",
		`["{{Items[0].Sku}}"]`: "Items[0].Sku",
		`["` + strings.Repeat("{{a}}", 101) + `"]`: "101 placeholders",
		`["` + strings.Repeat("a", 16<<10) + `"]`:  "limit is 16384",
	} {
		if _, err := stencil.Parse([]byte(template)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: the error is %v, want one with %q", template, err, want)
		}
	}
}

func TestBodyIsBounded(t *testing.T) {
	t.Parallel()
	data := `{"A":"` + strings.Repeat("x", 100<<10) + `"}`
	if body, err := fill(`["{{A}}","{{$data}}"]`, data); err != nil || len(body) > stencil.Limit(len(data)) {
		t.Errorf("twice the Data gives %d bytes, %v", len(body), err)
	}
	if _, err := fill(`["{{A}}{{A}}{{A}}"]`, data); err == nil {
		t.Error("three times the Data passed")
	}
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // The tests pass valid text.
	return string(text)
}

func TestValuesStayText(t *testing.T) {
	t.Parallel()
	pieces := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`"`, `\`, "{{", "}}", "{{B}}", "{{$data}}", `","x":"`, "\n"})))
	rapid.Check(t, func(t *rapid.T) {
		a := strings.Join(pieces.Draw(t, "a"), "")
		b := strings.Join(pieces.Draw(t, "b"), "")
		body, err := fill(`["<{{A}}{{B}}>","{{A}}"]`, encode(map[string]string{"A": a, "B": b}))
		var got []string
		if err != nil || json.Unmarshal([]byte(body), &got) != nil || !slices.Equal(got, []string{"<" + a + b + ">", a}) {
			t.Fatalf("the body is %s, %v", body, err)
		}
	})
}

// stringsOf returns the strings in a body by their JSON pointer.
func stringsOf(t *testing.T, body string) map[string]string {
	found := map[string]string{}
	decoder := jsontext.NewDecoder(strings.NewReader(body))
	for decoder.InputOffset() < int64(len(body)) {
		token, err := decoder.ReadToken()
		if err != nil {
			t.Fatalf("%v in %s", err, body)
		}
		if token.Kind() == '"' {
			found[string(decoder.StackPointer())] = token.String()
		}
	}
	return found
}

func TestStartersShowValuesOnlyAsPlainText(t *testing.T) {
	t.Parallel()
	const name = "<!channel> @everyone [pay](https://example.com)"
	data := `{"OrderNumber":"` + name + `","Customer":{"Name":"` + name + `"},"TotalCost":"` + name + `","Currency":"` + name + `"}`
	for _, starter := range stencil.Starters() {
		body, err := fill(starter.Text, data)
		if err != nil || !strings.Contains(body, name) {
			t.Fatalf("%s gives %s, %v", starter.Name, body, err)
		}
		texts := stringsOf(t, body)
		for pointer, text := range texts {
			parent, isText := strings.CutSuffix(pointer, "/text")
			plain := map[string]bool{
				"Slack":   texts[parent+"/type"] == "plain_text",
				"Teams":   texts[parent+"/type"] == "TextRun",
				"Discord": strings.HasSuffix(parent, "/footer") && strings.Contains(body, `"allowed_mentions":{"parse":[]}`),
			}
			if strings.Contains(text, name) && (!isText || !plain[starter.Name]) {
				t.Errorf("%s has a value at %s", starter.Name, pointer)
			}
		}
	}
}
