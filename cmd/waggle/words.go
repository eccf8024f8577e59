package main

import (
	"strings"

	"github.com/dustin/go-humanize"
)

// counted spells "1 event" and "12,000 events".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		if stem, ok := strings.CutSuffix(noun, "y"); ok {
			noun = stem + "ie"
		}
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// shorten cuts text to a width that suits a table's cell.
func shorten(text string, width int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= width {
		return string(runes)
	}
	return string(runes[:width-1]) + "…"
}
