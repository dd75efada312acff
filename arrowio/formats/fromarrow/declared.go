package fromarrow

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Declare returns the type of a table's rows once dtypes=, which may be nil, has replaced those of some columns.
func Declare(stored, dtypes *column.Type) (*column.Type, error) {
	if dtypes == nil {
		return stored, nil
	} else if dtypes.Kind != column.Struct || dtypes.Tuple {
		return nil, errors.New(`dtypes= must be a dict, such as {"embedding": hr.TensorSpec((768,), "float32")}`)
	}
	return declare(stored, dtypes, "")
}

// declare checks that Cast leads from stored to declared, and fills in the entries that declared leaves out.
func declare(stored, declared *column.Type, place string) (_ *column.Type, err error) {
	switch {
	case stored.Kind == column.Struct && declared.Kind == column.Struct:
		return declareFields(stored, declared, place)
	case declared.Kind == column.List && (stored.Kind == column.List || len(stored.Shape) == 1):
		items, err := declare(stored.Elem, declared.Elem, place+"[]")
		if err != nil {
			return nil, err
		}
		return column.ListOf(items), nil
	case declared.Kind == column.Tensor && hasAxes(stored, declared.Shape):
		for stored.Elem != nil {
			stored = stored.Elem
		}
		_, err = declare(stored, declared.Elem, place+"[]")
		return declared, err
	case stored == declared, stored.Kind.Numeric() && declared.Kind.Numeric(), stored.Kind == declared.Kind && stored.Unit != "":
		return declared, nil
	}
	return nil, fmt.Errorf("dtypes= gives %s the type %s, but it is stored as %s. dtypes= changes the type of numbers, and "+
		"reads lists as arrays with an axis for each level; use map() for anything else", place, declared, stored)
}

func declareFields(stored, declared *column.Type, place string) (_ *column.Type, err error) {
	fields := slices.Clone(stored.Fields)
	for _, f := range declared.Fields {
		i, name := stored.FieldIndex(f.Name), fmt.Sprintf("%s[%q]", place, f.Name)
		if i < 0 {
			return nil, fmt.Errorf("dtypes= names %s, which is not in %s. Correct the name, or leave it out", name, stored)
		} else if fields[i].Type, err = declare(fields[i].Type, f.Type, name); err != nil {
			return nil, err
		}
	}
	return column.StructOf(fields, stored.Tuple), nil
}

// hasAxes reports whether values of type t may have a shape.
func hasAxes(t *column.Type, shape []int) bool {
	depth, leaf := listDepth(t)
	if depth+len(leaf.Shape) != len(shape) || depth > 0 && (leaf.VariableShape() || slices.Contains(shape[depth:], column.Unknown)) {
		return false
	}
	return slices.EqualFunc(leaf.Shape, shape[depth:], func(x, y int) bool { return x == y || x == column.Unknown || y == column.Unknown })
}

// listDepth returns how many levels of lists t has, and what lies within them.
func listDepth(t *column.Type) (depth int, leaf *column.Type) {
	for leaf = t; leaf.Kind == column.List; leaf = leaf.Elem {
		depth++
	}
	return depth, leaf
}

// Cast is column.Convert, and also does what only Declare asks for: it reads lists as tensors, and rounds
// float64 to float32.
func Cast(a *mem.Account, c *column.Column, t *column.Type) (column.Column, error) {
	var between column.Column
	var err error
	switch from := c.Type; {
	case from == t || c.Nulls() == c.Len:
		return column.Convert(a, c, t)
	case from.Kind == column.Float64 && t.Kind == column.Float32:
		between, err = roundToFloat32(a, c)
	case from.Kind == column.Struct && t.Kind == column.Struct:
		between, err = castFields(a, c, t)
	case from.Kind == column.List && t.Kind == column.Tensor:
		return castToTensors(a, c, t)
	case from.Elem != nil && t.Elem != nil:
		between, err = castItems(a, c, t.Elem)
	default:
		return column.Convert(a, c, t)
	}
	defer between.Release()
	if err != nil {
		return column.Column{}, err
	}
	return column.Convert(a, &between, t)
}

func roundToFloat32(a *mem.Account, c *column.Column) (column.Column, error) {
	out := column.Make(a, column.Scalar(column.Float32), c.Len)
	out.Valid = c.Valid.Retain()
	rounded := mem.View[float32](out.Data)
	for i, x := range mem.View[float64](c.Data) {
		if rounded[i] = float32(x); math.IsInf(float64(rounded[i]), 0) && !math.IsInf(x, 0) && !c.IsNull(i) {
			return out, &column.RowError{Row: i, Reason: fmt.Sprintf("holds %g, which is too large for float32", x)}
		}
	}
	return out, nil
}

func castFields(a *mem.Account, c *column.Column, t *column.Type) (column.Column, error) {
	out, fields := column.Column{Len: c.Len, Valid: c.Valid.Retain()}, slices.Clone(c.Type.Fields)
	for i, f := range fields {
		if j := t.FieldIndex(f.Name); j >= 0 {
			fields[i].Type = t.Fields[j].Type
		}
		child, err := Cast(a, &c.Children[i], fields[i].Type)
		if bad := (*column.RowError)(nil); errors.As(err, &bad) {
			bad.Field = fmt.Sprintf("[%q]%s", f.Name, bad.Field)
		}
		if out.Children = append(out.Children, child); err != nil {
			return out, err
		}
	}
	out.Type = column.StructOf(fields, c.Type.Tuple)
	return out, nil
}

// castItems keeps the lengths and shapes of c, whose buffers hold its rows and no others.
func castItems(a *mem.Account, c *column.Column, item *column.Type) (column.Column, error) {
	items, err := Cast(a, &c.Children[0], item)
	if err != nil {
		return column.Column{}, err
	}
	out := column.Column{Type: column.ListOf(item), Len: c.Len, Valid: c.Valid.Retain(), Offsets: c.Offsets.Retain(),
		Dims: c.Dims.Retain(), Children: []column.Column{items}}
	if c.Type.Kind == column.Tensor {
		out.Type = column.TensorOf(item, c.Type.Shape...)
	}
	return out, nil
}

func castToTensors(a *mem.Account, c *column.Column, t *column.Type) (column.Column, error) {
	depth, _ := listDepth(c.Type)
	nested := column.TensorOf(t.Elem, t.Shape[depth:]...)
	for range depth {
		nested = column.ListOf(nested)
	}
	lists, err := Cast(a, c, nested)
	if err != nil {
		return column.Column{}, err
	}
	defer lists.Release()
	return tensorsOfLists(a, &lists, t, depth)
}
