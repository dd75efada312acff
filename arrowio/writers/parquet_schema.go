package writers

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"headrace/arrowio/cabi"
	"headrace/arrowio/column"
	"headrace/arrowio/formats/fromarrow"
)

// mostLevels keeps definition levels within a byte, and a file within the reader's default max_depth.
const mostLevels = 60

// A leaf is a column as Parquet stores it. Everything in the schema is optional.
type leaf struct {
	path  []int    // The child to take at each level, once tensors are as storedForm makes them.
	names []string // Its path in the schema.
	typ   *column.Type

	stored                         column.Kind // That of a page's values.
	physical                       format.Type
	mostRepetition, mostDefinition int
}

func (l leaf) child(i int, names ...string) leaf {
	l.path, l.names = append(slices.Clip(l.path), i), slices.Concat(l.names, names)
	l.mostDefinition += len(names)
	return l
}

func (l leaf) item() leaf {
	l.mostRepetition++
	return l.child(0, "list", "element")
}

// setSchema finds the leaves, and has the library make the footer for them.
func (p *Parquet) setSchema(record *column.Type) error {
	root, err := p.groupOf(record.Fields, leaf{})
	if err != nil {
		return err
	}
	arrowSchema, err := encodeArrowSchema(record)
	if err != nil {
		return err
	}
	empty := parquet.NewGenericWriter[any](io.Discard, parquet.NewSchema("schema", root), parquet.KeyValueMetadata("ARROW:schema", arrowSchema))
	if err := empty.Close(); err != nil {
		return err
	}
	p.empty = *empty.File().Metadata()
	p.empty.RowGroups = nil
	return nil
}

// An orderedGroup keeps its fields in order, where parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type namedNode struct {
	parquet.Node
	name string
}

func (n namedNode) Name() string { return n.name }

// Value is only for writing Go's structs.
func (namedNode) Value(reflect.Value) reflect.Value { return reflect.Value{} }

func (p *Parquet) groupOf(fields []column.Field, at leaf) (parquet.Node, error) {
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s is a dict or tuple with no entries, which Parquet cannot store. Leave it out", at.describe())
	}
	group := orderedGroup{Group: parquet.Group{}}
	for i, f := range fields {
		node, err := p.nodeOf(f.Type, at.child(i, f.Name))
		if err != nil {
			return nil, err
		}
		group.Group[f.Name], group.fields = node, append(group.fields, namedNode{node, f.Name})
	}
	return group, nil
}

func (l leaf) describe() string {
	if len(l.names) == 0 {
		return "the element"
	}
	return fmt.Sprintf("a value of the column %q", l.names[0])
}

func (p *Parquet) nodeOf(t *column.Type, at leaf) (node parquet.Node, err error) {
	switch {
	case len(at.path) > mostLevels:
		err = fmt.Errorf("%s is nested more than %d deep. Flatten it", at.describe(), mostLevels)
	case t.VariableShape():
		node, err = p.groupOf(partsOfTensor(t).Fields, at)
	case t.Kind == column.Struct:
		node, err = p.groupOf(t.Fields, at)
	case t.Elem != nil:
		if node, err = p.nodeOf(t.Elem, at.item()); err == nil {
			node = parquet.List(node)
		}
	case t.Kind.IsDecimal() && (t.Scale < 0 || t.Scale > t.Precision):
		err = fmt.Errorf("%s is %s, and Parquet needs a scale from 0 to the precision. Cast it first", at.describe(), t)
	default:
		node = leafNode(t)
		at.typ, at.stored, at.physical = t, storedKind(t), *node.Type().PhysicalType()
		p.leaves = append(p.leaves, at)
	}
	if err != nil {
		return nil, err
	}
	return parquet.Optional(node), nil
}

// partsOfTensor is how Arrow stores a tensor of variable shape.
func partsOfTensor(t *column.Type) *column.Type {
	return column.StructOf([]column.Field{
		{Name: "data", Type: column.ListOf(t.Elem)}, {Name: "shape", Type: column.TensorOf(column.Scalar(column.Int32), len(t.Shape))},
	}, false)
}

func storedKind(t *column.Type) column.Kind {
	switch {
	case t.Kind == column.Datetime && t.Unit == "D":
		return column.Int32
	case t.Unit != "":
		return column.Int64
	case t.Kind == column.BFloat16:
		return column.Uint16
	}
	return t.Kind
}

// Parquet has no seconds.
var timeUnits = map[string]parquet.TimeUnit{"s": parquet.Millisecond, "ms": parquet.Millisecond, "us": parquet.Microsecond, "ns": parquet.Nanosecond}

func leafNode(t *column.Type) parquet.Node {
	switch k := t.Kind; {
	case k == column.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case k.Signed() || k == column.Timedelta:
		return parquet.Int(8 * k.Width())
	case k.Unsigned() || k == column.BFloat16:
		return parquet.Uint(8 * k.Width())
	case k == column.Float16:
		return parquet.Leaf(halfType{parquet.FixedLenByteArrayType(2)})
	case k == column.Float32:
		return parquet.Leaf(parquet.FloatType)
	case k == column.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case t.Unit == "D":
		return parquet.Date()
	case k == column.Datetime:
		return parquet.TimestampAdjusted(timeUnits[t.Unit], t.Zone != "")
	case k.IsDecimal():
		return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(k.Width()))
	case k == column.String:
		return parquet.String()
	default:
		return parquet.Leaf(parquet.ByteArrayType)
	}
}

// A halfType is Parquet's FLOAT16, for which the library has no node.
type halfType struct{ parquet.Type }

func (halfType) LogicalType() *format.LogicalType {
	return &format.LogicalType{Value: &format.Float16Type{}}
}

// encodeArrowSchema returns the value of the footer's ARROW:schema.
func encodeArrowSchema(record *column.Type) (string, error) {
	fields, err := cabi.Fields(record)
	if err != nil {
		return "", err
	}
	role := fromarrow.DictEntry
	if record.Tuple {
		role = fromarrow.TupleEntry
	}
	for i := range fields {
		fields[i].Metadata = cabi.WithEntry(fields[i].Metadata, fromarrow.EntryKey, role)
	}
	var stream bytes.Buffer
	err = ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close()
	const endMarkerBytes = 8
	return base64.StdEncoding.EncodeToString(stream.Bytes()[:max(stream.Len()-endMarkerBytes, 0)]), err
}
