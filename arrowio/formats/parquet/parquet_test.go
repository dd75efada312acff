package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	writer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

func openFile(file storage.File, options Options) (*Format, error) {
	f, err := New([]string{file.Path}, []storage.File{file}, options)
	if err != nil {
		return nil, err
	}
	return f.Select(nil)
}

func opened(t testing.TB, data []byte) (*Format, storage.File) {
	file := formattest.Write(t, "a.parquet", data)
	f, err := openFile(file, DefaultOptions())
	require.NoError(t, err)
	return f, file
}

func readAll(t *testing.T, data []byte) formattest.Records {
	f, file := opened(t, data)
	all, _ := formattest.Read(t, f, file)
	return all
}

var repeatedLeaf = []meta.SchemaElement{field("x", meta.Repeated, 0)}

func TestEveryOldSpellingOfAList(t *testing.T) {
	list, item := field("x", meta.Optional, 1, deprecated.List), field("item", meta.Required, 0)
	for _, c := range []struct {
		want   string
		column []meta.SchemaElement
	}{
		{`list<int64>`, repeatedLeaf},
		{`list<{"item":int64}>`, []meta.SchemaElement{field("x", meta.Repeated, 1), item}},
		{`list<int64>`, []meta.SchemaElement{list, field("element", meta.Repeated, 0)}},
		{`list<int64>`, []meta.SchemaElement{list, field("bag", meta.Repeated, 1), item}},
		{`list<{"item":int64}>`, []meta.SchemaElement{list, field("array", meta.Repeated, 1), item}},
		{`list<{"item":int64}>`, []meta.SchemaElement{list, field("x_tuple", meta.Repeated, 1), item}},
		{`list<{"item":int64,"item.1":int64}>`, []meta.SchemaElement{list, field("pair", meta.Repeated, 2), item, item}},
		{`list<list<int64>>`, []meta.SchemaElement{list, field("array", meta.Repeated, 1, deprecated.List), field("array", meta.Repeated, 0)}},
		{`list<{"key":int64,"value":int64}>`, []meta.SchemaElement{
			field("x", meta.Optional, 1, deprecated.MapKeyValue), field("map", meta.Repeated, 2), item, field("v", meta.Optional, 0)}},
	} {
		f, _ := opened(t, build(t, c.column, 1))
		require.Equal(t, c.want, string(bytes.ReplaceAll([]byte(f.Type().Fields[0].Type.String()), []byte(" "), nil)))
	}
}

func spanningRows(t testing.TB, rows int64) []byte {
	return build(t, repeatedLeaf, rows,
		dataPage(2, runs(0, 0), runs(0, 1), plainValues(1)),
		dataPage(1, runs(1), runs(1), plainValues(2)),
		dataPage(0),
		dataPage(2, runs(1, 0), runs(1, 1), plainValues(3, 4)),
		dataPage(1, runs(1), runs(1), plainValues(5)))
}

func TestRowsThatSpanPagesAreWholeInAnyRange(t *testing.T) {
	f, file := opened(t, spanningRows(t, 3))
	want := formattest.Records{
		{Values: map[string]any{"x": []any{}}},
		{Values: map[string]any{"x": []any{int64(1), int64(2), int64(3)}}},
		{Values: map[string]any{"x": []any{int64(4), int64(5)}}},
	}
	for first := range want {
		for end := first + 1; end <= len(want); end++ {
			var got formattest.Records
			decodeRange(t, f, file, int64(first), int64(end), 10, func(b formats.Block) { b.Decode(&got) })
			require.Equal(t, want[first:end], got)
		}
	}
}

// decodeRange passes up to most blocks to decode, and checks that no memory is left in use.
func decodeRange(t testing.TB, f *Format, file storage.File, first, end int64, most int, decode func(formats.Block)) {
	var account mem.Account
	s, err := f.ScanRecords(context.Background(), &account, file, first, end)
	require.NoError(t, err)
	for range most {
		b, err := s.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			break
		}
		decode(b)
		b.Release()
	}
	s.Close()
	require.Zero(t, account.Used())
}

