package ops

import (
	"reflect"
	"slices"

	"headrace/core"
)

// A valueBlind step treats a dict the same whatever entries it has, and keeps nothing between runs,
// so a select may move ahead of it.
type valueBlind interface{ ignoresValues() }

func (*Batch) ignoresValues()        {}
func (*IgnoreErrors) ignoresValues() {}
func (*Prefetch) ignoresValues()     {}
func (*Repeat) ignoresValues()       {}
func (*Shard) ignoresValues()        {}
func (*Shuffle) ignoresValues()      {}
func (*Skip) ignoresValues()         {}
func (*Take) ignoresValues()         {}
func (*WithOptions) ignoresValues()  {}

// narrow returns a dataset that is n with fewer columns, the named ones among them, or nil if no
// reader could be spared any work. n itself stays as it is, since other datasets may build on it.
func narrow(n *core.Node, names []string) *core.Node {
	if len(n.Inputs) == 0 {
		return narrowReader(n, names)
	}
	op := n.Op
	if _, ok := op.(*Select); ok {
		op = &Select{Names: names}
	} else if _, ok := op.(valueBlind); !ok || len(n.Inputs) > 1 {
		return nil
	}
	input := narrow(n.Inputs[0], names)
	if input == nil {
		return nil
	}
	defer input.Release()
	kept := names
	if op == n.Op {
		kept = nil
		for _, f := range input.Element.Fields {
			kept = append(kept, f.Name)
		}
	}
	element, err := selected(n.Element, kept)
	if err != nil {
		return nil
	}
	return n.Rewritten(op, element, input)
}

// narrowReader describes a source again with its field Columns set, if it has one.
func narrowReader(n *core.Node, names []string) *core.Node {
	original := reflect.Indirect(reflect.ValueOf(n.Op))
	if _, owns := n.Op.(core.Freer); owns || original.Kind() != reflect.Struct || len(names) == len(n.Element.Fields) {
		return nil
	}
	if field, ok := original.Type().FieldByName("Columns"); !ok || field.Type != reflect.TypeOf(names) {
		return nil
	}
	// Only the arguments are copied, and with them any listing of files, which must not change.
	arguments := reflect.New(original.Type())
	for i := range original.NumField() {
		if original.Type().Field(i).IsExported() {
			arguments.Elem().Field(i).Set(original.Field(i))
		}
	}
	arguments.Elem().FieldByName("Columns").Set(reflect.ValueOf(slices.Clone(names)))
	reader, err := core.NewNode(n.Name, arguments.Interface().(core.Op))
	if err != nil {
		return nil
	}
	defer reader.Release()
	want, _ := selected(n.Element, names)
	if got, _ := selected(reader.Element, names); got != want || reader.Length != n.Length || reader.Indexed != n.Indexed {
		return nil
	}
	return n.Rewritten(reader.Op, reader.Element)
}
