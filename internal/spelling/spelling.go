// Package spelling suggests the known name that someone probably meant by an unknown one.
package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// minLength is the length below which no misspelling is assumed, since one wrong letter in a short name makes another word.
	minLength = 4
	// longName is the length from which two wrong letters still count as a slip.
	longName = 6
	// maxLength bounds the work: a longer name is not taken for a misspelling of anything.
	maxLength = 100
)

// otherWords has, for some of waggle's names, what other products call the same thing.
var otherWords = map[string][]string{
	"filters":    {"event", "events", "eventtypes", "enabledevents", "topics"},
	"ispaused":   {"active", "isactive", "enabled", "isenabled", "disabled", "isdisabled"},
	"limit":      {"pagesize", "perpage"},
	"since":      {"from"},
	"until":      {"to", "before"},
	"webhookuri": {"url", "uri", "endpoint", "targeturl", "callbackurl"},
}

var separators = strings.NewReplacer("_", "", "-", "")

// Fold normalizes a name for comparison: it is put in lower case, and _ and - are removed.
func Fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// Meant returns the known name that given most likely stands for: given may be a misspelling of it, a part of it, a longer form or a synonym.
// It reports false if no name is close.
func Meant(given string, known []string) (string, bool) {
	if len(given) > maxLength {
		return "", false
	}
	given = Fold(given)
	near := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !isNear(given, Fold(name)) })
	if len(near) == 0 {
		return "", false
	}
	return slices.MinFunc(near, func(a, b string) int {
		return levenshtein.ComputeDistance(given, Fold(a)) - levenshtein.ComputeDistance(given, Fold(b))
	}), true
}

func isNear(given, name string) bool {
	if given == name || slices.Contains(otherWords[name], given) {
		return true
	}
	if min(len(given), len(name)) < minLength {
		return false
	}
	return IsSlip(given, name) || isPart(given, name) || isPart(name, given)
}

// IsSlip reports whether two names differ by no more than a typing error: one edit, two in a long name, or two neighbours swapped.
func IsSlip(a, b string) bool {
	allowed := 1
	if max(len(a), len(b)) >= longName {
		allowed = 2
	}
	return levenshtein.ComputeDistance(a, b) <= allowed || isSwap(a, b)
}

func isSwap(a, b string) bool {
	for i := 1; i < len(a) && len(a) == len(b); i++ {
		if a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return true
		}
	}
	return false
}

// isPart reports whether part makes up at least half of whole, as Paused does of IsPaused.
func isPart(part, whole string) bool {
	return 2*len(part) >= len(whole) && strings.Contains(whole, part)
}
