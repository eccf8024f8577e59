package console

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/waggle/waggle/internal/gateway"
)

func TestChartsAreToScale(t *testing.T) {
	t.Parallel()
	v, err := newViews(Path)
	check(t, err)
	r := v.reader("en", "Asia/Kolkata")
	_, day, _, _ := r.spans()
	rapid.Check(t, func(t *rapid.T) {
		series, most := make([]gateway.Activity, day.steps), rapid.Int64Range(0, 1e9).Draw(t, "most")
		var values []int64
		var highest int64
		for i := range series {
			series[i] = gateway.Activity{Start: time.Unix(0, 0).Add(time.Duration(i) * day.step), Delivered: 1, Events: rapid.Int64Range(0, most).Draw(t, "events")}
			if n := series[i].Events; n > 0 {
				values, highest = append(values, n), max(highest, n)
			}
		}
		var page overviewPage
		page.addCharts(r, day, series)

		top := roundTop(highest)
		if top < highest || top > 2*max(highest, 1) || top%2 != 0 || len(page.Delivered.Bars) != len(values) || len(page.Failed.Bars) != 0 {
			t.Fatalf("%v are drawn up to %d as %v", values, top, page.Delivered.Bars)
		}
		for i, b := range page.Delivered.Bars {
			if want := max(100*float64(values[i])/float64(top), 2); math.Abs(float64(b.Height)-want) > 1e-6 || b.Y < 0 || b.X+b.Width > 100 {
				t.Fatalf("%d of %d is drawn as %v", values[i], top, b)
			}
		}
		// The day starts at 05:30 there.
		if first := page.Delivered.Ticks[0]; first.Text != "08:00" || first.At.String() != "10.42%" {
			t.Fatalf("the first tick is %v", first)
		}
	})
}
