package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/kernel"
)

func init() {
	Register(
		Definition{Name: "col", Op: &col{}, Fuses: true}, // It is a run of gets, taken at once.
		Definition{Name: "get", Operands: 1, Op: &get{}, Reads: OuterAxis},
	)
}

// A key is a name in a dict, or a position in a tuple, list or tensor.
type key struct {
	name       string
	position   int
	positional bool
}

func (k *key) UnmarshalJSON(text []byte) error {
	if text[0] == 'n' {
		return errors.New("expected a name or a position")
	}
	if k.positional = text[0] != '"'; k.positional {
		return json.Unmarshal(text, &k.position)
	}
	return json.Unmarshal(text, &k.name)
}

func (k key) String() string {
	if k.positional {
		return strconv.Itoa(k.position)
	}
	return strconv.Quote(k.name)
}

// Identity implements Identifier.
func (k key) Identity() string {
	if k.positional {
		return k.String()
	}
	return strconv.QuoteToASCII(k.name)
}

// col is the input, or a part of it.
type col struct {
	Path []key `json:"path"`
}

func (o *col) Compile(c *Call) (*Value, error) { return c.compiler.reference(o.Path) }

func (o *col) shorthand() (string, bool) {
	path := spell(reflect.ValueOf(o.Path))
	return "col(" + path[1:len(path)-1] + ")", true
}

// get is an entry of any value.
type get struct {
	Key key `json:"key" expr:"required"`
}

func (o *get) Compile(c *Call) (*Value, error) {
	if !o.Key.positional {
		if err := refuseJSON(Items, c.Operands); err != nil {
			return nil, err
		}
	}
	return c.Operands[0].get(o.Key)
}

// EntryName returns the name that the node takes from its operand, if it is of the form operand["name"].
func (n *Node) EntryName() (name string, ok bool) {
	if op, ok := n.Op.(*get); ok && !op.Key.positional {
		return op.Key.name, true
	}
	return "", false
}

// Column returns the input's column of a name, or nil if there is none.
func (c *Call) Column(name string) *Value {
	if _, ok := c.compiler.columns[name]; !ok {
		return nil
	}
	v, _ := c.compiler.reference([]key{{name: name}}) // The column exists.
	return v
}

func wholeInput(t *column.Type) *Value {
	return &Value{Type: t, reference: true, eval: func(r *Run, _ mem.Buffer) (column.Column, error) {
		return r.in.Retain(), nil
	}}
}

func (c *compiler) reference(path []key) (v *Value, err error) {
	name := fmt.Sprint(path)
	if known, ok := c.references[name]; ok {
		return known, nil
	}
	v = c.input
	var places []int
	for len(path) > 0 && v.Type.Kind == column.Struct {
		place, known := c.columns[path[0].name]
		if !known || v != c.input || path[0].positional {
			if place, err = findField(v, path[0]); err != nil {
				return nil, err
			}
		}
		places, path = append(places, place), path[1:]
		v = &Value{Type: v.Type.Fields[place].Type, Field: v.Field + "[" + v.Type.FieldLabel(place) + "]",
			reference: true, eval: descend(slices.Clone(places))}
	}
	if len(places) == 0 && len(path) > 0 && (v.Type.Elem == nil || !path[0].positional && v.Kind() != column.Struct) {
		return nil, fmt.Errorf("there is no column %s: each element is a bare %s; write col() for it", path[0], v.Type)
	}
	for _, k := range path {
		if v, err = v.get(k); err != nil {
			return nil, err
		}
	}
	if v.Type.Rate != 0 {
		v = v.WithSampleRate(0) // One sample is only a number.
	}
	c.references[name] = v
	return v, nil
}

// descend reads a field of the input without touching its siblings, of which there may be thousands.
func descend(places []int) evaluator {
	return func(r *Run, _ mem.Buffer) (column.Column, error) {
		var outer mem.Buffer
		c := r.in
		for _, place := range places {
			outer, c = kernel.BothValid(r.Account, outer, c.Valid), &c.Children[place]
		}
		out := c.Retain()
		out.Valid = kernel.BothValid(r.Account, out.Valid, outer)
		outer.Release()
		return out, nil
	}
}

// get takes a position from the outermost axis, and a name from the dicts beneath all the axes.
func (v *Value) get(k key) (*Value, error) {
	if k.positional && v.Type.Elem != nil {
		return v.index(k.position)
	} else if v.Kind() != column.Struct {
		return nil, fmt.Errorf("%s has no entry %s; only dicts and lists of them have named entries, and tuples, lists and tensors numbered ones", v, k)
	}
	place, err := findField(v, k)
	if err != nil {
		return nil, err
	}
	if v.entries != nil {
		return v.entries[place], nil
	}
	entry, innermost := v.Item().Fields[place].Type, v.Type
	for innermost.Elem != nil && innermost.Elem.Elem != nil {
		innermost = innermost.Elem
	}
	if innermost.Kind == column.Tensor && entry.Kind == column.Tensor && (innermost.VariableShape() || entry.VariableShape()) {
		return nil, fmt.Errorf("the entries %s of %s are tensors that cannot be joined into one, since a shape varies; use a function", k, v)
	}
	return v.Derive(kernel.WithItem(v.Type, entry), func(r *Run, c *column.Column, _ mem.Buffer) (column.Column, error) {
		return entryOf(r.Account, c, place), nil
	}), nil
}

// Entry returns the entry of a dict that has a name.
func (v *Value) Entry(name string) (*Value, error) { return v.get(key{name: name}) }

func (v *Value) index(position int) (*Value, error) {
	shape := kernel.ShapeOf(v.Type)
	if n := shape[0]; n != column.Unknown && (position >= n || position < -n) {
		return nil, fmt.Errorf("%s has no entry %d", v, position)
	}
	return v.Rearrange(column.TensorOf(v.Type.Elem, shape[1:]...), len(shape)-1, nil, func(shape []int, out *kernel.Arrangement) error {
		at, size := position, column.Product(shape[1:])
		if at < 0 {
			at += shape[0]
		}
		if at < 0 || at >= shape[0] {
			return fmt.Errorf("has length %d, and so no entry %d", shape[0], position)
		}
		out.Take(at*size, size)
		out.Add(shape[1:])
		return nil
	}), nil
}

// entryOf returns one field of the structs in c, inside the same lists and tensors.
func entryOf(a *mem.Account, c *column.Column, place int) column.Column {
	if c.Type.Kind == column.Struct {
		out := c.Children[place].Retain()
		out.Valid = kernel.BothValid(a, out.Valid, c.Valid)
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
		items.Valid = kernel.BothValid(a, items.Valid, spread)
	}
	return items
}

func findField(v *Value, k key) (int, error) {
	t, place := v.Item(), -1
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
	if v.Field != "" {
		where = " in field " + v.Field
	} else if t.Tuple {
		where = " in a tuple"
	}
	return 0, fmt.Errorf("there is no column %s%s; the columns are %s", k, where, strings.Join(names, ", "))
}
