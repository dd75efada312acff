package read_test

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core/optest"
)

func writeFiles(t *testing.T, files map[string]string) string {
	t.Setenv("HEADRACE_CACHE_DIR", t.TempDir())
	folder := t.TempDir()
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(data), 0o600))
	}
	return folder
}

// tarOf takes "name=data" for a file, "name>target" for a hard link, and "name/" for a folder.
func tarOf(t *testing.T, members ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, member := range members {
		name, data, _ := strings.Cut(member, "=")
		h := &tar.Header{Name: name, Size: int64(len(data))}
		if name, target, links := strings.Cut(member, ">"); links {
			h = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
		}
		require.NoError(t, w.WriteHeader(h))
		_, err := w.Write([]byte(data))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.String()
}

func tfrecordOf(records ...string) string {
	var out []byte
	withChecksum := func(data []byte) {
		sum := bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
		out = binary.LittleEndian.AppendUint32(append(out, data...), sum)
	}
	for _, record := range records {
		withChecksum(binary.LittleEndian.AppendUint64(nil, uint64(len(record))))
		withChecksum([]byte(record))
	}
	return string(out)
}

// Files this small are shuffled in memory, and by index where optimize is off. optest compares the two, and
// passes states between them.
func TestShuffleByIndexAgreesWithMemory(t *testing.T) {
	cut := tarOf(t, "x.txt=x", "y.txt="+strings.Repeat("y", 600))
	folder := writeFiles(t, map[string]string{
		"a.txt": "\ufeffa1\r\n\na3\n", "b.txt": "", "c.txt": "c1\n\xff\nc3\nc4\nc5", "d.txt": "d1\n",
		"a.jsonl": "{\"n\":1}\n\n  \n{\"n\":2}\n{bad\n\ufeff{\"n\":3}", "b.jsonl": "\n{\"n\":4}\n\n",
		"a.csv":      "n,s\n1,\"two\nlines, \"\"quoted\"\"\"\n\n2,b\r3,c\n4\n5,\"open\n",
		"b.csv":      "s,n\nx,6\n\"y,7\nz\",8\n",
		"a.tfrecord": strings.Replace(tfrecordOf("one", "", "bad", "four"), "bad", "BAD", 1),
		"b.tfrecord": tfrecordOf("five", "six")[:30],
		"a.tar": tarOf(t, "a.txt=a", "a.cls=1", "dir/", strings.Repeat("b", 120)+".txt=b", ".hidden=h", "c.txt>a.txt", "c.cls=3") +
			tarOf(t, "d.txt=d", "e.txt=e", "e.cls=five", "d.cls=4"),
		"b.tar": cut[:2000],
	})
	read := func(op, arguments string) string {
		return fmt.Sprintf(`{"op": %q, "paths": [%q]%s}`, op, folder, arguments)
	}
	text, woven := read("read_text", ""), read("read_text", `, "shuffle_files": true, "cycle_length": 2`)
	const shuffle = `, {"op": "shuffle"}`
	rank := func(rank int, even bool) string {
		return fmt.Sprintf(`, {"op": "split_by_rank", "rank": %d, "world_size": 2, "even": %t}`, rank, even)
	}
	seeded := `, {"op": "with_options", "seed": 1}`
	optest.Run(t, []optest.Case{
		{Name: "text", Steps: text + shuffle, Want: `{text:""} {text:"a1"} {text:"a3"} {text:"c4"} {text:"c1"} {text:"d1"} ! {text:"c3"} {text:"c5"}`},
		{Name: "files that are shuffled and woven", Steps: woven + shuffle, Want: `{text:"c3"} {text:"a3"} {text:"c5"} ! {text:"a1"} {text:""} {text:"d1"} {text:"c1"} {text:"c4"}`},
		{Name: "JSON Lines", Steps: read("read_jsonl", "") + shuffle, Want: `{n:2} {n:1} ! {n:4} {n:3}`},
		{Name: "CSV", Steps: read("read_csv", `, "header": true, "skip_rows": 0, "delimiter": ","`) + shuffle, Want: `{n:2 s:"b"} {n:1 s:"two\nlines, \"quoted\""} {n:3 s:"c"} ! ! {n:6 s:"x"} !`},
		{Name: "TFRecord", Steps: read("read_tfrecord", "") + shuffle, Want: `{record:""} {record:"one"} ! {record:"five"} {record:"four"} !`},
		{Name: "tar", Steps: read("read_webdataset", `, "columns": ["txt", "cls"]`) + shuffle, Want: `{txt:"b" cls:null} {txt:"a" cls:1} {txt:"a" cls:3} {txt:"x" cls:null} ! ! ! !`},
		{Name: "a rank after it", Steps: text + seeded + shuffle + rank(1, true), Want: `{text:"a1"} {text:"c4"} {text:"d1"} {text:"c3"}`},
		{Name: "an uneven rank after it", Steps: text + seeded + shuffle + rank(0, false), Want: `{text:""} {text:"a3"} {text:"c1"} ! {text:"c5"}`},
		{Name: "a rank before it", Steps: woven + seeded + rank(1, true) + shuffle, Want: `{text:""} {text:"c5"} {text:"a1"} {text:"a3"}`},
		{Name: "a shard after it", Steps: text + seeded + shuffle + `, {"op": "shard", "num_shards": 3, "index": 2}`, Want: `{text:"a3"} {text:"d1"} {text:"c5"}`},
		{Name: "a skip after it", Steps: text + shuffle + `, {"op": "skip", "n": 6}`, Want: `! {text:"c3"} {text:"c5"}`},
		{
			Name:  "parts before it",
			Steps: text + `, {"op": "skip", "n": 1}, {"op": "random_split", "fractions": [0.6, 0.4], "seed": 0, "index": 0}` + shuffle,
			Want:  `{text:"c4"} {text:"c3"} {text:"c5"} {text:"d1"}`,
		},
	})
}
