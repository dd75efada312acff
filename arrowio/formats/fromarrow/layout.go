// Package fromarrow reads Arrow's many layouts into the few that package column has. It reads only the
// bytes of the rows that are asked for, and checks each offset and index that it follows.
//
//	dictionary, run-end encoded    its values
//	fixed-size list                a tensor
//	map                            list<{"key", "value"}>
//	union                          a dict of its members, all null but one
//	interval                       a dict of its parts
//	time of day                    a timedelta since midnight
//	null                           a string that is always null
package fromarrow

import (
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"

	"headrace/arrowio/column"
)

// A form is a way in which Arrow arranges buffers.
type form uint8

const (
	nothing     form = iota // No buffers: every row is null.
	bits                    // Validity, and a bit a row.
	fixed                   // Validity, and width bytes a row.
	binary                  // Validity, offsets of width bytes, and data.
	binaryView              // Validity, 16 bytes a row, and any number of data buffers.
	list                    // Validity, and offsets of width bytes.
	listView                // Validity, and offsets and sizes of width bytes.
	fixedList               // Validity. A row is width rows of the child.
	structure               // Validity.
	dictionary              // Validity, and indices of width bytes.
	runEnds                 // No buffers. The children are the ends of runs, and their values.
	sparseUnion             // A type code a row.
	denseUnion              // A type code and a 32-bit offset a row.
)

// A Layout says how one Arrow field is stored, and what it is read as.
type Layout struct {
	Type     *column.Type
	Children []*Layout // In Arrow's order. A dictionary's one child is its values.

	form     form
	width    int
	unsigned bool         // Of a dictionary's indices.
	codes    []int8       // Of a union's members.
	stored   *column.Type // Before an extension type has given it a shape.
	axes     []int        // The stored axis of each of a tensor's, if they are permuted.
}

// NarrowDecimal is Arrow's decimal32 or decimal64, which Arrow Go v17 lacks.
type NarrowDecimal struct {
	arrow.Decimal128Type
	Bytes int
}

// LayoutOf describes a field. It knows Arrow's two tensor extensions and Hugging Face's Array2D to
// Array5D by the field's metadata; any other extension is read as its storage.
func LayoutOf(field arrow.Field) (*Layout, error) {
	l := &Layout{}
	var children []arrow.Field
	switch t := field.Type.(type) {
	case *arrow.DictionaryType:
		index, ok := t.IndexType.(arrow.FixedWidthDataType)
		if !ok || !arrow.IsInteger(index.ID()) {
			return nil, fmt.Errorf("a dictionary has indices of type %s", t.IndexType)
		}
		l.form, l.width, l.unsigned = dictionary, index.Bytes(), arrow.IsUnsignedInteger(index.ID())
		children = []arrow.Field{{Type: t.ValueType, Metadata: field.Metadata}}
	case arrow.NestedType:
		children = t.Fields()
	}
	for _, child := range children {
		layout, err := LayoutOf(child)
		if err != nil {
			return nil, err
		}
		l.Children = append(l.Children, layout)
	}
	err := l.describe(field.Type, children)
	if l.stored = l.Type; err == nil && l.form != dictionary {
		err = l.extend(field.Metadata)
	}
	return l, err
}

var plainKinds = map[arrow.Type]column.Kind{
	arrow.INT8: column.Int8, arrow.INT16: column.Int16, arrow.INT32: column.Int32, arrow.INT64: column.Int64,
	arrow.UINT8: column.Uint8, arrow.UINT16: column.Uint16, arrow.UINT32: column.Uint32, arrow.UINT64: column.Uint64,
	arrow.FLOAT16: column.Float16, arrow.FLOAT32: column.Float32, arrow.FLOAT64: column.Float64,
}

func (l *Layout) set(f form, width int, t *column.Type) { l.form, l.width, l.Type = f, width, t }

