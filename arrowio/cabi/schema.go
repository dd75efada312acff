package cabi

import (
	"encoding/json"
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/cdata"

	"headrace/arrowio/column"
)

const kindKey = "headrace.kind"

var plainTypes = map[column.Kind]arrow.DataType{
	column.Bool: arrow.FixedWidthTypes.Boolean,
	column.Int8: arrow.PrimitiveTypes.Int8, column.Uint8: arrow.PrimitiveTypes.Uint8,
	column.Int16: arrow.PrimitiveTypes.Int16, column.Uint16: arrow.PrimitiveTypes.Uint16,
	column.Int32: arrow.PrimitiveTypes.Int32, column.Uint32: arrow.PrimitiveTypes.Uint32,
	column.Int64: arrow.PrimitiveTypes.Int64, column.Uint64: arrow.PrimitiveTypes.Uint64,
	column.Float16: arrow.FixedWidthTypes.Float16, column.BFloat16: arrow.PrimitiveTypes.Uint16,
	column.Float32: arrow.PrimitiveTypes.Float32, column.Float64: arrow.PrimitiveTypes.Float64,
	column.String: arrow.BinaryTypes.LargeString, column.Bytes: arrow.BinaryTypes.LargeBinary,
}

var timeUnits = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}

// ExportSchema fills the struct ArrowSchema at out for the record batches that Export makes of type t.
func ExportSchema(t *column.Type, byteBooleans bool, out unsafe.Pointer) error {
	if hasEmptyTensor(t) {
		return errEmptyTensor(t)
	}
	record := field("", recordType(t), byteBooleans)
	if t.Kind != column.Struct {
		record.Metadata = tagged(kindKey, "value")
	}
	clear(unsafe.Slice((*byte)(out), unsafe.Sizeof(cdata.CArrowSchema{})))
	schema := arrow.NewSchema(record.Type.(*arrow.StructType).Fields(), &record.Metadata)
	cdata.ExportArrowSchema(schema, (*cdata.CArrowSchema)(out))
	return nil
}

// Fields returns the Arrow fields for the entries of a dict or tuple.
func Fields(record *column.Type) ([]arrow.Field, error) {
	if hasEmptyTensor(record) {
		return nil, errEmptyTensor(record)
	}
	return field("", record, false).Type.(*arrow.StructType).Fields(), nil
}

// WithEntry returns metadata with one more key.
func WithEntry(metadata arrow.Metadata, key, value string) arrow.Metadata {
	return arrow.NewMetadata(append(slices.Clip(metadata.Keys()), key), append(slices.Clip(metadata.Values()), value))
}

func errEmptyTensor(t *column.Type) error {
	return fmt.Errorf("no Arrow schema can be made for %s, which has a tensor with a dimension of 0. Leave that field out", t)
}

func hasEmptyTensor(t *column.Type) bool {
	return t.FixedShape() && column.Product(t.Shape) == 0 || t.Elem != nil && hasEmptyTensor(t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f column.Field) bool { return hasEmptyTensor(f.Type) })
}

func tagged(key, value string) arrow.Metadata {
	return arrow.NewMetadata([]string{key}, []string{value})
}

// extension tags a storage type. Arrow Go v17 has none of the canonical extension types.
func extension(name, parameters string) arrow.Metadata {
	return arrow.NewMetadata([]string{"ARROW:extension:name", "ARROW:extension:metadata"}, []string{name, parameters})
}

func field(name string, t *column.Type, byteBooleans bool) arrow.Field {
	f := arrow.Field{Name: name, Type: plainTypes[t.Kind], Nullable: true}
	switch t.Kind {
	case column.Bool:
		if byteBooleans {
			f.Type, f.Metadata = arrow.PrimitiveTypes.Int8, extension("arrow.bool8", "")
		}
	case column.String:
		if t.JSON {
			f.Metadata = arrow.NewMetadata([]string{"ARROW:extension:name", "ARROW:extension:metadata", kindKey}, []string{"arrow.json", "", "json"})
		}
	case column.BFloat16:
		f.Metadata = tagged(kindKey, "bfloat16")
	case column.Datetime:
		f.Type = &arrow.TimestampType{Unit: timeUnits[t.Unit], TimeZone: t.Zone}
		if t.Unit == "D" && byteBooleans {
			f.Type, f.Metadata = arrow.PrimitiveTypes.Int64, tagged(kindKey, "days")
		} else if t.Unit == "D" {
			f.Type = arrow.FixedWidthTypes.Date32
		}
	case column.Decimal:
		f.Type = &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case column.WideDecimal:
		f.Type = &arrow.Decimal256Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case column.Timedelta:
		f.Type = &arrow.DurationType{Unit: timeUnits[t.Unit]}
	case column.List:
		f.Type = arrow.LargeListOfField(field("item", t.Elem, byteBooleans))
	case column.Tensor:
		f.Type, f.Metadata = tensor(t, field("item", t.Elem, byteBooleans))
	case column.Struct:
		fields := make([]arrow.Field, len(t.Fields))
		for i, entry := range t.Fields {
			fields[i] = field(entry.Name, entry.Type, byteBooleans)
		}
		if f.Type = arrow.StructOf(fields...); t.Tuple {
			f.Metadata = tagged(kindKey, "tuple")
		}
	}
	if t.Mask {
		f.Metadata = WithEntry(f.Metadata, "headrace.mask", "true")
	}
	return f
}

func tensor(t *column.Type, item arrow.Field) (arrow.DataType, arrow.Metadata) {
	dims := make([]*int, len(t.Shape))
	for i := range dims {
		if t.Shape[i] != column.Unknown {
			dims[i] = &t.Shape[i]
		}
	}
	shape, _ := json.Marshal(dims)
	if t.FixedShape() {
		return arrow.FixedSizeListOfField(int32(column.Product(t.Shape)), item),
			extension("arrow.fixed_shape_tensor", `{"shape":`+string(shape)+`}`)
	}
	parameters := "{}"
	if slices.Max(t.Shape) != column.Unknown {
		parameters = `{"uniform_shape":` + string(shape) + `}`
	}
	metadata := extension("arrow.variable_shape_tensor", parameters)
	if t.Elem.Kind.Width() == 0 {
		// Arrow C++ refuses a schema in which the extension has such items.
		metadata = arrow.NewMetadata([]string{kindKey, "headrace.tensor"}, []string{"tensor", parameters})
	}
	return arrow.StructOf(
		arrow.Field{Name: "data", Type: arrow.ListOfField(item), Nullable: true},
		arrow.Field{Name: "shape", Type: arrow.FixedSizeListOf(int32(len(dims)), arrow.PrimitiveTypes.Int32), Nullable: true},
	), metadata
}
