package cabi

import (
	"testing"
	"unsafe"

	"github.com/apache/arrow/go/v17/arrow/cdata"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"headrace/arrowio/column"
	"headrace/arrowio/column/columntest"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
)

// exported calls use with a drawn dict, and the record batch that Export makes of it.
func exported(t *rapid.T, a *mem.Account, byteBooleans bool, use func(*column.Column, unsafe.Pointer)) {
	item := columntest.Column(t, a, columntest.Type(t), rapid.IntRange(0, 20).Draw(t, "rows"))
	dict := column.StructOf([]column.Field{{Name: "x", Type: item.Type}}, false)
	c := column.Column{Type: dict, Len: item.Len, Children: []column.Column{item}}
	defer c.Release()
	memory := a.Alloc(int(unsafe.Sizeof(cdata.CArrowArray{})))
	defer memory.Release()
	array := unsafe.Pointer(&memory.Bytes[0])
	require.NoError(t, Export(a, column.Own(a, c.Retain()), byteBooleans, array))
	defer cdata.ReleaseCArrowArray((*cdata.CArrowArray)(array))
	use(&c, array)
}

func TestWhatIsExportedCanBeBorrowed(t *testing.T) {
	before, _ := mem.Usage()
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		exported(t, a, true, func(c *column.Column, array unsafe.Pointer) {
			borrowed, err := Borrow(c.Type, array)
			require.NoError(t, err)
			require.Equal(t, columntest.Values(c), columntest.Values(&borrowed))
			_, err = Borrow(column.StructOf([]column.Field{c.Type.Fields[0], {Name: "y", Type: c.Type}}, false), array)
			require.ErrorContains(t, err, "malformed")
		})
	})
	after, _ := mem.Usage()
	require.Equal(t, before, after, "releasing an array frees its buffers")
}

type rows struct {
	values []any
	errs   []error
}

func (r *rows) Fail(err error) { r.errs = append(r.errs, err) }

func (r *rows) Rows(c column.Column) {
	r.values = append(r.values, columntest.Values(&c)...)
	c.Release()
}

func TestWhatIsExportedCanBeImportedInAnyOrder(t *testing.T) {
	columntest.Check(t, func(t *rapid.T, a *mem.Account) {
		byteBooleans := rapid.Bool().Draw(t, "byteBooleans")
		exported(t, a, byteBooleans, func(c *column.Column, array unsafe.Pointer) {
			var schema cdata.CArrowSchema
			require.NoError(t, ExportSchema(c.Type, byteBooleans, unsafe.Pointer(&schema)))
			defer cdata.ReleaseCArrowSchema(&schema)
			imported, err := Import(unsafe.Pointer(&schema), []unsafe.Pointer{array, array})
			require.NoError(t, err)
			table, err := imported.Table(nil)
			require.NoError(t, err)
			require.Same(t, c.Type, table.Type)
			if c.Len == 0 {
				return
			}
			numbers := rapid.SliceOfN(rapid.Int64Range(0, table.Len()-1), 1, 50).Draw(t, "numbers")
			r := indexed.NewReader(a, nil, indexed.DefaultLimit)
			defer r.Close()
			var got, want rows
			table.Fetch(r, numbers, &got)
			for _, n := range numbers {
				want.values = append(want.values, columntest.Values(c)[int(n)%c.Len])
			}
			require.Equal(t, want, got)
		})
	})
}

func TestATensorOfTextKeepsItsKnownDimensions(t *testing.T) {
	words := column.TensorOf(column.Scalar(column.String), column.Unknown, 1)
	dict := column.StructOf([]column.Field{{Name: "x", Type: words}}, false)
	var schema cdata.CArrowSchema
	require.NoError(t, ExportSchema(dict, false, unsafe.Pointer(&schema)))
	defer cdata.ReleaseCArrowSchema(&schema)
	imported, err := Import(unsafe.Pointer(&schema), nil)
	require.NoError(t, err)
	table, err := imported.Table(nil)
	require.NoError(t, err)
	require.Same(t, dict, table.Type)
}
