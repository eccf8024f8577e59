package main

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// report is all that the benchmark found. It is also the output of --json.
type report struct {
	Command     string
	Machine     machine
	Runs        int
	RunSeconds  float64
	Scale       float64
	Comparisons []comparison
	Checks      []check
	// Failures are the scenarios that did not get to their end, such as for a lost event.
	Failures []string
}

// comparison is a workload on waggle and on the ceiling.
type comparison struct {
	Name, Group, Title string
	// Share is waggle's median deliveries a second over the ceiling's.
	Share       float64
	TargetShare float64 `json:",omitzero"`
	// LagMs is waggle's median latency less the ceiling's.
	LagMs       float64
	TargetLagMs float64 `json:",omitzero"`
	// TargetRate is in deliveries a second.
	TargetRate float64 `json:",omitzero"`
	// Holds is nil without a target.
	Holds           *bool
	Waggle, Ceiling series
}

// check is a figure of a flat-cost scenario.
type check struct {
	What  string
	Value float64
	Unit  unit
	Note  string `json:",omitzero"`
	// Holds is nil without a bound.
	Bound string `json:",omitzero"`
	Holds *bool
}

func figure(what string, value float64, u unit) check {
	return check{What: what, Value: value, Unit: u}
}

func under(what string, value, bound float64, u unit) check {
	return check{What: what, Value: value, Unit: u, Bound: fmt.Sprintf("under %g%s", bound, u.suffix()), Holds: new(value < bound)}
}

func none(what string, count int64) check {
	return check{What: what, Value: float64(count), Unit: unitCount, Bound: "none", Holds: new(count == 0)}
}

// ratio checks one rate against another.
func ratio(what string, rate, other, least float64) check {
	c := figure(what, rate/other, unitRatio).against(rate, other)
	c.Bound, c.Holds = fmt.Sprintf("at least %.2f", least), new(c.Value >= least)
	return c
}

func (c check) against(rate, other float64) check {
	return c.noting("%s against %s a second", whole(rate), whole(other))
}

func (c check) noting(format string, args ...any) check {
	c.Note = fmt.Sprintf(format, args...)
	return c
}

func (c check) measured() string {
	if c.Note == "" {
		return c.Unit.format(c.Value)
	}
	return c.Unit.format(c.Value) + " (" + c.Note + ")"
}

type unit string

const (
	unitMB      unit = "MB"
	unitMs      unit = "ms"
	unitSeconds unit = "s"
	unitPercent unit = "%"
	unitCore    unit = "% of a core"
	unitRatio   unit = "ratio"
	unitCount   unit = "count"
)

func (u unit) suffix() string {
	switch u {
	case unitRatio, unitCount:
		return ""
	case unitPercent, unitCore:
		return string(u)
	default:
		return " " + string(u)
	}
}

func (u unit) format(value float64) string {
	switch u {
	case unitMB, unitCount:
		return whole(value) + u.suffix()
	case unitRatio, unitSeconds:
		return fmt.Sprintf("%.2f%s", value, u.suffix())
	default:
		return decimal(value) + u.suffix()
	}
}

func whole[N int | int64 | float64](value N) string {
	return humanize.Comma(int64(math.Round(float64(value))))
}

// decimal has one decimal place where that tells something.
func decimal(value float64) string {
	if math.Abs(value) >= 100 {
		return whole(value)
	}
	return fmt.Sprintf("%.1f", value)
}
