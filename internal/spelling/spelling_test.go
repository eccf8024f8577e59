package spelling_test

import (
	"testing"

	"github.com/waggle/waggle/internal/spelling"
)

func TestMeant(t *testing.T) {
	t.Parallel()
	known := []string{"Id", "WebHookUri", "Secret", "Description", "IsPaused", "Filters", "Headers", "Properties", "MaxBatchSize", "State"}
	for given, want := range map[string]string{
		"Filter": "Filters", "Fitlers": "Filters", "EventFilters": "Filters", "events": "Filters", "Paused": "IsPaused", "enabled": "IsPaused",
		"WebHookUrl": "WebHookUri", "url": "WebHookUri", "batch_size": "MaxBatchSize", "CustomHeaders": "Headers", "Status": "State",
		"$id": "", "$type": "", "ShopId": "", "Holder": "", "CreatedAt": "", "Name": "", "Comment": "", "AdditionalProperties2": "", "": "",
	} {
		if got, near := spelling.Meant(given, known); got != want || near != (want != "") {
			t.Errorf("%q is taken for %q, want %q", given, got, want)
		}
	}
}
