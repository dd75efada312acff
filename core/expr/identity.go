package expr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/column"
)

// Saved states hold what this file writes, so a change here refuses them all.

// An Identifier is an argument that gives its own text for an identity, as a large one gives a digest. An argument
// must be one unless it is made of bools, integers, floats and strings, by slices and pointers.
type Identifier interface {
	Identity() string
}

// A shorthand is an Op that an identity may write otherwise than as a call with named arguments.
type shorthand interface {
	shorthand() (text string, ok bool)
}

// Identity returns the tree as nested calls, such as mul(col("x"), 2). It is the same however a
// plan spells its numbers and strings, and whether or not it writes defaults out.
func (t *Tree) Identity() string { return t.root.Identity() }

// Identity is Tree.Identity for the node and all beneath it.
func (n *Node) Identity() string {
	if op, ok := n.Op.(shorthand); ok {
		if text, ok := op.shorthand(); ok {
			return text
		}
	}
	var parts []string
	for _, operand := range n.Operands {
		parts = append(parts, operand.Identity())
	}
	for _, a := range n.definition.arguments() {
		text, empty := n.empty[a.name]
		if !empty {
			text = spell(a.of(n.Op))
		}
		if !a.neutral && (empty || text != a.byDefault) {
			parts = append(parts, a.name+"="+text)
		}
	}
	slices.SortFunc(parts[len(n.Operands):], func(a, b string) int {
		return cmp.Compare(a[:strings.IndexByte(a, '=')], b[:strings.IndexByte(b, '=')])
	})
	return n.Name() + "(" + strings.Join(parts, ", ") + ")"
}

// emptyArguments finds the empty lists and strings. They leave an argument at its default, but states hold them.
func emptyArguments(written map[string]json.RawMessage) map[string]string {
	empty := map[string]string{}
	for name, text := range written {
		if string(text) == `""` {
			empty[name] = `""`
		} else if text[0] == '[' && len(bytes.TrimSpace(text[1:])) == 1 {
			empty[name] = "[]"
		}
	}
	return empty
}

// spell returns an argument's text.
func spell(v reflect.Value) string {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return ""
	} else if own, ok := v.Interface().(Identifier); ok {
		return own.Identity()
	}
	switch v.Kind() {
	case reflect.Pointer:
		return spell(v.Elem())
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = spell(v.Index(i))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.String:
		return strconv.QuoteToASCII(v.String())
	case reflect.Float64:
		return SpellFloat(v.Float())
	}
	return fmt.Sprint(v)
}

// Identity implements Identifier.
func (l Literal) Identity() string { return l.spell(false) }

// spell gives 1 and 1.0 different texts only if typed, where they would give different results.
func (l *Literal) spell(typed bool) string {
	switch l.Kind {
	case column.List:
		items := make([]string, len(l.Items))
		for i := range l.Items {
			items[i] = l.Items[i].spell(typed)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case column.Float64:
		text := SpellFloat(l.Float)
		if typed && !strings.ContainsAny(text, ".eIN") {
			text += ".0"
		}
		return text
	case column.Bytes:
		return fmt.Sprintf("b%+q", l.Text)
	case column.String:
		// Which characters are printable changes with Go's tables, so all but ASCII are escaped.
		return strconv.QuoteToASCII(l.Text)
	}
	return l.String()
}

// SpellFloat returns a number's text in an identity. A whole one is written as its integer is.
func SpellFloat(f float64) string {
	if f == math.Trunc(f) && math.Abs(f) <= math.MaxUint64 {
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}
