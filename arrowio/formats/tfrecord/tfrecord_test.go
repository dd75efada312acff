package tfrecord

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

type values = map[string]any

func message(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func ints(numbers ...int64) []byte {
	var packed []byte
	for _, n := range numbers {
		packed = protowire.AppendVarint(packed, uint64(n))
	}
	return message(3, message(1, packed))
}

func floats(numbers ...float32) []byte {
	packed, _ := binary.Append(nil, binary.LittleEndian, numbers)
	return message(2, message(1, packed))
}

func texts(items ...string) []byte {
	var list []byte
	for _, item := range items {
		list = append(list, message(1, []byte(item))...)
	}
	return message(1, list)
}

func entry(name string, feature ...[]byte) []byte {
	return message(1, message(1, []byte(name)), message(2, feature...))
}

func example(entries ...[]byte) []byte { return message(1, entries...) }

func lengthHeader(length uint64) []byte {
	header := binary.LittleEndian.AppendUint64(nil, length)
	return binary.LittleEndian.AppendUint32(header, maskedCRC(header))
}

func frame(records ...[]byte) (file []byte) {
	for _, r := range records {
		file = append(append(file, lengthHeader(uint64(len(r)))...), r...)
		file = binary.LittleEndian.AppendUint32(file, maskedCRC(r))
	}
	return file
}

func compile(spec string) (formats.Format, error) {
	var features []Feature
	if err := json.Unmarshal([]byte(spec), &features); err != nil {
		return nil, err
	}
	return New(features, storage.DefaultLimit)
}

func read(t testing.TB, spec string, data []byte) formattest.Records {
	f, err := compile(spec)
	require.NoError(t, err)
	records, _ := formattest.Read(t, f, formattest.Write(t, "data.tfrecord", data))
	return records
}

func encodings(t testing.TB, data []byte) map[string][]byte {
	var deflated bytes.Buffer
	w, _ := zlib.NewWriterLevel(&deflated, zlib.BestSpeed)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	all := formattest.Encodings(t, data)
	all["zlib"] = deflated.Bytes()
	return all
}

func anys[T any](items []T) []any {
	out := []any{}
	for _, item := range items {
		out = append(out, item)
	}
	return out
}

const everyKind = `[
	{"name": "i", "dtype": "int64"},
	{"name": "f", "dtype": "float32", "default": "-inf"},
	{"name": "grid", "dtype": "int64", "shape": [2, 2], "default": [[1, 2], [3, 9007199254740993]]},
	{"name": "pair", "dtype": "string", "shape": [2], "default": "none"},
	{"name": "b", "dtype": "bytes", "default": {"base64": "/w=="}},
	{"name": "ids", "dtype": "int64", "var_len": true},
	{"name": "weights", "dtype": "float32", "var_len": true},
	{"name": "tags", "dtype": "bytes", "var_len": true}]`

func defaults(i int64) values {
	return values{
		"i": i, "f": float32(math.Inf(-1)), "grid": anys([]int64{1, 2, 3, 9007199254740993}), "pair": []any{"none", "none"},
		"b": "\xff", "ids": []any{}, "weights": []any{}, "tags": []any{},
	}
}

func TestRandomExamplesSurviveAnyOrderCompressionAndResuming(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	integers := func(n int) (out []int64) {
		for range n {
			out = append(out, int64(random.Uint64()>>random.IntN(65)))
		}
		return out
	}
	var records [][]byte
	var want formattest.Records
	for range 1500 {
		i, x, grid, ids := integers(1)[0], random.Float32(), integers(4), integers(random.IntN(60))
		blob := strings.Repeat("\x80", random.IntN(2000))
		row, entries := defaults(i), [][]byte{entry("i", ints(i)), entry("unwanted", texts(blob))}
		maybe := func(name string, feature []byte, value any) {
			if random.IntN(4) > 0 {
				row[name], entries = value, append(entries, entry(name, feature))
			}
		}
		maybe("f", floats(x), x)
		maybe("grid", ints(grid...), anys(grid))
		maybe("pair", texts("é", ""), []any{"é", ""})
		maybe("b", texts(blob), blob)
		maybe("ids", ints(ids...), anys(ids))
		maybe("weights", floats(x, -x), []any{x, -x})
		maybe("tags", texts("a", "", "bc"), []any{"a", "", "bc"})
		random.Shuffle(len(entries), func(a, b int) { entries[a], entries[b] = entries[b], entries[a] })
		records, want = append(records, example(entries...)), append(want, formattest.Record{Values: row})
	}
	framed := frame(records...)
	require.Greater(t, len(framed), 2*blockBytes, "one block must lie between two others")
	for name, data := range encodings(t, framed) {
		read(t, everyKind, data).RequireEqual(t, want, name)
	}
}

func TestEveryLegalEncodingGivesTheSameValues(t *testing.T) {
	unknown := []byte{9 << 3, 1}
	want := defaults(7)
	want["ids"], want["weights"] = anys([]int64{1, 300, 2}), []any{float32(1)}
	rest := slices.Concat(entry("ids", ints(1, 300, 2)), entry("weights", floats(1)))
	for name, record := range map[string][]byte{
		"unpacked": example(entry("i", message(3, []byte{8, 7})), entry("ids", message(3, []byte{8, 1, 8, 0xac, 2}, message(1, []byte{2}))),
			entry("weights", message(2, []byte{13, 0, 0, 0x80, 0x3f}))),
		"value before name": example(message(1, message(2, ints(7)), message(1, []byte("i"))), rest),
		"joined examples":   slices.Concat(example(entry("i", texts("replaced"))), example(rest, entry("i", ints(7)))),
		"joined lists":      example(entry("i", ints(5), floats(1), ints(7)), rest, entry("ids", ints(1), ints(300, 2))),
		"no kind":           example(entry("i", ints(7)), entry("f"), entry("tags"), rest),
		"unknown fields":    slices.Concat(unknown, example(unknown, entry("i", unknown, message(3, unknown, []byte{8, 7})), rest)),
	} {
		assert.Equal(t, formattest.Records{{Values: want}}, read(t, everyKind, frame(record)), name)
	}
}

func TestABadRecordFailsInItsPlace(t *testing.T) {
	one := entry("i", ints(1))
	damaged := frame(example(one))
	damaged[headerSize+3]++
	for _, c := range []struct {
		message string
		framed  []byte
	}{
		{`no feature "i"`, frame(example(entry("f", floats(5))))},
		{`"i" has 2 values`, frame(example(entry("i", ints(1, 2))))},
		{`"i" has 0 values`, frame(example(entry("i", ints())))},
		{`"grid" has 5 values`, frame(example(one, entry("grid", ints(1, 2, 3, 4, 5))))},
		{`"tags" holds int64`, frame(example(one, entry("ids", ints(4)), entry("b", texts("x")), entry("tags", ints(1))))},
		{"not valid UTF-8", frame(example(one, entry("pair", texts("a", "\xff"))))},
		{"not a tf.train.Example", frame([]byte("hello, world"))},
		{"not a tf.train.Example", frame(example(entry("i", message(3, message(1, []byte{0x80})))))},
		{"fails its checksum", damaged},
	} {
		records := read(t, everyKind, slices.Concat(frame(example(one)), c.framed, frame(example(one))))
		require.Len(t, records, 3, c.message)
		assert.Contains(t, records[1].Err, c.message)
		assert.Equal(t, []values{defaults(1), defaults(1)}, []values{records[0].Values, records[2].Values}, c.message)
	}
}

func TestRawRecordsOfAnySize(t *testing.T) {
	// The first length starts with gzip's signature.
	sizes := []int{0x088b1f, 0, 3*blockBytes + 5, 1, blockBytes - 16, blockBytes - 20, 7}
	var records [][]byte
	var want formattest.Records
	for i, size := range sizes {
		records = append(records, bytes.Repeat([]byte{byte(i)}, size))
		want = append(want, formattest.Record{Values: values{"record": string(records[i])}})
	}
	for name, data := range encodings(t, frame(records...)) {
		read(t, "null", data).RequireEqual(t, want, name)
	}
	for name, data := range encodings(t, nil) {
		assert.Empty(t, read(t, "null", data), name)
	}
}

func TestTheChecksumIsTensorFlows(t *testing.T) {
	assert.Equal(t, "0300000000000000b099490e6162636e57f121", fmt.Sprintf("%x", frame([]byte("abc"))))
}

func TestAFileCutInsideARecordEndsInAnError(t *testing.T) {
	first := frame([]byte("first"))
	for name, data := range encodings(t, append(first, frame([]byte("second"))...)) {
		for size := 1; size < len(data); size++ {
			if records := read(t, "null", data[:size]); name != "plain" || size != len(first) {
				require.Contains(t, records[len(records)-1].Err, "cut short", "%s at %d", name, size)
			}
		}
	}
}

func TestABadLengthEndsTheFile(t *testing.T) {
	for message, header := range map[string][]byte{
		"at byte 17 fails its checksum": make([]byte, headerSize),
		"cut short":                     lengthHeader(uint64(storage.DefaultLimit)),
	} {
		records := read(t, "null", slices.Concat(frame([]byte("a")), header, frame([]byte("b"))))
		require.Len(t, records, 2)
		assert.Contains(t, records[1].Err, message)
	}
	assert.Contains(t, read(t, "null", []byte("a,b,c\n1,2,3\n4,5,6\n"))[0].Err, "not a TFRecord file")
}

func TestARecordOverTheLimitFailsInItsPlace(t *testing.T) {
	f, err := New(nil, 3)
	require.NoError(t, err)
	data := slices.Concat(frame([]byte("four"), []byte("one"), make([]byte, 3*blockBytes), []byte("two")), lengthHeader(math.MaxUint64))
	for name, stored := range encodings(t, data) {
		records, _ := formattest.Read(t, f, formattest.Write(t, name, stored))
		require.Len(t, records, 6)
		assert.Equal(t, []values{{"record": "one"}, {"record": "two"}}, []values{records[1].Values, records[3].Values})
		for _, i := range []int{0, 2, 4} {
			assert.Contains(t, records[i].Err, "over the limit of 3. If that is intended, raise max_record_bytes")
		}
		assert.Contains(t, records[5].Err, "cut short")
	}
}

func TestWideDefaultsAreBuiltAFewRowsAtATime(t *testing.T) {
	f, err := compile(`[{"name": "x", "dtype": "float32", "shape": [100000], "default": 0}]`)
	require.NoError(t, err)
	var sink formattest.Discard
	var only *block
	formattest.Scan(t, f, formattest.Write(t, "wide", frame(make([][]byte, 50)...)), nil, &sink, func(b formats.Block) { only = b.(*block) })
	assert.Equal(t, formattest.Discard{Good: 50}, sink)
	assert.Less(t, only.account.Peak(), int64(2*maxFixedBytes))
}

func TestBadFeaturesAreRefused(t *testing.T) {
	for spec, message := range map[string]string{
		`[]`:                                "is empty",
		`[{"name": "a", "dtype": "int32"}]`: "cast it",
		`[{"name": "a", "dtype": "int64", "shape": [-1]}]`:                   "VarLenFeature",
		`[{"name": "a", "dtype": "int64", "shape": [65536, 65536]}]`:         "must hold",
		`[{"name": "a", "dtype": "int64", "default": 0.5}]`:                  "not a value of type int64",
		`[{"name": "a", "dtype": "bytes", "default": 1}]`:                    "not a value of type bytes",
		`[{"name": "a", "dtype": "int64", "shape": [2], "default": [1]}]`:    "has 1 values",
		`[{"name": "a", "dtype": "int64", "var_len": true, "default": 1}]`:   "neither",
		`[{"name": "a", "dtype": "int64"}, {"name": "a", "dtype": "int64"}]`: "twice",
	} {
		_, err := compile(spec)
		assert.ErrorContains(t, err, message, spec)
	}
}

func TestNamesThatDifferInAnyByteAreToldApart(t *testing.T) {
	var features []Feature
	var entries, strangers [][]byte
	want := values{}
	for n := range 40 {
		for i := range n + 1 {
			name := (strings.Repeat("a", i) + "\x00" + strings.Repeat("a", n))[:n]
			want[name] = int64(len(features))
			entries, strangers = append(entries, entry(name, ints(int64(len(features))))), append(strangers, entry(name+"c", ints(0)))
			features = append(features, Feature{Name: name, Dtype: "int64"})
		}
	}
	spec, err := json.Marshal(features)
	require.NoError(t, err)
	assert.Equal(t, formattest.Records{{Values: want}}, read(t, string(spec), frame(example(append(entries, strangers...)...))))
}

// FuzzQuickEntries compares the quick way with the general one, which a buffer with no spare
// capacity falls back on.
func FuzzQuickEntries(f *testing.F) {
	f.Add(example(entry("i", ints(1<<55)), entry("f", floats(1)), entry("ids", ints(3)), entry("i", ints(300))))
	f.Add(example(entry("f", ints(1)), entry("f", floats(2)), entry("i", ints(1)), entry("i", ints(-1)), entry("b", texts("x"))))
	parsed, err := compile(everyKind)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		var results [2]formattest.Records
		for i, record := range [][]byte{slices.Clip(data), append(slices.Clip(data), bytes.Repeat([]byte{0x0a}, lookahead)...)[:len(data)]} {
			p := newParser(parsed.(*dataset), new(mem.Account), 1)
			var failures []formats.Failure
			if err := p.parse(record, 0); err != nil {
				p.abandon(0)
				failures = []formats.Failure{{Err: err}}
			}
			formats.Deliver(&results[i], p.finish(1), failures)
		}
		require.Equal(t, fmt.Sprint(results[0]), fmt.Sprint(results[1])) // As text, since NaN differs from itself.
	})
}

