package api

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// ParseTime reads RFC 3339 and the other spellings that cannot be mistaken: a
// date alone, a space for the T, no seconds, no zone (UTC), and day.month.year.
// The empty string is the zero time.
func ParseTime(text string) (time.Time, error) { return ParseSince(text, time.UTC) }

// ParseSince is ParseTime for the start of a period. A text without a zone is in the given one.
func ParseSince(text string, zone *time.Location) (time.Time, error) {
	named, err := parsePeriod(text, zone)
	return named.Since, err
}

// ParseUntil is ParseSince for the end of a period. A date stands for its last
// millisecond, and so does a time without seconds, so that the period includes all of it.
func ParseUntil(text string, zone *time.Location) (time.Time, error) {
	named, err := parsePeriod(text, zone)
	if err == nil && named.Until.IsZero() && strings.TrimSpace(text) != "" {
		return time.Time{}, errUnsetTime
	}
	return named.Until, err
}

// errUnsetTime refuses the first instant of the year 1, which .NET and Go write for a time that was never set. It would be read as "no bound",
// and so widen a retry or a replay to everything.
var errUnsetTime = errors.New("the start of the year 1 is what a program writes for a time that was never set: give a real time, or leave it out")

// parsePeriod returns the day, the minute or the instant that a text names.
func parsePeriod(text string, zone *time.Location) (Period, error) {
	spelt := strings.ToUpper(strings.TrimSpace(text))
	if spelt == "" {
		return Period{}, nil
	}
	if named, ok := parseAnyLayout(spelt, zone); ok {
		return named, nil
	}
	// A + that was not escaped in a query arrives as a space.
	if i := strings.LastIndexByte(spelt, ' '); i > 0 && strings.Contains(spelt[:i], ":") {
		if named, ok := parseAnyLayout(spelt[:i]+"+"+spelt[i+1:], zone); ok {
			return named, nil
		}
	}
	return Period{}, fmt.Errorf("%.40q is not a time: write it as 2027-01-31T09:30:00Z or 2027-01-31", text)
}

func parseAnyLayout(text string, zone *time.Location) (Period, bool) {
	for _, date := range []string{"2006-01-02", "2.1.2006"} {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", ""} {
			for _, offset := range []string{"Z07:00", "Z0700", ""} {
				if start, err := time.ParseInLocation(date+clock+offset, text, zone); err == nil {
					return Period{Since: inUTC(start), Until: inUTC(lastMoment(start, clock))}, true
				}
			}
		}
	}
	return Period{}, false
}

// inUTC returns t in UTC, but no later than the last time that RFC 3339 can spell. West of
// Greenwich, the greatest time of .NET is in the year 10000, and no answer could give it back.
func inUTC(t time.Time) time.Time {
	last := time.Date(9999, time.December, 31, 23, 59, 59, 999e6, time.UTC)
	if t.After(last) {
		return last
	}
	return t.UTC()
}

// lastMoment returns the end of the day or minute that begins at start. The layout of its clock tells which it is.
func lastMoment(start time.Time, clock string) time.Time {
	switch {
	case clock == "":
		// A day on which the clocks change does not have 24 hours.
		return start.AddDate(0, 0, 1).Add(-time.Millisecond)
	case strings.HasSuffix(clock, "15:04"):
		return start.Add(time.Minute - time.Millisecond)
	default:
		return start
	}
}
