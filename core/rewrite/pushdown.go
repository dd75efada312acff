package rewrite

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
)

// A Projector is a reader that can leave columns unread, or a step that does nothing but drop columns.
type Projector interface {
	// Project returns a copy that gives the named columns. A reader's copy is described again, and
	// must keep its listing of files. A reader that would be spared nothing may return nil.
	Project(names []string) core.Op
}

// Narrow returns a dataset that is n with fewer columns, the named ones among them, or nil if no
// reader could be spared any work.
func Narrow(n *core.Node, names []string) *core.Node {
	projector, projects := n.Op.(Projector)
	switch {
	case projects && len(n.Inputs) == 0:
		return narrowReader(n, projector, names)
	case len(n.Inputs) != 1 || !projects && !n.Traits.IgnoresValues:
		return nil
	}
	input := Narrow(n.Inputs[0], names)
	if input == nil {
		return nil
	}
	defer input.Release()
	op, kept := n.Op, names
	if projects {
		op = projector.Project(names)
	} else {
		kept = nil
		for _, f := range input.Element.Fields {
			kept = append(kept, f.Name)
		}
	}
	element, err := Selected(n.Element, kept)
	if err != nil {
		return nil
	}
	return n.Rewritten(op, element, input)
}

func narrowReader(n *core.Node, projector Projector, names []string) *core.Node {
	if len(names) == len(n.Element.Fields) {
		return nil
	}
	op := projector.Project(slices.Clone(names))
	if op == nil {
		return nil
	}
	reader, err := core.NewNode(n.Name, op)
	if err != nil {
		return nil
	}
	defer reader.Release()
	want, _ := Selected(n.Element, names)
	if got, _ := Selected(reader.Element, names); got != want || reader.Length != n.Length || reader.Indexed != n.Indexed {
		return nil
	}
	return n.Rewritten(reader.Op, reader.Element)
}

// Selected returns the type of a dict with only the named entries.
func Selected(t *column.Type, names []string) (*column.Type, error) {
	if t.Kind != column.Struct || t.Tuple {
		return nil, fmt.Errorf("the elements are %s, and only a dict has names to select. Use map() to pick from others", t)
	}
	fields := make([]column.Field, len(names))
	for i, name := range names {
		f := t.FieldIndex(name)
		if f < 0 {
			return nil, fmt.Errorf("there is no column %q; the columns are %s", name, column.ListNames(t.Fields))
		}
		fields[i] = t.Fields[f]
	}
	return column.StructOf(fields, false), nil
}