func TestPagesThatContradictTheFooterAreAnError(t *testing.T) {
	for _, rows := range []int64{2, 4} {
		require.Contains(t, readAll(t, spanningRows(t, rows))[0].Err, "its pages hold 3 rows")
	}
	for _, page := range []builtPage{
		dataPage(2, runs(1, 0), runs(1, 1), plainValues(1, 2)), // Its first row has no start.
		dataPage(1, runs(0), runs(2), plainValues(1)),
		dataPage(2, runs(0, 1), runs(1, 1), plainValues(1)),
	} {
		require.Contains(t, readAll(t, build(t, repeatedLeaf, 1, page))[0].Err, "damaged")
	}
}

func oldLevels(t testing.TB) []byte {
	page := builtPage{3, meta.BitPacked, append([]byte{0b101_00000}, plainValues(7, 8)...)}
	return build(t, []meta.SchemaElement{field("x", meta.Optional, 0)}, 3, page)
}

func TestBitPackedLevelsStartAtTheHighestBit(t *testing.T) {
	var got []any
	for _, r := range readAll(t, oldLevels(t)) {
		got = append(got, r.Values["x"])
	}
	require.Equal(t, []any{int64(7), nil, int64(8)}, got)
}

func TestLZ4WithAndWithoutHadoopFrames(t *testing.T) {
	pageRange := bytes.Repeat([]byte("abc"), 100)
	packed := make([]byte, lz4.CompressBlockBound(len(pageRange)))
	n, err := lz4.CompressBlock(pageRange, packed, nil)
	require.NoError(t, err)
	size := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	sized := append(size(n), packed[:n]...)
	for ranges, src := range map[int][]byte{1: packed[:n], 3: slices.Concat(size(600), sized, sized, size(300), sized)} {
		got := make([]byte, ranges*len(pageRange))
		require.NoError(t, decompress(meta.Lz4, got, src))
		require.Equal(t, bytes.Repeat(pageRange, ranges), got)
	}
}

type document struct {
	Number int64   `parquet:"n"`
	Tokens []int64 `parquet:"tokens,list"`
}

func TestBlocksOfOneGroupDecodeInAnyOrderAndAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	documents := make([]document, 600)
	for i := range documents {
		documents[i] = document{int64(i), slices.Repeat([]int64{int64(i)}, random.IntN(8*i+1))}
	}
	var data bytes.Buffer
	require.NoError(t, writer.Write(&data, documents, writer.PageBufferSize(64<<10)))
	f, file := opened(t, data.Bytes())
	var account mem.Account
	s, err := f.Scan(context.Background(), &account, file, nil)
	require.NoError(t, err)
	var blocks []formats.Block
	for b, err := s.Next(); err == nil; b, err = s.Next() {
		blocks = append(blocks, b)
	}
	require.Greater(t, len(blocks), 1)
	results := make([]formattest.Records, len(blocks))
	var running sync.WaitGroup
	for i, b := range slices.Backward(blocks) {
		running.Go(func() {
			b.Decode(&results[i])
			b.Release()
		})
	}
	running.Wait()
	s.Close()
	require.Zero(t, account.Used())
	all := slices.Concat(results...)
	require.Len(t, all, len(documents))
	for i, r := range all {
		want := slices.Repeat([]any{int64(i)}, len(documents[i].Tokens))
		require.True(t, r.Values["n"] == int64(i) && slices.Equal(want, r.Values["tokens"].([]any)), "row %d", i)
	}
}

type everything struct {
	Flag    bool              `parquet:"flag"`
	Small   *int8             `parquet:"small"`
	Delta   int64             `parquet:"delta,delta"`
	Split   float32           `parquet:"split,split"`
	Word    *string           `parquet:"word,dict"`
	Prefix  string            `parquet:"prefix,delta"`
	Plain   []byte            `parquet:"plain,plain"`
	Price   [5]byte           `parquet:"price,decimal(2:10),dict"`
	Old     deprecated.Int96  `parquet:"old"`
	Lists   [][]int32         `parquet:"lists,list"`
	Counts  map[string]*int32 `parquet:"counts"`
	Details *document         `parquet:"details"`
}

