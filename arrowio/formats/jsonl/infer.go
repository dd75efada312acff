package jsonl

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/textvalue"
)

// maxFields bounds the columns that one object becomes. One with more names uses them as data.
const maxFields = 1 << 14

// A typeNode is what is known about one place in the records: from the sample, or from dtypes=.
// The first value that is not null decides its kind, so a value of another kind fails in the same
// way inside the sample as beyond it.
type typeNode struct {
	kind     column.Kind
	seen     bool // It has a kind.
	declared *column.Type
	negative bool

	hasDeclaredFields bool // dtypes= gave it a dict.

	name   string
	parent *typeNode
	item   *typeNode
	fields []*typeNode
	byName map[string]*typeNode
}

func (s *typeNode) field(name []byte) *typeNode {
	f := s.byName[string(name)]
	if f == nil {
		if s.byName == nil {
			s.byName = map[string]*typeNode{}
		}
		f = &typeNode{name: string(name), parent: s}
		s.fields, s.byName[f.name] = append(s.fields, f), f
	}
	return f
}

func (s *typeNode) items() *typeNode {
	if s.item == nil {
		s.item = &typeNode{parent: s}
	}
	return s.item
}

// becomes reports whether the node is of kind k, which it takes if it has none.
func (s *typeNode) becomes(k column.Kind) bool {
	if !s.seen {
		s.kind, s.seen = k, true
	}
	return s.kind == k
}

// observe widens the node to hold a value that skip has accepted.
func (s *typeNode) observe(l *lexer, i int) int {
	switch c := l.data[i]; {
	case c == '{' && s.becomes(column.Struct):
		name, next, more := l.member(i+1, true)
		for ; more; name, next, more = l.member(next, false) {
			if len(s.fields) > maxFields || !utf8.Valid(name) {
				next = l.skip(next, 0)
			} else {
				next = s.field(name).observe(l, next)
			}
		}
		return next
	case c == '[' && s.becomes(column.List):
		next, more := l.item(i+1, true, ']')
		for more {
			next, more = l.item(s.items().observe(l, next), false, ']')
		}
		return next
	case c == '"':
		s.becomes(column.String)
	case c == 't' || c == 'f':
		s.becomes(column.Bool)
	case c != 'n' && c != '{' && c != '[' && (s.becomes(column.Int64) || s.kind == column.Uint64):
		s.observeNumber(l.data[i:l.word(i)])
	}
	return l.skip(i, 0)
}

func (s *typeNode) observeNumber(word []byte) {
	s.negative = s.negative || word[0] == '-'
	if _, end := textvalue.Integer(word, 0); end == len(word) {
		return
	}
	if n, _ := textvalue.ReadNumber(word, '.'); !n.Whole {
		s.kind = column.Float64
	} else if _, fits := n.Integer(column.Uint64); fits && !s.negative {
		s.kind = column.Uint64
	}
}

// declare overrides the node with a type from dtypes=. A dict adds to the fields that were seen.
func (s *typeNode) declare(t *column.Type) error {
	s.seen, s.kind = true, t.Kind
	switch {
	case t.Kind == column.Struct && !t.Tuple:
		s.hasDeclaredFields = true
		for _, f := range t.Fields {
			if err := s.field([]byte(f.Name)).declare(f.Type); err != nil {
				return err
			}
		}
		return nil
	case t.Kind == column.List:
		return s.items().declare(t.Elem)
	case t.FixedShape() && t.Elem.Kind.Numeric():
		s.declared = t
		return s.items().declare(column.TensorOf(t.Elem, t.Shape[1:]...))
	case t.Kind == column.Tensor && t.Shape[0] == column.Unknown:
		return s.declare(column.ListOf(column.TensorOf(t.Elem, t.Shape[1:]...)))
	}
	if err := textvalue.CheckScalar(t); err != nil {
		return fmt.Errorf("dtypes=: field %s: %w", s.path(), err)
	}
	s.declared = t
	return nil
}

// resolve returns the node's type. Where nothing is known, that is string. Unless withJSON is set,
// a chat's objects are columns like any others.
func (s *typeNode) resolve(withJSON bool) (_ *column.Type, err error) {
	switch {
	case withJSON && s.becomesJSON():
		s.declared = column.JSON()
		return s.declared, nil
	case s.declared != nil:
		return s.declared, nil
	case !s.seen:
		return column.Scalar(column.String), nil
	case s.kind == column.List:
		item, err := s.items().resolve(withJSON)
		if err != nil {
			return nil, err
		}
		return column.ListOf(item), nil
	case s.kind != column.Struct:
		return column.Scalar(s.kind), nil
	case len(s.fields) > maxFields && s.parent == nil:
		return nil, fmt.Errorf("the records have more than %d fields. Choose among them with columns=", maxFields)
	case len(s.fields) > maxFields:
		return nil, fmt.Errorf("field %s has more than %d names in it. Pass %s to read it as JSON text", s.path(), maxFields, s.dtypesArgument(`"string"`))
	case len(s.fields) == 0:
		s.declared = column.Scalar(column.String) // A dict needs a field, so {} is kept as JSON text.
		return s.declared, nil
	}
	fields := make([]column.Field, len(s.fields))
	for i, f := range s.fields {
		fields[i].Name = f.name
		if fields[i].Type, err = f.resolve(withJSON); err != nil {
			return nil, err
		}
	}
	return column.StructOf(fields, false), nil
}

// path names the place for a message, as in "messages"[]."role".
func (s *typeNode) path() string {
	switch {
	case s.parent == nil: // A document that is an array.
		return ""
	case s.parent.item == s:
		return s.parent.path() + "[]"
	case s.parent.parent == nil:
		return strconv.Quote(s.name)
	}
	return s.parent.path() + "." + strconv.Quote(s.name)
}

// dtypesArgument returns the argument that gives the place a dtype, as in dtypes={"tags": ["string"]}.
func (s *typeNode) dtypesArgument(dtype string) string {
	switch {
	case s.parent == nil:
		return "dtypes=" + dtype
	case s.parent.item == s:
		return s.parent.dtypesArgument("[" + dtype + "]")
	}
	return s.parent.dtypesArgument("{" + strconv.Quote(s.name) + ": " + dtype + "}")
}

// dtype writes what was observed as dtypes= takes it.
func (s *typeNode) dtype() string {
	switch {
	case s.becomesJSON():
		return `"json"`
	case s.seen && s.kind == column.List:
		return "[" + s.items().dtype() + "]"
	case s.seen && s.kind == column.Struct && len(s.fields) > 0:
		entries := ""
		for _, f := range s.fields[:min(len(s.fields), 20)] {
			entries += ", " + strconv.Quote(f.name) + ": " + f.dtype()
		}
		return "{" + entries[2:] + "}"
	case s.seen && s.kind != column.Struct:
		return strconv.Quote(s.kind.String())
	}
	return `"string"`
}
