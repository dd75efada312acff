package webdataset

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/formattest"
	"headrace/arrowio/storage"
)

type values = map[string]any

// pack writes pairs of name and content. "=>x" is a hard link to x, and "->x" a symbolic one.
func pack(t testing.TB, dialect tar.Format, pairs ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for pair := range slices.Chunk(pairs, 2) {
		h, data := &tar.Header{Name: pair[0], Format: dialect}, pair[1]
		if target, ok := strings.CutPrefix(data, "=>"); ok {
			h.Typeflag, h.Linkname, data = tar.TypeLink, target, ""
		} else if target, ok := strings.CutPrefix(data, "->"); ok {
			h.Typeflag, h.Linkname, data = tar.TypeSymlink, target, ""
		}
		h.Size = int64(len(data))
		require.NoError(t, w.WriteHeader(h))
		_, err := w.Write([]byte(data))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func open(t testing.TB, data []byte, columns ...string) (formats.Format, storage.File) {
	file := formattest.Write(t, "shard.tar", data)
	f, err := New([]storage.File{file}, columns, nil, storage.DefaultLimit)
	require.NoError(t, err)
	return f, file
}

func read(t testing.TB, data []byte, columns ...string) formattest.Records {
	f, file := open(t, data, columns...)
	records, _ := formattest.Read(t, f, file)
	return records
}

func good(rows ...values) (records formattest.Records) {
	for _, row := range rows {
		records = append(records, formattest.Record{Values: row})
	}
	return records
}

func noise(seed, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return "~" + string(data)
}

func TestEveryDialectGivesTheSameSamples(t *testing.T) {
	long := strings.Repeat("folder/", 20) + "b"
	for _, dialect := range []tar.Format{tar.FormatUSTAR, tar.FormatGNU, tar.FormatPAX} {
		records := read(t, pack(t, dialect,
			"./", "", "./v1.2/", "", "./v1.2/._a.cls", "junk", "./v1.2/a.cls", "3", "./v1.2/.DS_Store", "junk",
			"./v1.2/a.seg.PNG", "A", "LICENSE", "x", "__meta__/info.json", "{}", long+".seg.png", "", long+".cls", "-4"))
		assert.Equal(t, good(
			values{"__key__": "v1.2/a", "cls": int64(3), "seg.png": "A"},
			values{"__key__": long, "cls": int64(-4), "seg.png": ""},
		), records, dialect.String())
	}
}

func TestMembersOfAnySizeSurviveBlocksCompressionAndResuming(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var pairs []string
	var want formattest.Records
	for i := range 400 {
		key, image := fmt.Sprintf("%04d", i), noise(i, random.IntN([]int{100, 600, 9000, 80_000}[i/25%4]))
		if i == 200 {
			image = noise(i, 700_000)
		}
		content := image
		if i%50 == 49 {
			earlier := want[random.IntN(i)].Values
			image, content = earlier["jpg"].(string), fmt.Sprintf("=>%s.jpg", earlier["__key__"])
		}
		pairs = append(pairs, key+".jpg", content, key+".cls", fmt.Sprint(i))
		want = append(want, good(values{"__key__": key, "jpg": image, "cls": int64(i)})...)
	}
	for name, data := range formattest.Encodings(t, pack(t, tar.FormatGNU, pairs...)) {
		f, file := open(t, data)
		records, blocks := formattest.Read(t, f, file)
		assert.True(t, assert.ObjectsAreEqual(want, records), name)
		assert.Greater(t, blocks, 3)
		for _, record := range []int64{0, 3, 1, 6, 7, 399, 200} {
			assert.Equal(t, fmt.Sprintf(`sample "%04d"`, record), f.(formats.Namer).Name(file, record))
		}
		assert.Empty(t, f.(formats.Namer).Name(file, 400))
	}
}

func TestLinksToLargeMembersOfACompressedShardAreReadAgain(t *testing.T) {
	a, b := strings.Repeat("a", maxExtended+1), strings.Repeat("b", maxExtended+2)
	plain := pack(t, tar.FormatPAX, "0.x", a, "1.x", b, "2.x", "", "3.x", "=>0.x", "4.x", "=>1.x", "5.x", "=>3.x", "6.x", "=>2.x")
	records := read(t, formattest.Encodings(t, plain)["zstd"], "x")
	want := good(values{"x": a}, values{"x": b}, values{"x": ""}, values{"x": a}, values{"x": b}, values{"x": a}, values{"x": ""})
	assert.True(t, assert.ObjectsAreEqual(want, records))
}

func TestAShardCutAnywhereEndsInAnError(t *testing.T) {
	plain := pack(t, tar.FormatPAX, "é.cls", "1", "é.jpg", noise(0, 700), "b.cls", "2", "b.jpg", noise(1, 511))
	f, _ := open(t, plain)
	whole := read(t, plain)
	for name, data := range formattest.Encodings(t, plain) {
		for size := range len(data) {
			if size%64 > 1 && size < len(data)-12 {
				continue
			}
			records, _ := formattest.Read(t, f, formattest.Write(t, "cut.tar", data[:size]))
			last := len(records) - 1
			require.Contains(t, records[last].Err, "cut short", "%s at %d", name, size)
			require.Equal(t, whole[:last], records[:last], "%s at %d", name, size)
		}
	}
}

func TestJoinedArchivesAreAllRead(t *testing.T) {
	data := slices.Concat(pack(t, tar.FormatGNU, "a.x", "1"), make([]byte, 4096), pack(t, tar.FormatGNU, "b.x", "2"))
	assert.Equal(t, good(values{"x": "1"}, values{"x": "2"}), read(t, data, "x"))
}

func TestADamagedHeaderEndsTheShard(t *testing.T) {
	for _, damage := range []func([]byte){func(h []byte) { h[0]++ }, func(h []byte) { clear(h[:blockSize]) }} {
		data := pack(t, tar.FormatGNU, "a.x", "1", "b.x", "2", "c.x", "3")
		damage(data[1024:])
		records := read(t, data)
		require.Len(t, records, 2)
		assert.Contains(t, records[1].Err, "header at byte 1024 is damaged")
	}
}

func TestAnAbsurdSizeAllocatesNothing(t *testing.T) {
	for _, size := range []int64{1 << 29, 3 << 30, 1 << 50} {
		var out bytes.Buffer
		require.NoError(t, tar.NewWriter(&out).WriteHeader(&tar.Header{Name: "a.jpg", Size: size, Format: tar.FormatGNU}))
		for name, data := range formattest.Encodings(t, append(out.Bytes(), make([]byte, 2048)...)) {
			f, file := open(t, data)
			var records formattest.Records
			formattest.Scan(t, f, file, nil, &records, func(b formats.Block) {
				assert.Less(t, b.(*block).shard.account.Peak(), int64(1<<20))
			})
			assert.Contains(t, records[len(records)-1].Err, "cut short", name)
		}
	}
}

func TestMembersOrderedByExtensionAskForSorting(t *testing.T) {
	var images, labels []string
	for i := range evenSamples + 10 {
		images = append(images, fmt.Sprintf("k%d.jpg", i), "x")
		labels = append(labels, fmt.Sprintf("k%d.cls", i), "1")
	}
	for _, columns := range [][]string{nil, {"jpg", "cls"}} {
		f, file := open(t, pack(t, tar.FormatGNU, append(images, labels...)...), columns...)
		assert.GreaterOrEqual(t, f.Type().FieldIndex("cls"), 0)
		records, _ := formattest.Read(t, f, file)
		assert.Contains(t, records[0].Err, `"k0"`)
		for _, r := range records {
			require.Contains(t, r.Err, "--sort=name")
		}
	}
}

func TestAMissingMemberIsNullEvenUnderAReusedKey(t *testing.T) {
	records := read(t, pack(t, tar.FormatGNU, "a.jpg", "A", "a.cls", "1", "b.cls", "2", "a.jpg", "C"))
	assert.Equal(t, good(
		values{"__key__": "a", "jpg": "A", "cls": int64(1)},
		values{"__key__": "b", "jpg": nil, "cls": int64(2)},
		values{"__key__": "a", "jpg": "C", "cls": nil},
	), records)
}

func TestLabelsAndTextAsEditorsSaveThem(t *testing.T) {
	records := read(t, pack(t, tar.FormatGNU, "a.cls", "\ufeff 007\r\n", "a.en.txt", "\ufeffcafé\r\n", "a.json", "{}"))
	assert.Equal(t, good(values{"__key__": "a", "cls": int64(7), "en.txt": "café\r\n", "json": "{}"}), records)
}

func TestABadSampleFailsInItsPlace(t *testing.T) {
	f, _ := open(t, pack(t, tar.FormatGNU, "a.cls", "1", "a.txt", "A"))
	for message, bad := range map[string][]string{
		`holds "cat"`:       {"b.cls", "cat", "b.txt", "\xff"},
		`holds ""`:          {"b.cls", ""},
		"not one whole":     {"b.cls", "1" + strings.Repeat(" ", maxLabel) + "2"},
		"not valid UTF-8":   {"b.cls", "2", "b.txt", "caf\xe9"},
		"two members":       {"b.txt", "x", "b.TXT", "y"},
		"--dereference":     {"b.txt", "->a.txt"},
		"--hard-deref":      {"b.txt", "=>gone.txt"},
		`"cls", "txt", "x"`: {"b.cls", "2", "b.x", "y"},
	} {
		data := pack(t, tar.FormatGNU, slices.Concat([]string{"a.cls", "1", "a.txt", "A"}, bad, []string{"c.cls", "3", "c.txt", "C"})...)
		records, _ := formattest.Read(t, f, formattest.Write(t, "bad.tar", data))
		require.Len(t, records, 3, message)
		assert.Contains(t, records[1].Err, message)
		assert.Equal(t, values{"__key__": "c", "cls": int64(3), "txt": "C"}, records[2].Values)
	}
}

func TestColumnsChooseAndOrderTheFields(t *testing.T) {
	data := pack(t, tar.FormatGNU, "a.cls", "not read", "a.jpg", "A", "a.txt", "T")
	f, file := open(t, data, "txt", "__key__", "JPG")
	assert.Equal(t, `{"txt": string, "__key__": string, "JPG": bytes}`, f.Type().String())
	assert.Equal(t, good(values{"txt": "T", "__key__": "a", "JPG": "A"}), read(t, data, "txt", "__key__", "JPG"))

	_, err := New([]storage.File{file}, []string{"png"}, nil, storage.DefaultLimit)
	assert.ErrorContains(t, err, `["__key__", "cls", "jpg", "txt"]`)
	_, err = New([]storage.File{file}, []string{"jpg", "JPG"}, nil, storage.DefaultLimit)
	assert.ErrorContains(t, err, "twice")
}

func TestTheTypeComesFromTheFirstReadableShard(t *testing.T) {
	data := pack(t, tar.FormatGNU, "a.cls", "1", "a.jpg", "A")
	files := []storage.File{
		formattest.Write(t, "page.tar", bytes.Repeat([]byte("<html>"), 200)),
		formattest.Write(t, "empty.tar", pack(t, tar.FormatGNU)),
		formattest.Write(t, "cut.tar", data[:1024]),
		formattest.Write(t, "good.tar", data),
	}
	f, err := New(files, nil, nil, storage.DefaultLimit)
	require.NoError(t, err)
	assert.Equal(t, `{"__key__": string, "cls": int64, "jpg": bytes}`, f.Type().String())
	_, err = New(files[:3], []string{"jpg"}, nil, storage.DefaultLimit)
	assert.NoError(t, err)
	_, err = New(files[:2], nil, nil, storage.DefaultLimit)
	assert.ErrorContains(t, err, "page.tar: the file is not a tar archive")
}

func TestAForeignCheckpointIsRefused(t *testing.T) {
	f, file := open(t, pack(t, tar.FormatGNU, "a.x", "1"))
	for _, from := range []formats.Checkpoint{{}, {-512}, {7}, {512}, {1 << 40}, {0, 0}} {
		var records formattest.Records
		formattest.Scan(t, f, file, from, &records, nil)
		require.Len(t, records, 1)
		assert.NotEmpty(t, records[0].Err, "%v", from)
	}
}

// FuzzShard mends checksums, since hardly any mutation would get past them.
func FuzzShard(f *testing.F) {
	for _, dialect := range []tar.Format{tar.FormatGNU, tar.FormatPAX} {
		long := strings.Repeat("n", 120)
		f.Add(pack(f, dialect, long+".cls", "1", "b.cls", "=>"+long+".cls", "b.txt", "x"), false)
		f.Add(pack(f, dialect, "a.jpg", "A", "b.jpg", "->a.jpg", "a.cls", "1"), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, compress bool) {
		data = bytes.Clone(data)
		for h := range slices.Chunk(data, blockSize) {
			if len(h) == blockSize && h[257] == 'u' {
				sum := 0
				copy(h[148:], "        ")
				for _, b := range h {
					sum += int(b)
				}
				copy(h[148:], fmt.Sprintf("%06o\x00", sum))
			}
		}
		if compress {
			data = formattest.Encodings(t, data)["zstd"]
		}
		file := formattest.Write(t, "fuzz.tar", data)
		if shards, err := New([]storage.File{file}, nil, nil, storage.DefaultLimit); err == nil {
			formattest.Read(t, shards, file)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, size := range []int{500, 10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var pairs []string
			image := noise(0, size)
			for i := range 100_000_000 / (size + 1500) {
				pairs = append(pairs, fmt.Sprintf("%07d.cls", i), "123", fmt.Sprintf("%07d.jpg", i), image)
			}
			f, file := open(b, pack(b, tar.FormatUSTAR, pairs...))
			b.SetBytes(file.Size)
			var sink formattest.Discard
			for b.Loop() {
				formattest.Scan(b, f, file, nil, &sink, nil)
			}
			require.Zero(b, sink.Bad)
			b.ReportMetric(float64(sink.Good)/b.Elapsed().Seconds(), "samples/s")
		})
	}
}