func seeds(t testing.TB) [][]byte {
	rows := []everything{
		{Old: deprecated.Int96{0, 0, 2_440_588}},
		{true, new(int8(-1)), 1 << 40, 2, new("a"), "ab", []byte("c"), [5]byte{4: 1}, deprecated.Int96{1, 0, 2_440_589},
			[][]int32{{1, 2}, {}}, map[string]*int32{"k": nil}, &document{1, []int64{2, 3}}},
	}
	files := [][]byte{spanningRows(t, 3), oldLevels(t)}
	for i, codec := range []compress.Codec{
		&writer.Uncompressed, &writer.Uncompressed, &writer.Snappy, &writer.Gzip, &writer.Brotli, &writer.Zstd, &writer.Lz4Raw,
	} {
		var data bytes.Buffer
		require.NoError(t, writer.Write(&data, slices.Repeat(rows, 6), writer.Compression(codec), writer.DataPageVersion(1+i%2)))
		files = append(files, data.Bytes())
	}
	return files
}

func TestTheSeedsAreSound(t *testing.T) {
	for i, data := range seeds(t) {
		f, file := opened(t, data)
		var count formattest.Discard
		formattest.Scan(t, f, file, nil, &count, nil)
		require.Equal(t, formattest.Discard{Good: int(f.Groups(file)[0])}, count, "seed %d", i)
	}
}

func FuzzFile(f *testing.F) {
	for _, data := range seeds(f) {
		f.Add(data, uint8(0))
		f.Add(data, uint8(2))
	}
	file := formattest.Write(f, "a.parquet", nil)
	f.Fuzz(func(t *testing.T, data []byte, first uint8) {
		require.NoError(t, os.WriteFile(file.Path, data, 0o600))
		file.Size = int64(len(data))
		parquet, err := openFile(file, Options{MaxRecordBytes: 1 << 20, MaxDepth: 64})
		if err != nil {
			require.NotContains(t, err.Error(), "internal error")
			return
		}
		decodeRange(t, parquet, file, int64(first), maxRows, 8, func(b formats.Block) { b.Decode(&formattest.Discard{}) })
	})
}

// FuzzPage reaches the decoders that a file's checksums would keep changed bytes from.
func FuzzPage(f *testing.F) {
	for _, data := range seeds(f)[:4] {
		parquet, file := opened(f, data)
		decodeRange(f, parquet, file, 0, maxRows, 1, func(b formats.Block) {
			for _, c := range b.(*block).group.chunks {
				pages, _, err := c.cover(formats.Unlimited{}, 0, c.rows, true)
				require.NoError(f, err)
				p, l := pages[0], c.leaf
				f.Add(data[p.body:p.end()], uint16(p.entries), uint8(p.kind), uint8(p.encoding), uint8(l.physical),
					l.repeats, l.defined, uint8(p.repetitionBytes), uint8(p.definitionBytes))
			}
		})
	}
	f.Fuzz(func(t *testing.T, body []byte, entries uint16, kind, encoding, physical, repeats, defined, repetitions, definitions uint8) {
		var account mem.Account
		e := meta.SchemaElement{}
		e.Type.V, e.TypeLength.V = meta.Type(physical%8), 5
		l := &leaf{nesting: nesting{repeats % 4, repeats % 4, max(repeats%4, defined%9)}}
		require.NoError(t, l.describe(&e, "us"))
		c := &columnChunk{source: &source{memory: &account, limits: Options{MaxRecordBytes: 1 << 20}}, leaf: l}
		c.dictionary = &page{pageHeader: pageHeader{entries: 2}}
		require.NoError(t, c.dictionary.decodePlain(&account, l, make([]byte, 24, 24+padding), 2))
		p := &page{pageHeader: pageHeader{
			kind: meta.PageType(kind % 2 * 3), encoding: meta.Encoding(encoding), entries: int(entries), plainSize: len(body),
			repetitions: meta.RLE, definitions: meta.RLE, repetitionBytes: int(repetitions), definitionBytes: int(definitions),
		}}
		if p.decode(c, append(make([]byte, 0, len(body)+padding), body...)) == nil {
			p.rows = p.countRows()
			var out leafRows
			_ = c.read(formats.Unlimited{}, &out, []*page{p}, int64(p.rows/3), int64(p.rows))
			out.release()
		}
		p.release()
		c.dictionary.release()
		require.Zero(t, account.Used())
	})
}
