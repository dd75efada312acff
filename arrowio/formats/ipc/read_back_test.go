package ipc

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// writtenRows has a nullable number, a string, and a tensor of varying shape.
func writtenRows(a *mem.Account) column.Column {
	numbers := column.FromValues(a, column.Int64, make([]int64, 3))
	numbers.Valid = mem.Copy(a, []byte{1, 0, 1})
	values := column.FromValues(a, column.Uint8, bytes.Repeat([]byte{7}, 402))
	rows := column.Column{Len: 3, Children: []column.Column{
		numbers,
		column.FromStrings(a, column.String, []string{"a", "", "ccc"}),
		column.Shaped(a, column.TensorOf(values.Type, column.Unknown, 2), values, []int32{1, 2, 0, 2, 200, 2}),
	}}
	var fields []column.Field
	for i, child := range rows.Children {
		fields = append(fields, column.Field{Name: string(rune('a' + i)), Type: child.Type})
	}
	rows.Type = column.StructOf(fields, false)
	return rows
}

func writtenBlock(t testing.TB, rows *column.Column, compress bool) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, rows.Type, compress)
	w.Write(rows)
	tail := w.Size()
	w.Finish("key", "value")
	blocks, value, err := ReadFooter(file.Bytes()[tail:])
	require.NoError(t, err)
	require.Equal(t, "value", value)
	return file.Bytes()[blocks[0].At:][:blocks[0].Size]
}

func dumped(c *column.Column) []byte {
	var out bytes.Buffer
	Dump(&out, c)
	return out.Bytes()
}

func TestASliceOfRowsIsReadBackAsItWasWritten(t *testing.T) {
	var a mem.Account
	rows := writtenRows(&a)
	part := rows.Slice(1, 3)
	for _, compress := range []bool{false, true} {
		block := mem.Copy(&a, writtenBlock(t, &part, compress))
		read, err := ReadBatch(&a, block, rows.Type)
		require.NoError(t, err)
		require.True(t, read.Children[0].IsNull(0))
		require.Equal(t, "ccc", string(read.Children[1].BytesAt(1)))
		require.Equal(t, []int{200, 2}, read.Children[2].ShapeAt(1, nil))
		require.Equal(t, dumped(&part), dumped(&read))
		read.Release()
		block.Release()
	}
	part.Release()
	rows.Release()
	require.Zero(t, a.Used())
}

func FuzzReadBatch(f *testing.F) {
	rows := writtenRows(&mem.Account{})
	f.Add(writtenBlock(f, &rows, false))
	f.Add(writtenBlock(f, &rows, true))
	f.Fuzz(func(t *testing.T, data []byte) {
		var a mem.Account
		block := mem.Copy(&a, data)
		if read, err := ReadBatch(&a, block, rows.Type); err == nil {
			dumped(&read)
			read.Release()
		}
		block.Release()
		require.Zero(t, a.Used())
	})
}
