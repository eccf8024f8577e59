package main

import (
	"bytes"
	"errors"
	"iter"
	"time"

	"github.com/waggle/waggle/api"
)

// moment is a flag's time: a date or time, or how long ago, as in 90m or 7d.
type moment time.Time

func (m *moment) UnmarshalText(text []byte) error {
	at, err := parseMoment(text, api.ParseSince)
	*m = moment(at)
	return err
}

// lastMoment is a moment that ends a period, and so includes the whole day or minute that it names.
type lastMoment time.Time

func (m *lastMoment) UnmarshalText(text []byte) error {
	at, err := parseMoment(text, api.ParseUntil)
	*m = lastMoment(at)
	return err
}

// comingMoment is a flag's time in the future: a date or time, or how long from now.
type comingMoment time.Time

func (m *comingMoment) UnmarshalText(text []byte) error {
	var ahead span
	if ahead.UnmarshalText(text) == nil {
		*m = comingMoment(time.Now().Add(ahead.Duration))
		return nil
	}
	return (*moment)(m).UnmarshalText(text)
}

func parseMoment(text []byte, parse func(string, *time.Location) (time.Time, error)) (time.Time, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return time.Time{}, errors.New("it is empty: give a time, or leave the flag out")
	}
	var ago span
	if ago.UnmarshalText(text) == nil {
		return time.Now().Add(-ago.Abs()).UTC(), nil
	}
	return parse(string(text), time.UTC)
}

type periodFlags struct {
	Since moment     `placeholder:"TIME" help:"From this time in UTC (2027-01-31, 2027-01-31T09:30), or this long ago (90m, 7d)."`
	Until lastMoment `placeholder:"TIME" help:"Up to this time. A date or a minute counts whole."`
}

func (p periodFlags) period() api.Period {
	return api.Period{Since: time.Time(p.Since), Until: time.Time(p.Until)}
}

// listFlags is embedded in the commands that print a list that may be long.
type listFlags struct {
	Limit uint `default:"50" help:"Print at most this many, newest first. 0 is all."`
	jsonFlag
}

// showList prints the start of a list, and says so if it is empty or goes on.
func showList[T any](out *output, flags listFlags, list iter.Seq2[T, error], none string, render func([]T) view) error {
	var items []T
	for item, err := range list {
		if err != nil {
			return err
		}
		if flags.Limit > 0 && uint(len(items)) == flags.Limit {
			defer out.note("There are more: raise --limit, or give 0 for all.")
			break
		}
		items = append(items, item)
	}
	if len(items) == 0 {
		out.note("%s", none)
	}
	return out.show(flags.JSON, items, render(items))
}
