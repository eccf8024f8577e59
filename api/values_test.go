package api_test

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/waggle/waggle/api"
)

func TestParseTime(t *testing.T) {
	t.Parallel()
	for want, texts := range map[string][]string{
		"0001-01-01T00:00:00Z":     {"", " "},
		"2027-02-01T00:00:00Z":     {"2027-02-01", " 2027-02-01\r\n", "1.2.2027", "01.02.2027"},
		"2027-02-01T09:30:00.123Z": {"2027-02-01T09:30:00.123Z", "2027-02-01T10:30:00.1230000+01:00", "2027-02-01T10:30:00.123 01:00"},
		"2027-02-01T09:30:00Z": {
			"2027-02-01T09:30:00Z", "2027-02-01t09:30:00z", "2027-02-01 09:30:00", "2027-02-01T09:30", "1.2.2027 9:30",
			"2027-02-01T10:30:00+01:00", "2027-02-01T10:30:00+0100", "2027-02-01T04:30-05:00",
			"2027-02-01T10:30:00 01:00", "2027-02-01T10:30:00 0100", "2027-02-01T10:30 01:00", "2027-02-01 10:30:00 01:00",
		},
	} {
		for _, text := range texts {
			if got, err := api.ParseTime(text); err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("ParseTime(%q) = %v, %v; want %s", text, got, err, want)
			}
		}
	}
	for _, text := range []string{"now", "01/02/2027", "1.2.27", "2027-02-30", "2027-02-01T25:00", "1800000000", "2027-02-01 0930"} {
		if got, err := api.ParseTime(text); err == nil {
			t.Errorf("ParseTime(%q) = %v, want an error", text, got)
		}
	}
}

func TestIsEmpty(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]bool{
		"": true, "null": true, "[]": true, "[\r\n ]": true, "{}": false, "[[]]": false, "[0]": false, `""`: false,
	} {
		if got := api.IsEmpty(jsontext.Value(value)); got != want {
			t.Errorf("IsEmpty(%s) = %t", value, got)
		}
	}
}