func (l *Layout) describe(t arrow.DataType, children []arrow.Field) (err error) {
	text, bytes := column.Scalar(column.String), column.Scalar(column.Bytes)
	part := func(name string, k column.Kind) column.Field { return column.Field{Name: name, Type: column.Scalar(k)} }
	parts := func(fields ...column.Field) *column.Type { return column.StructOf(fields, false) }
	switch t := t.(type) {
	case *arrow.NullType:
		l.set(nothing, 0, text)
	case *arrow.BooleanType:
		l.set(bits, 0, column.Scalar(column.Bool))
	case *arrow.StringType:
		l.set(binary, 4, text)
	case *arrow.LargeStringType:
		l.set(binary, 8, text)
	case *arrow.StringViewType:
		l.set(binaryView, 16, text)
	case *arrow.BinaryType:
		l.set(binary, 4, bytes)
	case *arrow.LargeBinaryType:
		l.set(binary, 8, bytes)
	case *arrow.BinaryViewType:
		l.set(binaryView, 16, bytes)
	case *arrow.FixedSizeBinaryType:
		l.set(fixed, t.ByteWidth, bytes)
	case *arrow.Date32Type:
		l.set(fixed, 4, column.TimeOf(column.Datetime, "D"))
	case *arrow.Date64Type:
		l.set(fixed, 8, column.TimeOf(column.Datetime, "ms"))
	case *arrow.TimestampType:
		l.set(fixed, 8, column.ZonedTime(t.Unit.String(), t.TimeZone))
	case *arrow.Time32Type:
		l.set(fixed, 4, column.TimeOf(column.Timedelta, t.Unit.String()))
	case *arrow.Time64Type:
		l.set(fixed, 8, column.TimeOf(column.Timedelta, t.Unit.String()))
	case *arrow.DurationType:
		l.set(fixed, 8, column.TimeOf(column.Timedelta, t.Unit.String()))
	case *arrow.MonthIntervalType:
		l.set(fixed, 4, parts(part("months", column.Int32)))
	case *arrow.DayTimeIntervalType:
		l.set(fixed, 8, parts(part("days", column.Int32), part("milliseconds", column.Int32)))
	case *arrow.MonthDayNanoIntervalType:
		l.set(fixed, 16, parts(part("months", column.Int32), part("days", column.Int32), part("nanoseconds", column.Int64)))
	case *NarrowDecimal:
		return l.describeDecimal(t, t.Bytes)
	case *arrow.Decimal128Type:
		return l.describeDecimal(t, 16)
	case *arrow.Decimal256Type:
		return l.describeDecimal(t, 32)
	case *arrow.ListType:
		l.set(list, 4, column.ListOf(l.Children[0].Type))
	case *arrow.LargeListType:
		l.set(list, 8, column.ListOf(l.Children[0].Type))
	case *arrow.ListViewType:
		l.set(listView, 4, column.ListOf(l.Children[0].Type))
	case *arrow.LargeListViewType:
		l.set(listView, 8, column.ListOf(l.Children[0].Type))
	case *arrow.MapType:
		l.set(list, 4, column.ListOf(l.Children[0].Type))
	case emptyList:
		return l.describeFixedList(0)
	case *arrow.FixedSizeListType:
		return l.describeFixedList(int(t.Len()))
	case *arrow.StructType:
		l.set(structure, 0, l.dict(children))
	case *arrow.SparseUnionType:
		l.set(sparseUnion, 0, l.dict(children))
		l.codes = t.TypeCodes()
	case *arrow.DenseUnionType:
		l.set(denseUnion, 0, l.dict(children))
		l.codes = t.TypeCodes()
	case *arrow.RunEndEncodedType:
		if l.set(runEnds, 0, l.Children[1].Type); l.Children[0].form != fixed || !l.Children[0].Type.Kind.Signed() {
			return fmt.Errorf("a run-end encoded array has ends of type %s", l.Children[0].Type)
		}
	case *arrow.DictionaryType:
		l.Type = l.Children[0].Type
	default:
		kind, ok := plainKinds[t.ID()]
		if !ok {
			return fmt.Errorf("the Arrow type %s cannot be read", t)
		}
		l.set(fixed, kind.Width(), column.Scalar(kind))
	}
	return nil
}

func (l *Layout) describeDecimal(t arrow.DecimalType, width int) error {
	decimal, err := column.CheckedDecimal(int(t.GetPrecision()), int(t.GetScale()))
	l.set(fixed, width, decimal)
	return err
}

func (l *Layout) describeFixedList(size int) error {
	item := l.Children[0].Type
	l.set(fixedList, size, column.ListOf(item))
	if size == 0 || item.VariableShape() {
		return nil
	}
	if size*max(column.Product(item.Shape), 1) > math.MaxInt32 {
		return fmt.Errorf("a fixed-size list of %d times %s holds more than 2^31 - 1 values", size, item)
	}
	l.Type = column.TensorOf(item, size)
	return nil
}

// dict names the children. Arrow lets a name recur; the later ones get .1, .2 and so on, as in pandas.
func (l *Layout) dict(children []arrow.Field) *column.Type {
	taken, repeats := make(map[string]bool, len(children)), make(map[string]int, len(children))
	for _, child := range children {
		taken[child.Name] = true
	}
	fields := make([]column.Field, len(children))
	for i, child := range children {
		name := child.Name
		if _, seen := repeats[name]; !seen {
			repeats[name] = 0
		} else {
			for taken[name] {
				repeats[child.Name]++
				name = child.Name + "." + strconv.Itoa(repeats[child.Name])
			}
		}
		taken[name], fields[i] = true, column.Field{Name: name, Type: l.Children[i].Type}
	}
	return column.StructOf(fields, false)
}