func TestUsualNamesAreWanted(t *testing.T) {
	for _, name := range []string{"a.tfrecord", "a.TFRecords.gz", "mnist-train.tfrecord-00000-of-00001", "train-00001-of-01024", "part-r-00000"} {
		assert.True(t, Wanted(name), name)
	}
	for _, name := range []string{"dataset_info.json", "a.tfrecord.idx", "LICENSE"} {
		assert.False(t, Wanted(name), name)
	}
}

// FuzzExample also frames its input, since hardly any mutation would get past the checksums.
func FuzzExample(f *testing.F) {
	f.Add(example(entry("i", ints(-1)), entry("f", floats(1)), entry("pair", texts("a", "b")), entry("ids", ints(1, 500))))
	f.Add(example(entry("i", ints(1)), entry("grid", ints(1, 2, 3, 4)), entry("tags", texts("a")), entry("weights", floats(1, 2))))
	f.Add(frame(example(entry("i", ints(1)))))
	sound := example(entry("i", ints(1)))
	parsed, err := compile(everyKind)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		var records formattest.Records
		formattest.Scan(t, parsed, formattest.Write(t, "fuzz", append(frame(data, sound), data...)), nil, &records, nil)
		require.Equal(t, defaults(1), records[1].Values)
	})
}

// FuzzFile covers the choice of codec and the refusal of records, and resumes at every block.
func FuzzFile(f *testing.F) {
	for _, stored := range encodings(f, frame([]byte("a"), make([]byte, 40), nil)) {
		f.Add(stored, uint8(20))
	}
	f.Add(lengthHeader(math.MaxInt64), uint8(0))
	f.Fuzz(func(t *testing.T, stored []byte, limit uint8) {
		raw, err := New(nil, storage.Limit(limit)+1)
		require.NoError(t, err)
		records, _ := formattest.Read(t, raw, formattest.Write(t, "fuzz", stored))
		for _, record := range records {
			data, _ := record.Values["record"].(string)
			require.LessOrEqual(t, len(data), int(limit)+1)
		}
	})
}

