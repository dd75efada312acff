// Package identify tells which format each of some files has, for someone who has not said. No reader uses it.
package identify

import (
	"bytes"
	"context"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"headrace/arrowio/formats/classfolder"
	"headrace/arrowio/formats/csv"
	"headrace/arrowio/formats/ipc"
	"headrace/arrowio/formats/jsonl"
	"headrace/arrowio/formats/npy"
	"headrace/arrowio/formats/parquet"
	"headrace/arrowio/formats/text"
	"headrace/arrowio/formats/tfrecord"
	"headrace/arrowio/formats/webdataset"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
)

type format struct {
	name   string
	named  func(name string) bool
	begins func(head []byte) bool // Nil if the format has no signature.
}

// The first that accepts a name has it.
var known = []format{
	{"text", text.Wanted, nil},
	{"json", jsonl.WantedArrays, nil},
	{"jsonl", jsonl.Wanted, nil},
	{"csv", csv.Wanted, nil},
	{"parquet", parquet.Wanted, signature(0, "PAR1")},
	{"arrow", ipc.Wanted, signature(0, "ARROW1")},
	{"npy", npy.Wanted, signature(0, "\x93NUMPY")},
	{"webdataset", webdataset.Wanted, signature(257, "ustar")},
	{"tfrecord", tfrecord.Wanted, tfrecord.Begins},
	{"megatron", func(string) bool { return false }, signature(0, "MMIDIDX")},
	{"image_folder", endsIn(classfolder.Images.Extensions), nil},
	{"audio_folder", endsIn(classfolder.Audio.Extensions), nil},
}

func signature(at int, magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head[min(at, len(head)):], []byte(magic)) }
}

func endsIn(extensions []string) func(string) bool {
	return func(name string) bool { return slices.Contains(extensions, strings.ToLower(path.Ext(name))) }
}

// mostOpened bounds the files whose first bytes are read.
const mostOpened = 32

var numbers = regexp.MustCompile(`\d+`)

// Formats returns each file's format, which is its reader's name without "read_", or "" if there is none.
//
// Among files with one extension, or with none and names that differ only in their numbers, the first is opened.
// Its signature counts for more than their names.
func Formats(ctx context.Context, files []storage.File) []string {
	found, signed := make([]string, len(files)), map[string]string{}
	for i, file := range files {
		name := path.Base(file.Name)
		kind := path.Ext(name)
		if kind == "" || text.Named(path.Ext(strings.TrimSuffix(name, kind)))(name) {
			kind = numbers.ReplaceAllString(name, "") // The last extension is only that of a compression.
		}
		if _, seen := signed[kind]; !seen && len(signed) < mostOpened {
			signed[kind] = bySignature(headOf(ctx, file))
		}
		if found[i] = signed[kind]; found[i] == "" {
			found[i] = byName(name)
		}
	}
	return found
}

func byName(name string) string {
	for _, f := range known {
		if f.named(name) {
			return f.name
		}
	}
	return ""
}

func bySignature(head []byte) string {
	for _, f := range known {
		if f.begins != nil && f.begins(head) {
			return f.name
		}
	}
	return ""
}

// headOf returns as much of a file's first bytes as can be read and decompressed. A reader will report any failure.
func headOf(ctx context.Context, file storage.File) []byte {
	r, err := storage.Open(ctx, file)
	if err != nil {
		return nil
	}
	defer r.Close()
	codec, err := compression.Detect(r)
	if err != nil {
		return nil
	}
	stream, err := compression.Open(r, codec, 0)
	if err != nil {
		return nil
	}
	defer stream.Close()
	head, _ := io.ReadAll(io.LimitReader(stream, 512))
	return head
}
