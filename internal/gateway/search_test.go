package gateway

import "testing"

func TestSearchFindsWhatWasCopiedFromIndentedJSON(t *testing.T) {
	t.Parallel()
	data := []byte(`{"OrderNumber":"10001","Buyer":{"Name":"M\u00fcller, Hans","Note":"say \"hi\": now"},"Total":23.80,"Tags":["a b","c"]}`)
	for text, want := range map[string]bool{
		`"OrderNumber": "10001"`:                  true,
		`"ordernumber" : "10001",`:                true,
		`OrderNumber": "10001`:                    true,
		`"OrderNumber": "10001",   "Buyer": {`:    true,
		`"Name": "M\u00fcller, Hans"`:             true,
		`"Name": "Müller, Hans"`:                  true,
		`"Note": "say \"hi\": now"   },`:          true,
		`say "hi": now`:                           true,
		`"Total": 23.80`:                          true,
		`"Tags": [     "a b",     "c"   ]`:        true,
		`"OrderNumber": "1000"`:                   false,
		`"Total": "10001"`:                        false,
		`"Order Number": "10001"`:                 false,
		`"Name": "Müller,Hans"`:                   false,
		`"OrderNumber": "10001", "Total": 23.80,`: false,
	} {
		if got := newSearch(text).match(data); got != want {
			t.Errorf("the search for %s gave %v, want %v", text, got, want)
		}
	}
}

func TestSearchFindsLettersHoweverTheyAreSpelt(t *testing.T) {
	t.Parallel()
	for _, data := range []string{`{"City":"İstanbul 34000"}`, `{"City":"\u0130stanbul 34000"}`, `{"City":"\u0049stanbul 3\u0034000"}`} {
		for text, want := range map[string]bool{"İstanbul": true, "istanbul": true, "34000": true, "izmir": false, "35000": false} {
			if got := newSearch(text).match([]byte(data)); got != want {
				t.Errorf("the search for %s in %s gave %v, want %v", text, data, got, want)
			}
		}
	}
}

func TestSearchJoinsLettersWithTwoSmallForms(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"DIYARBAKIR", "DİYARBAKIR", "diyarbakır", "οδος"} {
		if !newSearch(text).match([]byte(`{"City":"Diyarbakır","Street":"ΟΔΟΣ"}`)) {
			t.Errorf("%s was not found", text)
		}
	}
}
