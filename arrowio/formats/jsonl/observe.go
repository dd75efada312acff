package jsonl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/textvalue"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A valueSet is the kinds of value that one place in the records has held. Indices store these bits.
type valueSet uint16

const (
	someStrings valueSet = 1 << iota
	someBools
	someObjects
	someArrays
	someNumbers
	someNegative  // Among the numbers that are whole.
	someUnsigned  // Too large for an int64, though not for a uint64.
	someHuge      // Whole, and too large for either.
	someInexact   // A float64 would round a whole one, or has no room for it.
	somePointed   // An integer that is written as 12.0.
	someFractions // Any other number.
	tooManyNames  // The objects use their names as data.

	allKinds = someStrings | someBools | someObjects | someArrays | someNumbers
)

const (
	maxFields = 1 << 14 // The columns that one object becomes.
	maxPlaces = 1 << 17 // The fields of all of a record's objects.
)

// Assumptions implements formats.Observer.
func (d *dataset) Assumptions() string { return fmt.Sprint("form 1, max_depth=", d.MaxDepth) }

// Observe implements formats.Observer.
func (d *dataset) Observe(ctx context.Context, a *mem.Account, file storage.File, threads int) (json.RawMessage, error) {
	in, err := d.OpenForTypes(ctx, a, file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if err := d.begin(in, false); err != nil {
		return nil, err
	}
	root := newRoot()
	err = text.ObserveAll(in, threads, func(p *text.Piece) *typeNode {
		found, _ := d.observePiece(p)
		return found
	}, root.merge)
	found, _ := json.Marshal(root) // Its nodes are a tree of names and numbers.
	return found, err
}

// observePiece returns what the sound records of a piece show, and the first fault of the others.
func (d *dataset) observePiece(p *text.Piece) (root *typeNode, fault error) {
	l := d.newLexer()
	root = newRoot()
	observe := func(i int) int { return root.observe(&l, i, 0) }
	l.eachRecord(p, func(line int64, i int) {
		if fault == nil && !l.whole(i, observe) {
			fault = fmt.Errorf("on line %d, %w", line, l.err)
		}
	})
	if fault != nil { // That record has left its mark, so each must be checked before it is observed.
		root = newRoot()
		l.eachRecord(p, func(_ int64, i int) {
			if l.whole(i, func(i int) int { return l.skip(i, 0) }) {
				observe(i)
			}
		})
	}
	return root, fault
}

func (s *typeNode) note(kind valueSet) {
	if s.Values == 0 {
		s.firstKind = kind
	}
	s.Values |= kind
}

// observe is lexer.skip that also widens the node to hold the value.
func (s *typeNode) observe(l *lexer, i, depth int) int {
	switch c := l.data[i]; {
	case c == '"':
		s.note(someStrings)
		return l.skipText(i)
	case c <= ' ' && l.space(i) > i:
		return s.observe(l, l.space(i), depth)
	case (c == '{' || c == '[') && depth >= l.maxDepth:
		return l.skip(i, depth)
	case c == '{':
		s.note(someObjects)
		return s.observeMembers(l, i+1, depth+1)
	case c == '[':
		s.note(someArrays)
		return s.observeItems(l, i+1, depth+1)
	case c == 't' || c == 'f':
		s.note(someBools)
	case c != 'n':
		s.note(someNumbers)
		return s.observeNumber(l, i)
	}
	return l.word(i)
}

func (s *typeNode) observeMembers(l *lexer, i, depth int) int {
	for g, first := &s.opening, true; i != 0; first = false {
		f := g.field
		if f != nil && g.startsRight(l.data, i) && g.endsRight(l.data, i) {
			i += len(g.text)
		} else {
			name, next, more := l.member(i, first)
			if !more {
				return next
			}
			if f = s.byName[string(name)]; f == nil && (!utf8.Valid(name) || !s.hasRoom()) {
				g, i = &typePrediction{}, l.skip(next, depth)
				continue
			} else if f == nil {
				f = s.field(string(name))
			}
			g.field = f
			g.learn(l.data, i, next)
			i = next
		}
		g, i = &f.after, f.observe(l, i, depth)
	}
	return 0
}

func (s *typeNode) observeItems(l *lexer, i, depth int) int {
	i, more := l.item(i, true, ']')
	for more {
		if i = s.items().observe(l, i, depth); i == 0 {
			return 0
		} else if l.data[i] != ',' {
			i, more = l.item(i, false, ']')
		} else {
			i = l.space(i + 1)
		}
	}
	return i
}

func (s *typeNode) observeNumber(l *lexer, i int) int {
	data, start := l.data, i
	if data[i] == '-' {
		i++
	}
	// The usual spellings need no value: a short integer, and a fraction at a place that has had one.
	if end := textvalue.DigitsEnd(data, i); end > i && end-i < 16 && (data[i] != '0' || end == i+1) {
		if data[end] != '.' && data[end]|0x20 != 'e' {
			if i > start {
				s.Values |= someNegative
			}
			return end
		} else if last := textvalue.DigitsEnd(data, end+1); data[end] == '.' && last > end+1 && data[last]|0x20 != 'e' {
			if s.Values&someFractions != 0 {
				return last
			} else if last == end+2 && data[end+1] == '0' && i == start {
				s.Values |= somePointed
				return last
			}
		}
	}
	end := l.word(start)
	if end != 0 {
		s.Values |= kindsOfNumber(data, start, end)
	}
	return end
}

func kindsOfNumber(data []byte, start, end int) (kinds valueSet) {
	word := data[start:end]
	if word[0] == '-' {
		kinds = someNegative
	}
	if value, last := textvalue.Integer(data, start); last == end {
		if rounded := float64(value); rounded >= 1<<63 || int64(rounded) != value {
			kinds |= someInexact
		}
		return kinds
	} else if _, last := textvalue.Float(data, start, '.'); last == end && bytes.ContainsAny(word, "eE") {
		return someFractions
	}
	n, _ := textvalue.ReadNumber(word, '.')
	_, signed := n.Integer(column.Int64)
	_, unsigned := n.Integer(column.Uint64)
	switch {
	case !n.Whole && signed && !strings.HasSuffix(n.Plain, ".000"):
		return kinds | somePointed
	case !n.Whole:
		kinds = someFractions
	case !signed && unsigned:
		kinds |= someUnsigned
	case !signed:
		kinds |= someHuge
	}
	if n.Rounded() || !n.InFloatRange() {
		kinds |= someInexact
	}
	return kinds
}

// hasRoom reports whether the node may have one more field. If not, its objects cannot become columns.
func (s *typeNode) hasRoom() bool {
	if len(s.Fields) >= maxFields || *s.places >= maxPlaces && s.parent != nil {
		s.Values |= tooManyNames
	}
	return s.Values&tooManyNames == 0
}

// merge widens the node to hold what another has seen, in later records. That may have been read from an index.
func (s *typeNode) merge(other *typeNode) {
	if s.Values == 0 {
		s.firstKind = other.firstKind
	}
	for _, f := range other.Fields {
		if f != nil && (s.has(f.Name) || s.hasRoom()) {
			s.field(f.Name).merge(f)
		}
	}
	if s.Values |= other.Values; other.Item != nil {
		s.items().merge(other.Item)
	}
}

// keepIntegers lets each place that has held only integers stay one, if later ones are written as 12.0.
func (s *typeNode) keepIntegers() {
	s.staysInteger = s.Values&someNumbers != 0 && s.Values&(somePointed|someFractions) == 0
	for _, f := range s.Fields {
		f.keepIntegers()
	}
	if s.Item != nil {
		s.Item.keepIntegers()
	}
}
