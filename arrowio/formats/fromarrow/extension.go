package fromarrow

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"headrace/arrowio/column"
)

// The columns of a Parquet file that write_parquet made have EntryKey in their metadata, with one of the values.
const EntryKey, DictEntry, TupleEntry = "headrace.entry", "dict", "tuple"

// extend gives l the type that its field's metadata says the storage stands for.
func (l *Layout) extend(metadata arrow.Metadata) error {
	name, _ := metadata.GetValue("ARROW:extension:name")
	parameters, _ := metadata.GetValue("ARROW:extension:metadata")
	kind, _ := metadata.GetValue("headrace.kind")
	fits := true
	switch {
	case name == "arrow.bool8" && l.Type.Kind == column.Int8:
		l.Type = column.Scalar(column.Bool)
	case kind == "bfloat16" && l.Type.Kind == column.Uint16:
		l.Type = column.Scalar(column.BFloat16)
	case kind == "json" && l.Type.Kind == column.String:
		l.Type = column.JSON()
	case name == "arrow.fixed_shape_tensor" || name == "arrow.variable_shape_tensor":
		fits = l.extendTensor(name == "arrow.fixed_shape_tensor", parameters)
	case kind == "tuple" && l.Type.Kind == column.Struct && IsNumbered(l.Type.Fields):
		l.Type = column.StructOf(l.Type.Fields, true)
	case kind == "tensor":
		parameters, _ = metadata.GetValue("headrace.tensor")
		fits = l.extendTensor(false, parameters)
	case strings.HasPrefix(name, "datasets.") && strings.HasSuffix(name, "DExtensionType"):
		fits = l.extendNestedLists(parameters)
	}
	if _, mask := metadata.GetValue("headrace.mask"); mask && l.Type.Kind.Numeric() {
		l.Type = l.Type.AsMask(true)
	}
	if !fits {
		return fmt.Errorf("the extension type %s has the parameters %.200s, which do not describe its storage, %s", name, parameters, l.stored)
	}
	return nil
}

// IsNumbered reports whether fields are named as a tuple's are.
func IsNumbered(fields []column.Field) bool {
	for i, f := range fields {
		if f.Name != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

func (l *Layout) extendTensor(fixedShape bool, parameters string) bool {
	var p struct {
		Shape       []*int `json:"shape"`
		Uniform     []*int `json:"uniform_shape"`
		Permutation []int  `json:"permutation"`
	}
	if parameters != "" && json.Unmarshal([]byte(parameters), &p) != nil {
		return false
	}
	var item *column.Type
	switch t := l.stored; {
	case fixedShape && l.form == fixedList:
		item = l.Children[0].Type
	case !fixedShape && l.form == structure && len(t.Fields) == 2 && t.Fields[0].Type.Kind == column.List &&
		l.Children[1].form == fixedList && l.Children[1].width <= maxRank && l.Children[1].Children[0].Type.Kind == column.Int32:
		if item, p.Shape = t.Fields[0].Type.Elem, p.Uniform; p.Shape == nil {
			p.Shape = make([]*int, l.Children[1].width)
		}
	default:
		return false
	}
	stored, ok := dimensions(p.Shape)
	switch {
	case !ok || fixedShape && (slices.Contains(stored, column.Unknown) || column.Product(stored) != l.width):
		return false
	case !fixedShape && len(stored) != l.Children[1].width:
		return false
	case len(stored) == 0 || item.Kind == column.Tensor || fixedShape && l.width == 0:
		return true // No tensor type says more than the storage does.
	}
	shape := slices.Clone(stored)
	if !slices.IsSorted(p.Permutation) {
		for i, axis := range slices.Sorted(slices.Values(p.Permutation)) {
			if axis != i || len(p.Permutation) != len(stored) {
				return false
			}
		}
		for i, axis := range p.Permutation {
			shape[i] = stored[axis]
		}
		l.axes = p.Permutation
	}
	l.Type = column.TensorOf(item, shape...)
	return true
}

// extendNestedLists reads Hugging Face's parameters: [shape, dtype].
func (l *Layout) extendNestedLists(parameters string) bool {
	var dims []*int
	if json.Unmarshal([]byte(parameters), &[2]any{&dims, new(any)}) != nil {
		return false
	}
	shape, ok := dimensions(dims)
	item := l.stored
	for range shape {
		if item.Kind != column.List {
			return false
		}
		item = item.Elem
	}
	if ok && item.Kind != column.Tensor {
		l.Type = column.TensorOf(item, shape...)
	}
	return ok
}

const maxRank = 31

func dimensions(dims []*int) (shape []int, ok bool) {
	size := 1.0
	for _, d := range dims {
		if d == nil {
			shape = append(shape, column.Unknown)
		} else if shape, size = append(shape, *d), size*float64(max(*d, 1)); *d < 0 {
			return nil, false
		}
	}
	return shape, size <= math.MaxInt32 && len(shape) <= maxRank
}
