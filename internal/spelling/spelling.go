// Package spelling finds the name that someone meant who wrote one that does not exist.
package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// Among shorter names, one wrong letter already makes another word.
	minLength = 4
	// longName is the length from which two wrong letters still count as a slip.
	longName = 6
	// maxLength bounds the work for a name that is no attempt at any.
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

// Fold returns a name without what does not tell names apart: letter case, _ and -.
func Fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// Meant returns the known name of which given is most likely a misspelling, a
// part, an extension or another word. It reports false if none is near.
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

// IsSlip reports whether two names differ by no more than a slip of the fingers.
func IsSlip(a, b string) bool {
	allowed := 1
	if max(len(a), len(b)) >= longName {
		allowed = 2
	}
	return levenshtein.ComputeDistance(a, b) <= allowed
}

// isPart reports whether part makes up at least half of whole, as Paused does of IsPaused.
func isPart(part, whole string) bool {
	return 2*len(part) >= len(whole) && strings.Contains(whole, part)
}
