package shape

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// MaxPaths is how many paths a Where, an Only or an Omit can have.
	MaxPaths = 50
	// MaxValues is how many values a Where can list for one path.
	MaxValues = 1000

	maxPathBytes = 500
)

// Path names values in a Document by their member names, joined by dots and in any
// letter case, as in Seller.ShopId. Where it meets an array, it goes on in each element.
type Path struct {
	text string
	// names is the parts between the dots, folded.
	names []string
}

// foreignSyntax matches what other path languages write for the root, an element or any member.
// Taken as a name it would find nothing, and an Omit that finds nothing lets the data out.
var foreignSyntax = regexp.MustCompile(`^\$\.|\[(\d*|\*)\]|(^|\.)\*(\.|$)`)

// ParsePath checks a path as a user wrote it.
func ParsePath(text string) (Path, error) {
	text = strings.TrimSpace(text)
	names := foldedNames(text)
	switch {
	case len(text) > maxPathBytes:
		return Path{}, fmt.Errorf("the path %.60q is longer than %d bytes", text, maxPathBytes)
	case slices.Contains(names, ""):
		return Path{}, fmt.Errorf("the path %.60q has an empty name: join member names with single dots, as in Seller.ShopId", text)
	case foreignSyntax.MatchString(text):
		return Path{}, fmt.Errorf("the path %.60q has $, * or []: write member names only, as in OrderItems.Quantity, which goes through arrays", text)
	}
	return Path{text: text, names: names}, nil
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }

// foldedNames splits text at its dots, and gives all spellings of a letter the same one.
func foldedNames(text string) []string {
	return strings.Split(strings.Map(foldRune, text), ".")
}

// foldRune returns the lowest of the runes that differ from r only in case.
func foldRune(r rune) rune {
	lowest := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		lowest = min(lowest, other)
	}
	return lowest
}

// hasPlainName reports whether a member with a plain name has this one.
func (d *Document) hasPlainName(member *node, name string) bool {
	return int(member.nameEnd-member.nameStart) == len(name)+2 &&
		bytes.EqualFold(d.text[member.nameStart+1:member.nameEnd-1], []byte(name))
}

// namesOf returns a member's name as parts of a path. There are several if it has dots of its own.
func (d *Document) namesOf(member *node) []string {
	return foldedNames(string(unquote(d.text[member.nameStart:member.nameEnd])))
}

// follow returns what is left of a path after a member, if the path goes through it.
func (d *Document) follow(member *node, names []string) (rest []string, follows bool) {
	if member.plainName {
		return names[1:], d.hasPlainName(member, names[0])
	}
	own := d.namesOf(member)
	if len(own) > len(names) || !slices.Equal(own, names[:len(own)]) {
		return nil, false
	}
	return names[len(own):], true
}

// missing stands for a node where a path leads to nothing.
const missing int32 = -1

// anyAt reports whether accept takes any of the nodes that a path leads to from a node.
// It is called with missing for each place where the path breaks off.
func (d *Document) anyAt(index int32, names []string, accept func(index int32) bool) bool {
	if len(names) == 0 {
		return accept(index)
	}
	inArray := d.opener(index) == '['
	goesOn := false
	for child := index + 1; child < d.nodes[index].next; child = d.nodes[child].next {
		rest, follows := names, true
		if !inArray {
			rest, follows = d.follow(&d.nodes[child], names)
		}
		if !follows {
			continue
		}
		if d.anyAt(child, rest, accept) {
			return true
		}
		goesOn = true
	}
	return !goesOn && accept(missing)
}

// Values returns the JSON text of each value that a path leads to, in order.
// An array at the end of the path is one value.
func (d *Document) Values(path Path) [][]byte {
	if len(d.nodes) == 0 {
		return nil
	}
	var values [][]byte
	d.anyAt(0, path.names, func(index int32) bool {
		if index != missing {
			values = append(values, d.value(index))
		}
		return false
	})
	return values
}
