package ipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	reference "github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/indexed/indexedtest"
	"headrace/arrowio/storage"
)

var (
	integer, text = arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	members       = []arrow.Field{{Name: "a", Type: integer, Nullable: true}, {Name: "b", Type: text, Nullable: true}}
	tensor        = arrow.MetadataFrom(map[string]string{
		"ARROW:extension:name": "arrow.fixed_shape_tensor", "ARROW:extension:metadata": `{"shape":[2,2],"permutation":[1,0]}`})
)

const words = `["a", null, "more than twelve bytes", "a"]`

var samples = []struct {
	field arrow.Field
	rows  string
}{
	{arrow.Field{Type: arrow.Null}, `[null, null]`},
	{arrow.Field{Type: arrow.FixedWidthTypes.Boolean}, `[true, null, false]`},
	{arrow.Field{Type: &arrow.Decimal256Type{Precision: 9, Scale: 2}}, `["-1.25", null]`},
	{arrow.Field{Type: arrow.FixedWidthTypes.DayTimeInterval}, `[{"days": 1, "milliseconds": 2}, null]`},
	{arrow.Field{Type: arrow.BinaryTypes.StringView}, words},
	{arrow.Field{Type: &arrow.DictionaryType{IndexType: integer, ValueType: text}}, words},
	{arrow.Field{Type: arrow.RunEndEncodedOf(integer, text)}, words},
	{arrow.Field{Type: arrow.ListViewOf(integer)}, `[[1, 2], null, [], [3]]`},
	{arrow.Field{Type: arrow.FixedSizeListOf(4, integer), Metadata: tensor}, `[[1, 2, 3, 4], null]`},
	{arrow.Field{Type: arrow.MapOf(text, arrow.ListOf(integer))}, `[[{"key": "k", "value": [1, null]}], null]`},
	{arrow.Field{Type: arrow.DenseUnionOf(members, []int8{3, 7})}, `[[3, 1], [7, "x"], [3, null]]`},
	{arrow.Field{Type: arrow.SparseUnionOf(members, []int8{3, 7})}, `[[3, 1], [7, "x"]]`},
}

// seeds returns each sample as Arrow Go writes it: a stream, and a file with some compression.
func seeds(t testing.TB) (all [][]byte) {
	path := filepath.Join(t.TempDir(), "seed")
	for i, sample := range samples {
		values, _, err := array.FromJSON(memory.DefaultAllocator, sample.field.Type, strings.NewReader(sample.rows))
		require.NoError(t, err)
		sample.field.Name, sample.field.Nullable = "x", true
		record := array.NewRecord(arrow.NewSchema([]arrow.Field{sample.field}, nil), []arrow.Array{values}, int64(values.Len()))
		schema := reference.WithSchema(record.Schema())

		var stream bytes.Buffer
		streamer := reference.NewWriter(&stream, schema)
		require.NoError(t, errors.Join(streamer.Write(record), streamer.Write(record), streamer.Close()))

		out, err := os.Create(path)
		require.NoError(t, err)
		filer, err := reference.NewFileWriter(out, schema, []reference.Option{schema, reference.WithLZ4(), reference.WithZstd()}[i%3])
		require.NoError(t, err)
		require.NoError(t, errors.Join(filer.Write(record), filer.Close(), out.Close()))
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		all = append(all, stream.Bytes(), file)
	}
	return all
}

func openLimited(files []storage.File) (*indexed.Catalog, error) {
	return (&Options{MaxRecordBytes: indexedtest.Limit, MaxDepth: DefaultDepth}).Open(files)
}

func FuzzRead(f *testing.F) { indexedtest.Fuzz(f, openLimited, seeds(f)...) }

func TestAnyDamagedByteGivesRowsOrErrors(t *testing.T) {
	indexedtest.Damage(t, openLimited, seeds(t)...)
}

func TestNoLengthInASchemaIsTakenOnTrust(t *testing.T) {
	stream := seeds(t)[2*(len(samples)-1)]
	schema, refused := stream[:8+binary.LittleEndian.Uint32(stream[4:])], 0
	for at := 8; at < len(schema); at += 4 {
		damaged := bytes.Clone(schema)
		binary.LittleEndian.PutUint32(damaged[at:], 1<<30) // Four times as much wraps round to 0.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := Fields(damaged); err != nil {
			refused++
		}
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), "at byte %d", at)
	}
	require.Positive(t, refused)
}

func TestFieldsAreThoseThatArrowGoWrote(t *testing.T) {
	for i, seed := range seeds(t) {
		if want := samples[i/2].field.Type; i%2 == 0 {
			fields, err := Fields(seed)
			require.NoError(t, err)
			require.True(t, arrow.TypeEqual(want, fields[0].Type), "%s is not %s", fields[0].Type, want)
			_, err = Fields(seed[:40])
			require.ErrorContains(t, err, "malformed")
		}
	}
}
