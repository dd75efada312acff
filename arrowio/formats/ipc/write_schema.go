package ipc

import (
	"encoding/json"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/ipc/flatbuf"
)

// FlatBuffers are built from the leaves up, so each function builds a table's parts before it starts the table.

type offset = flatbuffers.UOffsetT

func buildBatch(b *flatbuffers.Builder, rows int, nodes, buffers [][2]int64, compress bool) offset {
	var codec offset
	if compress {
		flatbuf.BodyCompressionStart(b)
		flatbuf.BodyCompressionAddCodec(b, flatbuf.CompressionTypeZSTD)
		codec = flatbuf.BodyCompressionEnd(b)
	}
	flatbuf.RecordBatchStartNodesVector(b, len(nodes))
	for _, node := range slices.Backward(nodes) {
		flatbuf.CreateFieldNode(b, node[0], node[1])
	}
	nodeList := b.EndVector(len(nodes))
	flatbuf.RecordBatchStartBuffersVector(b, len(buffers))
	for _, buffer := range slices.Backward(buffers) {
		flatbuf.CreateBuffer(b, buffer[0], buffer[1])
	}
	bufferList := b.EndVector(len(buffers))

	flatbuf.RecordBatchStart(b)
	flatbuf.RecordBatchAddLength(b, int64(rows))
	flatbuf.RecordBatchAddNodes(b, nodeList)
	flatbuf.RecordBatchAddBuffers(b, bufferList)
	flatbuf.RecordBatchAddCompression(b, codec)
	return flatbuf.RecordBatchEnd(b)
}

func buildFooter(b *flatbuffers.Builder, record *column.Type, blocks []Block, key, value string) offset {
	schema, metadata := buildSchema(b, record), buildMetadata(b, key, value)
	flatbuf.FooterStartDictionariesVector(b, 0)
	dictionaries := b.EndVector(0)
	flatbuf.FooterStartRecordBatchesVector(b, len(blocks))
	for _, block := range slices.Backward(blocks) {
		flatbuf.CreateBlock(b, int64(block.At), int32(block.metadataSize), int64(block.Size-block.metadataSize))
	}
	batches := b.EndVector(len(blocks))

	flatbuf.FooterStart(b)
	flatbuf.FooterAddVersion(b, flatbuf.MetadataVersionV5)
	flatbuf.FooterAddSchema(b, schema)
	flatbuf.FooterAddDictionaries(b, dictionaries)
	flatbuf.FooterAddRecordBatches(b, batches)
	flatbuf.FooterAddCustomMetadata(b, metadata)
	return flatbuf.FooterEnd(b)
}

// buildMetadata takes keys and values in turn.
func buildMetadata(b *flatbuffers.Builder, texts ...string) offset {
	var pairs []offset
	for pair := range slices.Chunk(texts, 2) {
		key, value := b.CreateString(pair[0]), b.CreateString(pair[1])
		flatbuf.KeyValueStart(b)
		flatbuf.KeyValueAddKey(b, key)
		flatbuf.KeyValueAddValue(b, value)
		pairs = append(pairs, flatbuf.KeyValueEnd(b))
	}
	return b.CreateVectorOfTables(pairs)
}

func buildSchema(b *flatbuffers.Builder, record *column.Type) offset {
	fields := buildFields(b, record.Fields)
	flatbuf.SchemaStart(b)
	flatbuf.SchemaAddFields(b, fields)
	return flatbuf.SchemaEnd(b)
}

func buildFields(b *flatbuffers.Builder, fields []column.Field) offset {
	built := make([]offset, len(fields))
	for i, f := range fields {
		name, children, metadata := b.CreateString(f.Name), buildFields(b, childrenOf(f.Type)), buildMetadata(b, extensionOf(f.Type)...)
		kind := startType(b, f.Type)
		details := b.EndObject()

		flatbuf.FieldStart(b)
		flatbuf.FieldAddName(b, name)
		flatbuf.FieldAddNullable(b, true)
		flatbuf.FieldAddTypeType(b, kind)
		flatbuf.FieldAddType(b, details)
		flatbuf.FieldAddChildren(b, children)
		flatbuf.FieldAddCustomMetadata(b, metadata)
		built[i] = flatbuf.FieldEnd(b)
	}
	return b.CreateVectorOfTables(built)
}

func childrenOf(t *column.Type) []column.Field {
	switch {
	case t.VariableShape():
		return []column.Field{
			{Name: "data", Type: column.ListOf(t.Elem)},
			{Name: "shape", Type: column.TensorOf(column.Scalar(column.Int32), len(t.Shape))},
		}
	case t.Elem != nil:
		return []column.Field{{Name: "item", Type: t.Elem}}
	}
	return t.Fields
}

func extensionOf(t *column.Type) []string {
	const name, parameters = "ARROW:extension:name", "ARROW:extension:metadata"
	if t.Kind == column.Bool {
		return []string{name, "arrow.bool8", parameters, ""}
	} else if t.FixedShape() && len(t.Shape) > 1 {
		shape, _ := json.Marshal(t.Shape)
		return []string{name, "arrow.fixed_shape_tensor", parameters, `{"shape":` + string(shape) + `}`}
	}
	return nil
}

// timeUnits are in the order of flatbuf.TimeUnit.
var timeUnits = []string{"s", "ms", "us", "ns"}

// startType fills the table of the Arrow type whose buffers are a Column's own. The caller ends the table.
func startType(b *flatbuffers.Builder, t *column.Type) flatbuf.Type {
	bits, unit := int32(8*t.Kind.Width()), flatbuf.TimeUnit(slices.Index(timeUnits, t.Unit))
	switch k := t.Kind; {
	case k == column.Bool || k.Integer() || k == column.BFloat16 || t.Unit == "D":
		flatbuf.IntStart(b)
		flatbuf.IntAddBitWidth(b, bits)
		flatbuf.IntAddIsSigned(b, !k.Unsigned() && k != column.BFloat16)
		return flatbuf.TypeInt
	case k.Float():
		flatbuf.FloatingPointStart(b)
		flatbuf.FloatingPointAddPrecision(b, flatbuf.Precision(bits/32))
		return flatbuf.TypeFloatingPoint
	case k == column.Datetime:
		zone := b.CreateString(t.Zone)
		flatbuf.TimestampStart(b)
		flatbuf.TimestampAddUnit(b, unit)
		flatbuf.TimestampAddTimezone(b, zone)
		return flatbuf.TypeTimestamp
	case k == column.Timedelta:
		flatbuf.DurationStart(b)
		flatbuf.DurationAddUnit(b, unit)
		return flatbuf.TypeDuration
	case k.IsDecimal():
		flatbuf.DecimalStart(b)
		flatbuf.DecimalAddPrecision(b, int32(t.Precision))
		flatbuf.DecimalAddScale(b, int32(t.Scale))
		flatbuf.DecimalAddBitWidth(b, bits)
		return flatbuf.TypeDecimal
	case t.FixedShape():
		flatbuf.FixedSizeListStart(b)
		flatbuf.FixedSizeListAddListSize(b, int32(column.Product(t.Shape)))
		return flatbuf.TypeFixedSizeList
	}
	b.StartObject(0) // The other types have no parameters.
	switch t.Kind {
	case column.String:
		return flatbuf.TypeLargeUtf8
	case column.Bytes:
		return flatbuf.TypeLargeBinary
	case column.List:
		return flatbuf.TypeLargeList
	}
	return flatbuf.TypeStruct_
}