func BenchmarkClickLog(b *testing.B) {
	for _, order := range []string{"one order", "any order"} {
		b.Run(order, func(b *testing.B) {
			random := rand.New(rand.NewPCG(5, 6))
			features := make([]Feature, 40)
			records := make([][]byte, 50_000)
			for r := range records {
				entries := make([][]byte, len(features))
				for i := range entries {
					if features[i] = (Feature{Name: fmt.Sprint("dense_", i), Dtype: "float32"}); i < 13 {
						entries[i] = entry(features[i].Name, floats(random.Float32()))
						continue
					}
					features[i] = Feature{Name: fmt.Sprint("sparse_", i), Dtype: "int64"}
					entries[i] = entry(features[i].Name, ints(random.Int64N(1<<(1+random.IntN(30)))))
				}
				if order == "any order" {
					random.Shuffle(len(entries), func(a, b int) { entries[a], entries[b] = entries[b], entries[a] })
				}
				records[r] = example(entries...)
			}
			f, err := New(features, storage.DefaultLimit)
			require.NoError(b, err)
			file := formattest.Write(b, "clicks", frame(records...))
			b.SetBytes(file.Size)
			var sink formattest.Discard
			for b.Loop() {
				formattest.Scan(b, f, file, nil, &sink, nil)
			}
			require.Zero(b, sink.Bad)
			b.ReportMetric(float64(sink.Good)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
