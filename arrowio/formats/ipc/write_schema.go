package ipc

import (
	"encoding/json"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"headrace/arrowio/column"
)

type offset = flatbuffers.UOffsetT

// The members of the union Type in Arrow's Schema.fbs that a Writer uses.
const (
	intTag, floatTag, decimalTag, timestampTag, structTag = 2, 3, 7, 10, 13
	fixedListTag, durationTag                             = 16, 18
	largeBinaryTag, largeStringTag, largeListTag          = 19, 20, 21
)

var unitOrder = []string{"s", "ms", "us", "ns"}

// A composer builds FlatBuffers tables, by the numbers of their fields.
type composer struct{ *flatbuffers.Builder }

// table builds a table whose fields are values in order. nil leaves one out.
func (b composer) table(values ...any) offset {
	b.StartObject(len(values))
	for field, value := range values {
		switch v := value.(type) {
		case nil:
			continue
		case bool:
			b.PrependBool(v)
		case uint8:
			b.PrependUint8(v)
		case int16:
			b.PrependInt16(v)
		case int32:
			b.PrependInt32(v)
		case int64:
			b.PrependInt64(v)
		case offset:
			b.PrependUOffsetT(v)
		}
		b.Slot(field)
	}
	return b.EndObject()
}

func (b composer) tables(items []offset) offset {
	b.StartVector(4, len(items), 4)
	for _, item := range slices.Backward(items) {
		b.PrependUOffsetT(item)
	}
	return b.EndVector(len(items))
}

// structs builds a vector of structs that are each some 64-bit words.
func (b composer) structs(words []int64, each int) offset {
	b.StartVector(8*each, len(words)/each, 8)
	for _, word := range slices.Backward(words) {
		b.PrependInt64(word)
	}
	return b.EndVector(len(words) / each)
}

// metadata takes keys and values in turn.
func (b composer) metadata(texts ...string) offset {
	var pairs []offset
	for pair := range slices.Chunk(texts, 2) {
		pairs = append(pairs, b.table(b.CreateString(pair[0]), b.CreateString(pair[1])))
	}
	return b.tables(pairs)
}

func (b composer) schema(record *column.Type) offset {
	return b.table(nil, b.tables(b.fields(record.Fields)))
}

func (b composer) fields(fields []column.Field) (built []offset) {
	for _, f := range fields {
		built = append(built, b.field(f.Name, f.Type))
	}
	return built
}

func extension(name, parameters string) []string {
	return []string{"ARROW:extension:name", name, "ARROW:extension:metadata", parameters}
}

// field gives each type the Arrow form whose buffers are a Column's own.
func (b composer) field(name string, t *column.Type) offset {
	var tag uint8
	var details []any
	var metadata []string
	children := t.Fields
	if t.Elem != nil {
		children = []column.Field{{Name: "item", Type: t.Elem}}
	}
	bits, unit := int32(8*t.Kind.Width()), int16(slices.Index(unitOrder, t.Unit))
	switch k := t.Kind; {
	case k == column.Bool:
		tag, details, metadata = intTag, []any{bits, true}, extension("arrow.bool8", "")
	case k.Integer() || k == column.BFloat16 || t.Unit == "D":
		tag, details = intTag, []any{bits, k.Signed() || t.Unit == "D"}
	case k.Float():
		tag, details = floatTag, []any{int16(bits / 32)}
	case k == column.Datetime:
		tag, details = timestampTag, []any{unit, b.CreateString(t.Zone)}
	case k == column.Timedelta:
		tag, details = durationTag, []any{unit}
	case k.IsDecimal():
		tag, details = decimalTag, []any{int32(t.Precision), int32(t.Scale), bits}
	case k == column.String:
		tag = largeStringTag
	case k == column.Bytes:
		tag = largeBinaryTag
	case k == column.List:
		tag = largeListTag
	case t.FixedShape():
		tag, details = fixedListTag, []any{int32(column.Product(t.Shape))}
		if shape, _ := json.Marshal(t.Shape); len(t.Shape) > 1 {
			metadata = extension("arrow.fixed_shape_tensor", `{"shape":`+string(shape)+`}`)
		}
	case k == column.Tensor:
		tag, children = structTag, []column.Field{
			{Name: "data", Type: column.ListOf(t.Elem)},
			{Name: "shape", Type: column.TensorOf(column.Scalar(column.Int32), len(t.Shape))},
		}
	default:
		tag = structTag
	}
	return b.table(b.CreateString(name), true, tag, b.table(details...), nil, b.tables(b.fields(children)), b.metadata(metadata...))
}
