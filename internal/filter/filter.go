// Package filter decides which events a webhook gets.
package filter

import "strings"

// All is the pattern that matches every event.
const All = "*"

// Set is a list of patterns in lower case: a name, "*", "order.*" or "*.created".
type Set []string

// Match reports whether any pattern of s matches the event name.
func (s Set) Match(name string) bool {
	for _, pattern := range s {
		if Match(pattern, name) {
			return true
		}
	}
	return false
}

// Match reports whether one pattern matches the event name.
func Match(pattern, name string) bool {
	switch {
	case pattern == All:
		return true
	case strings.HasSuffix(pattern, ".*"):
		return strings.HasPrefix(name, pattern[:len(pattern)-1])
	case strings.HasPrefix(pattern, "*."):
		return strings.HasSuffix(name, pattern[1:])
	default:
		return pattern == name
	}
}

// Normal spells a name or a pattern as it is stored.
func Normal(pattern string) string {
	return strings.ToLower(strings.TrimSpace(pattern))
}
