package jsonl

import (
	"fmt"
	"math/bits"
	"strconv"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/textvalue"
)

// A typeNode is what is known about one place in the records: from their values, or from dtypes=.
// Its exported fields are a file's observation.
type typeNode struct {
	Name   string      `json:"name,omitempty"`
	Values valueSet    `json:"values"`
	Item   *typeNode   `json:"item,omitempty"`
	Fields []*typeNode `json:"fields,omitempty"`

	firstKind    valueSet
	staysInteger bool
	declared     *column.Type // The fields and the items of a dict or a list have nodes of their own.

	parent         *typeNode
	byName         map[string]*typeNode
	places         *int // How many fields the whole tree has.
	opening, after typePrediction
}

// A typePrediction is the prediction of an observer.
type typePrediction struct {
	field *typeNode
	lead
}

func newRoot() *typeNode { return &typeNode{places: new(int)} }

func (s *typeNode) field(name string) *typeNode {
	f := s.byName[name]
	if f == nil {
		if s.byName == nil {
			s.byName = map[string]*typeNode{}
		}
		f = &typeNode{Name: name, parent: s, places: s.places}
		s.Fields, s.byName[name] = append(s.Fields, f), f
		*s.places++
	}
	return f
}

func (s *typeNode) items() *typeNode {
	if s.Item == nil {
		s.Item = &typeNode{parent: s, places: s.places}
	}
	return s.Item
}

// declare overrides the node with a type from dtypes=. A dict adds to the fields that were seen.
func (s *typeNode) declare(t *column.Type) error {
	switch s.declared = t; {
	case t.Kind == column.Struct && !t.Tuple:
		for _, f := range t.Fields {
			if err := s.field(f.Name).declare(f.Type); err != nil {
				return err
			}
		}
		return nil
	case t.Kind == column.List:
		return s.items().declare(t.Elem)
	case t.FixedShape() && t.Elem.Kind.Numeric():
		return s.items().declare(column.TensorOf(t.Elem, t.Shape[1:]...))
	case t.Kind == column.Tensor && t.Shape[0] == column.Unknown:
		return s.declare(column.ListOf(column.TensorOf(t.Elem, t.Shape[1:]...)))
	}
	if err := textvalue.CheckScalar(t); err != nil {
		return fmt.Errorf("dtypes=: field %s: %w", s.path(), err)
	}
	return nil
}

// A typing says which places become JSON values. Where one that could does not, its first value gives its kind.
type typing struct{ chats, mixed bool }

var everyRule = typing{chats: true, mixed: true}

// resolve returns the node's type. Where nothing is known, that is string.
func (s *typeNode) resolve(rules typing) *column.Type {
	kind := s.firstKind
	switch t := s.declared; {
	case t != nil && t.Kind == column.Struct:
		kind = someObjects
	case t != nil && t.Kind == column.List:
		kind = someArrays
	case t != nil:
		return t
	case rules.mixed && s.isMixed():
		return column.JSON()
	case rules.mixed:
		kind = s.Values & allKinds
	}
	switch {
	case rules.chats && s.declared == nil && (kind == 0 || kind == someObjects) && s.isForTemplate():
		return column.JSON()
	case kind == someArrays:
		return column.ListOf(s.items().resolve(rules))
	case kind == someObjects && len(s.Fields) > 0: // A dict needs a field, so {} is kept as JSON text.
		return recordOf(s.Fields, rules)
	case kind == someBools:
		return column.Scalar(column.Bool)
	case kind == someNumbers:
		return column.Scalar(s.numberKind())
	}
	return column.Scalar(column.String)
}

func recordOf(nodes []*typeNode, rules typing) *column.Type {
	fields := make([]column.Field, len(nodes))
	for i, f := range nodes {
		fields[i] = column.Field{Name: f.Name, Type: f.resolve(rules)}
	}
	return column.StructOf(fields, false)
}

func (s *typeNode) numberKind() column.Kind {
	switch {
	case s.Values&someFractions != 0 || s.Values&somePointed != 0 && !s.staysInteger:
		return column.Float64
	case s.Values&(someUnsigned|someNegative) == someUnsigned:
		return column.Uint64
	}
	return column.Int64
}

// isMixed reports whether no column holds all of the place's values exactly.
func (s *typeNode) isMixed() bool {
	switch {
	case bits.OnesCount16(uint16(s.Values&allKinds)) > 1 || s.Values&tooManyNames != 0:
		return true
	case s.numberKind() == column.Float64:
		return s.Values&someInexact != 0
	}
	return s.Values&someHuge != 0 || s.Values&someUnsigned != 0 && s.Values&someNegative != 0
}

// takesAnySpelling reports whether the place, which has type t, is read as one whose type the user chose.
func (s *typeNode) takesAnySpelling(t *column.Type) bool {
	if s.declared != nil {
		return t.Kind != column.Struct && t.Kind != column.List
	}
	return t.JSON || t.Kind == column.String && s.Values&someObjects != 0
}

// path names the place for a message, as in "messages"[]."role".
func (s *typeNode) path() string {
	switch {
	case s.parent == nil: // A document that is an array.
		return ""
	case s.parent.Item == s:
		return s.parent.path() + "[]"
	case s.parent.parent == nil:
		return strconv.Quote(s.Name)
	}
	return s.parent.path() + "." + strconv.Quote(s.Name)
}

// dtypesArgument returns the argument that gives the place a dtype, as in dtypes={"tags": ["string"]}.
func (s *typeNode) dtypesArgument(dtype string) string {
	switch {
	case s.parent == nil:
		return "dtypes=" + dtype
	case s.parent.Item == s:
		return s.parent.dtypesArgument("[" + dtype + "]")
	}
	return s.parent.dtypesArgument("{" + strconv.Quote(s.Name) + ": " + dtype + "}")
}

// dtypeOf writes an inferred type as dtypes= takes it.
func dtypeOf(t *column.Type) string {
	switch t.Kind {
	case column.List:
		return "[" + dtypeOf(t.Elem) + "]"
	case column.Struct:
		entries := ""
		for _, f := range t.Fields[:min(len(t.Fields), 20)] {
			entries += ", " + strconv.Quote(f.Name) + ": " + dtypeOf(f.Type)
		}
		return "{" + entries[2:] + "}"
	}
	return strconv.Quote(t.String())
}
