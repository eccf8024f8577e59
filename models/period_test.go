package models_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/rig"
	"github.com/waggle/waggle/models"
)

func TestAPeriodHasExactlyItsEvents(t *testing.T) {
	t.Parallel()
	store, db := openBeside(t)
	account := newAccount(t, store)
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		_, err := store.Append(t.Context(), account, named(slices.Repeat([]string{"a"}, 1+random.IntN(3)*random.IntN(20))...))
		rig.Check(t, err)
		time.Sleep(time.Duration(random.IntN(2)) * time.Millisecond)
	}
	// Retention leaves gaps, also at both ends.
	_, err := db.ExecContext(t.Context(), "DELETE FROM events WHERE last_seq % 3 = 0 OR first_seq = 1 OR last_seq = (SELECT head FROM logs)")
	rig.Check(t, err)
	list := func(period models.Period) []models.Event {
		events, _, err := store.Events(t.Context(), account, models.EventQuery{Period: period, Pattern: "*", Limit: 10_000})
		rig.Check(t, err)
		return events
	}
	all := list(models.Period{})
	near := func() models.Millis { return all[random.IntN(len(all))].CreatedAt + models.Millis(random.IntN(3)-1) }
	for range 60 {
		period := models.Period{Since: near(), Until: near()}
		want := slices.DeleteFunc(slices.Clone(all), func(e models.Event) bool { return e.CreatedAt < period.Since || e.CreatedAt > period.Until })
		if got := list(period); !slices.EqualFunc(got, want, func(a, b models.Event) bool { return a.Seq == b.Seq }) {
			t.Fatalf("%+v has %d events, want %d", period, len(got), len(want))
		}
	}
}
