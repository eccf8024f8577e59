package shape

import "github.com/go-json-experiment/json"

// Selection is the paths of an Only or of an Omit. A nil Selection has none.
type Selection struct {
	paths []Path
	root  branch
}

// branch is a place in a tree of paths.
type branch struct {
	name string
	// ends says that a path ends here, and so covers all that is below.
	ends     bool
	branches []*branch
	// lengths is a bit set of the lengths of the branches' names, as lengthBit makes it. It rules out most members without comparing names.
	lengths uint64
}

// ParseSelection checks a list of paths as a user wrote it. It returns nil for an empty one.
func ParseSelection(texts []string) (*Selection, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	if len(texts) > MaxPaths {
		return nil, tooManyPaths(len(texts))
	}
	s := &Selection{}
	for _, text := range texts {
		path, err := ParsePath(text)
		if err != nil {
			return nil, err
		}
		s.paths = append(s.paths, path)
		s.root.add(path.names)
	}
	return s, nil
}

// Paths returns the paths in the order in which they were given.
func (s *Selection) Paths() []Path {
	if s == nil {
		return nil
	}
	return s.paths
}

// Strings returns the paths as they were written. The result is never nil.
func (s *Selection) Strings() []string {
	texts := []string{}
	for _, path := range s.Paths() {
		texts = append(texts, path.text)
	}
	return texts
}

// MarshalJSON implements json.Marshaler.
func (s *Selection) MarshalJSON() ([]byte, error) { return json.Marshal(s.Strings(), asPublished) }

// UnmarshalJSON implements json.Unmarshaler, for paths that were stored.
func (s *Selection) UnmarshalJSON(text []byte) error {
	var texts []string
	if err := json.Unmarshal(text, &texts, asPublished); err != nil {
		return err
	}
	parsed, err := ParseSelection(texts)
	if parsed != nil {
		*s = *parsed
	}
	return err
}

func (s *Selection) tree() *branch {
	if s == nil {
		return nil
	}
	return &s.root
}

func (b *branch) add(names []string) {
	for _, name := range names {
		next := b.find(name)
		if next == nil {
			next = &branch{name: name}
			b.branches = append(b.branches, next)
			b.lengths |= lengthBit(len(name))
		}
		b = next
	}
	b.ends = true
}

func (b *branch) find(name string) *branch {
	for _, next := range b.branches {
		if next.name == name {
			return next
		}
	}
	return nil
}

func lengthBit(length int) uint64 { return 1 << (length & 63) }

// surelyMisses is a quick test that no path goes through a member. If it returns false, a path may or may not.
func (b *branch) surelyMisses(member *node) bool {
	return member.plainName && b.lengths&lengthBit(int(member.nameEnd-member.nameStart)-len(`""`)) == 0
}

// enter returns the branch that a member leads to, or nil if no path goes through it.
func (b *branch) enter(d *Document, member *node) *branch {
	if member.plainName {
		for _, next := range b.branches {
			if d.hasPlainName(member, next.name) {
				return next
			}
		}
		return nil
	}
	for _, name := range d.namesOf(member) {
		b = b.find(name)
		if b == nil || b.ends {
			break
		}
	}
	return b
}

// Fields says which members of an event's Data stay: those that Only names, or
// without it all, except those that Omit names. The zero value keeps everything.
type Fields struct {
	Only *Selection `json:",omitzero"`
	Omit *Selection `json:",omitzero"`
}

// KeepsAll reports whether there is nothing to leave out.
func (f Fields) KeepsAll() bool { return f.Only == nil && f.Omit == nil }

// Apply returns the JSON text of what stays. With nothing to leave out, that is the Document's own.
func (f Fields) Apply(d *Document) []byte {
	if f.KeepsAll() {
		return d.text
	}
	return f.Append(make([]byte, 0, len(d.text)), d)
}

// Narrow returns what stays as a Document, for a caller that goes on to look into it.
func (f Fields) Narrow(d *Document) *Document {
	if f.KeepsAll() {
		return d
	}
	return Parse(f.Apply(d))
}

// Append is Apply into a buffer. It adds no more than the Document's length, or {}.
func (f Fields) Append(out []byte, d *Document) []byte {
	if len(d.nodes) == 0 || f.Only != nil && !d.isContainer(0) {
		return append(out, "{}"...)
	}
	return d.appendKept(out, 0, f.Only.tree(), f.Omit.tree())
}

func (d *Document) isContainer(index int32) bool {
	opener := d.opener(index)
	return opener == '{' || opener == '['
}

// appendKept appends what Only and Omit keep of a value. A nil branch means that its selection removes nothing inside the value.
func (d *Document) appendKept(out []byte, index int32, only, omit *branch) []byte {
	if only == nil && omit == nil || !d.isContainer(index) {
		return append(out, d.value(index)...)
	}
	parent := &d.nodes[index]
	inObject := d.opener(index) == '{'
	out = append(out, d.opener(index))
	emptyLength := len(out)
	for child := index + 1; child < parent.next; child = d.nodes[child].next {
		n := &d.nodes[child]
		if only == nil && omit.surelyMisses(n) {
			// Most members are of no concern to an Omit, and a run of them is copied in one piece.
			child = d.endOfRun(child, parent, omit)
			out = appendComma(out, emptyLength)
			out = append(out, d.text[n.nameStart:d.nodes[child].end]...)
			continue
		}
		childOnly, childOmit, stays := only, omit, true
		if inObject {
			childOnly, childOmit, stays = d.judgeMember(n, only, omit)
		}
		// If Only names a path below this value, a scalar cannot contain it and is dropped.
		if !stays || childOnly != nil && !d.isContainer(child) {
			continue
		}
		out = appendComma(out, emptyLength)
		if inObject {
			out = append(out, d.text[n.nameStart:n.start]...)
		}
		out = d.appendKept(out, child, childOnly, childOmit)
	}
	return append(out, d.text[parent.end-1])
}

// endOfRun returns the last member of the run that starts at member and in which surelyMisses holds for every one.
func (d *Document) endOfRun(member int32, parent *node, omit *branch) int32 {
	for next := d.nodes[member].next; next < parent.next && omit.surelyMisses(&d.nodes[next]); next = d.nodes[next].next {
		member = next
	}
	return member
}

// appendComma appends a comma, unless the open object or array is still empty.
func appendComma(out []byte, emptyLength int) []byte {
	if len(out) == emptyLength {
		return out
	}
	return append(out, ',')
}

// judgeMember reports whether a member stays, and returns the branches that apply inside it.
func (d *Document) judgeMember(member *node, only, omit *branch) (innerOnly, innerOmit *branch, stays bool) {
	if only != nil {
		innerOnly = only.enter(d, member)
		if innerOnly == nil {
			return nil, nil, false
		}
		if innerOnly.ends {
			innerOnly = nil
		}
	}
	if omit != nil {
		innerOmit = omit.enter(d, member)
	}
	return innerOnly, innerOmit, innerOmit == nil || !innerOmit.ends
}
