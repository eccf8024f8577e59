package api_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/waggle/waggle/api"
)

func TestATimeThatWasNeverSetIsNoOpenEnd(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"0001-01-01T00:00:00", "0001-01-01T00:00:00Z", "0001-01-01T00:00:00.0000000+00:00"} {
		_, flagErr := api.ParseUntil(text, time.UTC)
		skipErr := api.Decode([]byte(`{"Until":"`+text+`"}`), &api.SkipRequest{})
		cancelErr := api.Decode([]byte(`{"State":"pending","Since":"`+text+`"}`), &api.DeliveryFilter{})
		for _, err := range []error{flagErr, skipErr, cancelErr} {
			if err == nil || !strings.Contains(err.Error(), "never set") {
				t.Errorf("%s: got the error %v", text, err)
			}
		}
	}
}

func TestParseUntil(t *testing.T) {
	t.Parallel()
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"2027-01-02":             "2027-01-02T22:59:59.999Z",
		"28.3.2027":              "2027-03-28T21:59:59.999Z", // That day has 23 hours.
		"2027-01-02 09:30":       "2027-01-02T08:30:59.999Z",
		"2027-01-02T09:30Z":      "2027-01-02T09:30:59.999Z",
		"2027-01-02T09:30:00Z":   "2027-01-02T09:30:00Z",
		"2027-01-02T09:30:00.25": "2027-01-02T08:30:00.25Z",
		"":                       "0001-01-01T00:00:00Z",
	} {
		if got, err := api.ParseUntil(text, berlin); err != nil || got.Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v, want %s", text, got, err, want)
		}
	}
}
