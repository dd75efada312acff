package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

func wholeInput(t *column.Type) *value {
	return &value{typ: t, reference: true, eval: func(r *run, _ mem.Buffer) (column.Column, error) {
		return r.in.Retain(), nil
	}}
}

func (c *compiler) reference(path []key) (v *value, err error) {
	name := fmt.Sprint(path)
	if known, ok := c.references[name]; ok {
		return known, nil
	}
	v = c.input
	var places []int
	for len(path) > 0 && v.typ.Kind == column.Struct {
		place, known := c.columns[path[0].name]
		if !known || v != c.input || path[0].positional {
			if place, err = findField(v, path[0]); err != nil {
				return nil, err
			}
		}
		places, path = append(places, place), path[1:]
		v = &value{typ: v.typ.Fields[place].Type, field: v.field + "[" + v.typ.FieldLabel(place) + "]",
			reference: true, eval: descend(slices.Clone(places))}
	}
	if len(places) == 0 && len(path) > 0 && (v.typ.Elem == nil || !path[0].positional && v.kind() != column.Struct) {
		return nil, fmt.Errorf("there is no column %s: each element is a bare %s; write col() for it", path[0], v.typ)
	}
	for _, k := range path {
		if v, err = v.get(k); err != nil {
			return nil, err
		}
	}
	c.references[name] = v
	return v, nil
}

// descend reads a field of the input without touching its siblings, of which there may be thousands.
func descend(places []int) evaluator {
	return func(r *run, _ mem.Buffer) (column.Column, error) {
		var outer mem.Buffer
		c := r.in
		for _, place := range places {
			outer, c = bothValid(r.account, outer, c.Valid), &c.Children[place]
		}
		out := c.Retain()
		out.Valid = bothValid(r.account, out.Valid, outer)
		outer.Release()
		return out, nil
	}
}

func buildGet(n *node, args []*value) (*value, error) { return args[0].get(n.Key) }

// get takes a position from the outermost axis, and a name from the dicts beneath all the axes.
func (v *value) get(k key) (*value, error) {
	if k.positional && v.typ.Elem != nil {
		return v.index(k.position)
	} else if v.kind() != column.Struct {
		return nil, fmt.Errorf("%s has no entry %s; only dicts and lists of them have named entries, and tuples, lists and tensors numbered ones", v, k)
	}
	place, err := findField(v, k)
	if err != nil {
		return nil, err
	}
	entry, frame := v.item().Fields[place].Type, v.typ
	for frame.Elem != nil && frame.Elem.Elem != nil {
		frame = frame.Elem
	}
	if frame.Kind == column.Tensor && entry.Kind == column.Tensor && (frame.VariableShape() || entry.VariableShape()) {
		return nil, fmt.Errorf("the entries %s of %s are tensors that cannot be joined into one, since a shape varies; use a function", k, v)
	}
	return v.derive(withItem(v.typ, entry), func(r *run, c *column.Column, _ mem.Buffer) (column.Column, error) {
		return entryOf(r.account, c, place), nil
	}), nil
}

// entryOf returns one field of the structs in c, inside the same lists and tensors.
func entryOf(a *mem.Account, c *column.Column, place int) column.Column {
	if c.Type.Kind == column.Struct {
		out := c.Children[place].Retain()
		out.Valid = bothValid(a, out.Valid, c.Valid)
		return out
	}
	items := entryOf(a, &c.Children[0], place)
	out := column.Column{Type: column.ListOf(items.Type), Len: c.Len, Valid: c.Valid.Retain(), Offsets: c.Offsets.Retain(),
		Dims: c.Dims.Retain(), Children: []column.Column{items}}
	if c.Type.Kind == column.Tensor {
		if out.Type = column.TensorOf(items.Type, c.Type.Shape...); items.Type.Kind == column.Tensor {
			out.Children[0] = flatten(a, items)
		}
	}
	return out
}

// flatten consumes tensors of fixed shape, and returns their items. Those of a null tensor are null.
func flatten(a *mem.Account, tensors column.Column) column.Column {
	defer tensors.Release()
	items := tensors.Values()
	if tensors.Valid.Present() {
		spread, size := a.Alloc(items.Len), column.Product(tensors.Type.Shape)
		defer spread.Release()
		for i := range spread.Bytes {
			spread.Bytes[i] = tensors.Valid.Bytes[i/size]
		}
		items.Valid = bothValid(a, items.Valid, spread)
	}
	return items
}

func findField(v *value, k key) (int, error) {
	t, place := v.item(), -1
	switch {
	case t.Tuple && k.positional:
		if place = k.position; place < 0 {
			place += len(t.Fields)
		}
	case !t.Tuple && !k.positional:
		place = t.FieldIndex(k.name)
	}
	if 0 <= place && place < len(t.Fields) {
		return place, nil
	}
	names := make([]string, len(t.Fields))
	for i := range names {
		names[i] = t.FieldLabel(i)
	}
	where := ""
	if v.field != "" {
		where = " in field " + v.field
	} else if t.Tuple {
		where = " in a tuple"
	}
	return 0, fmt.Errorf("there is no column %s%s; the columns are %s", k, where, strings.Join(names, ", "))
}

func checkNames(n *node) error {
	if len(n.Names) != len(n.args) {
		return fmt.Errorf("there are %d names for %d expressions", len(n.Names), len(n.args))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(n.Names)))) != len(n.Names) {
		return errors.New("a name is used twice")
	}
	return nil
}

// structure compiles a tuple or dict.
func (c *compiler) structure(n *node) (output, error) {
	if n.op == "with_columns" {
		return c.withColumns(n)
	}
	out := output{target: -1, entries: make([]output, len(n.args))}
	fields := make([]column.Field, len(n.args))
	for i, arg := range n.args {
		var err error
		if out.entries[i], err = c.output(arg); err != nil {
			return output{}, err
		}
		if fields[i] = (column.Field{Name: strconv.Itoa(i), Type: out.entries[i].typ}); n.op == "dict" {
			fields[i].Name = n.Names[i]
		}
	}
	out.typ = column.StructOf(fields, n.op == "tuple")
	return out, nil
}
