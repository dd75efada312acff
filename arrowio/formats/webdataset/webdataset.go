// Package webdataset reads tar files in which neighbouring members that share a key form a sample.
//
// A member's key is its name up to the base name's first dot, and the rest, in lower case, names
// its column. Scanning reads the headers and the small members among them. Decoding reads each
// large member of a plain file straight into its column.
//
// A checkpoint is the offset of a sample's first header in the decompressed archive.
package webdataset

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
)

const keyColumn = "__key__"

// Wanted reports whether a file in a folder is named like a shard. That includes compressions that
// cannot be read, so that such a shard is an error and is not passed over.
func Wanted(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{
		".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.zstd", ".tzst", ".tar.bz2", ".tbz2", ".tar.xz", ".txz",
	}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

type dataset struct {
	names      names
	record     *column.Type
	extensions []string       // Of the columns other than the key, in order.
	slots      map[string]int // Indices into extensions.
	chosen     bool           // The user named the columns, so other members are not missed.
	limit      storage.Limit  // On the members of one sample that are read.

	scatteredKeys sync.Map // Of *sharedScattered, by path, for samples that are read by index.
}

// New returns the format of the given shards, which is also a formats.Namer.
//
// A record has exactly the named columns, among which "__key__" may be. If none are named, it has
// the key and then, sorted, the extensions that the first readable shard starts with.
func New(files []storage.File, columns []string, limit storage.Limit) (formats.Format, error) {
	if err := limit.Check(); err != nil {
		return nil, err
	}
	d := &dataset{limit: limit, slots: map[string]int{}, chosen: len(columns) > 0}
	if !d.chosen {
		found, err := inferExtensions(files, limit)
		if err != nil {
			return nil, err
		}
		columns = append([]string{keyColumn}, found...)
	}
	fields := make([]column.Field, len(columns))
	for i, name := range columns {
		extension := strings.ToLower(name)
		if _, twice := d.slots[extension]; twice || slices.Contains(columns[:i], name) {
			return nil, fmt.Errorf("columns= has %q twice. Name each extension once", name)
		}
		if fields[i] = (column.Field{Name: name, Type: column.Scalar(column.String)}); name != keyColumn {
			fields[i].Type = typeOf(extension)
			d.slots[extension] = len(d.extensions)
			d.extensions = append(d.extensions, extension)
		}
	}
	d.record = column.StructOf(fields, false)
	if d.chosen {
		if err := checkExtensions(files, d.extensions, limit); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// typeOf goes by the last part of an extension, so that "caption.txt" is text too.
func typeOf(extension string) *column.Type {
	switch extension[strings.LastIndexByte(extension, '.')+1:] {
	case "cls":
		return column.Scalar(column.Int64)
	case "txt", "json":
		return column.Scalar(column.String)
	}
	return column.Scalar(column.Bytes)
}

func (d *dataset) Type() *column.Type { return d.record }
