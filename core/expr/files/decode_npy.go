package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/npy"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

func init() { expr.Register(expr.Definition{Name: "decode_npy", Operands: 1, Op: &decodeNPY{}}) }

type decodeNPY struct {
	DType string  `json:"dtype"`
	Shape *[]*int `json:"shape"` // A nil dimension may vary.

	item   *column.Type // nil without DType.
	dims   []int
	result *atomic.Pointer[column.Type] // Set once the arguments or a first file have told it.
}

func (o *decodeNPY) Check(*expr.Node) (err error) {
	o.result = new(atomic.Pointer[column.Type])
	if o.DType != "" {
		if o.item, err = column.ParseScalar(o.DType); err != nil {
			return err
		}
	}
	for i := 0; o.Shape != nil && i < len(*o.Shape); i++ {
		size := column.Unknown
		if given := (*o.Shape)[i]; given != nil {
			size = *given
		}
		if o.dims = append(o.dims, size); size < column.Unknown {
			return fmt.Errorf("shape has the dimension %d; each must be a size, or None if it varies", size)
		}
	}
	if err = kernel.CheckSize(o.dims); err == nil && !o.Learns() {
		o.result.Store(column.TensorOf(o.item, o.dims...))
	}
	return err
}

// Learns implements expr.Learner.
func (o *decodeNPY) Learns() bool { return o.item == nil || o.Shape == nil }

// Learned implements expr.Learner.
func (o *decodeNPY) Learned() bool { return o.result.Load() != nil }

// Learn implements expr.Learner.
func (o *decodeNPY) Learn(files *column.Column) error {
	if files = files.Flat(); !kernel.IsText(files.Type.Kind) || files.Len == 0 {
		return &expr.PlanError{Message: fmt.Sprintf("decode_npy: it takes the bytes of one file, and not %s", files.Type)}
	}
	array, err := o.open(files, 0)
	if err == nil {
		o.result.CompareAndSwap(nil, o.typeOf(array))
	}
	return err
}

// typeOf returns the result's type, with whatever the arguments leave open taken from an array.
func (o *decodeNPY) typeOf(array *npy.Array) *column.Type {
	item, dims := array.Item, slices.Repeat([]int{column.Unknown}, len(array.Shape))
	if o.item != nil {
		item = o.item
	}
	if o.Shape != nil {
		dims = o.dims
	}
	return column.TensorOf(item, dims...)
}

func (o *decodeNPY) open(files *column.Column, row int) (*npy.Array, error) {
	if files.IsNull(row) {
		return nil, kernel.RowErrorf(row, "is null. Filter such examples out, or pass both dtype= and shape= to decode_npy() to keep them as nulls")
	}
	array, err := npy.OpenArray(files.BytesAt(row))
	if err != nil {
		return nil, kernel.RowErrorf(row, "cannot be read as an array: %s", err)
	}
	return array, nil
}

func (o *decodeNPY) Compile(c *expr.Call) (*expr.Value, error) {
	v, t := c.Operands[0], o.result.Load()
	if t == nil {
		return nil, errors.New("its type cannot be learnt here. Pass dtype= and shape=")
	}
	return v.Derive(t, func(r *expr.Run, files *column.Column, _ mem.Buffer) (column.Column, error) {
		// Each file's values are taken out, perhaps widened, and then joined to the others'.
		if err := r.Account.Claim(3*files.Size() + files.Nulls()*t.RowWidth()); err != nil {
			return column.Column{}, err
		}
		rows, parts := make([]column.Column, files.Len), make([]*column.Column, files.Len)
		defer column.ReleaseAll(rows)
		for i := range rows {
			var err error
			if rows[i], err = o.decode(r.Account, t, files, i); err != nil {
				return column.Column{}, err
			}
			parts[i] = &rows[i]
		}
		if files.Len == 0 {
			return column.Nulls(r.Account, t, 0), nil
		}
		return column.Concat(r.Account, parts), nil
	}), needOneText(v)
}

// decode returns one file as one row of type t.
func (o *decodeNPY) decode(a *mem.Account, t *column.Type, files *column.Column, row int) (out column.Column, err error) {
	if files.IsNull(row) && !o.Learns() {
		out = kernel.BlankRow(a, t)
		out.Valid = mem.Copy(a, []byte{0})
		return out, nil
	}
	array, err := o.open(files, row)
	if err != nil {
		return out, err
	}
	if own := o.typeOf(array); own != t {
		return out, &expr.PlanError{Message: fmt.Sprintf("decode_npy: the first array was %s, and a later one is %s. Pass dtype= and "+
			"shape= to say which is meant; an array that does not fit them is then a bad record", t, own)}
	} else if !slices.EqualFunc(t.Shape, array.Shape, func(want, got int) bool { return want == got || want == column.Unknown }) {
		return out, kernel.RowErrorf(row, "holds an array of shape %s, and shape= asks for %s. Give None for a dimension that varies",
			column.FormatShape(array.Shape), column.FormatShape(t.Shape))
	}
	items, err := array.Values(a)
	if err != nil {
		return out, kernel.RowErrorf(row, "cannot be read as an array: %s", err)
	}
	defer items.Release()
	converted, err := column.Convert(a, &items, kernel.ItemOf(t))
	if err != nil {
		return out, kernel.RowErrorf(row, "holds a value that %s. Leave dtype= out, and cast() the result", strings.TrimPrefix(err.Error(), "the value "))
	} else if t.Kind != column.Tensor {
		return converted, nil
	}
	out = column.Column{Type: t, Len: 1, Children: []column.Column{converted}}
	shapes := kernel.ShapeList{Type: t}
	shapes.Add(array.Shape)
	shapes.Describe(a, &out)
	return out, nil
}
