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
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
)

// KeyColumn is the name of the column that holds a sample's key.
const KeyColumn = "__key__"

// NameInIndex is the reader's name in an index of counts.
const NameInIndex = "read_webdataset"

// Wanted reports whether a file in a folder is named like a shard.
func Wanted(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{
		".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.zstd", ".tzst", ".tar.bz2", ".tbz2", ".tar.xz", ".txz",
	}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

type dataset struct {
	names       names
	record      *column.Type
	isKey       []bool          // For each column.
	extensions  []string        // Of the columns other than the key, in order, as in "jpg" or "jpg;png".
	slots       map[string]slot // By single extension. They index extensions.
	encodings   []Encoding      // For each of extensions, if it is of a column that was written.
	written     *column.Type    // Of the samples, if write_webdataset made the shards.
	tensorBytes int             // What each of those samples takes once it is decoded, even if it is null.
	chosen      bool            // The user named the columns, so other members are not missed.
	limit       storage.Limit   // On the members of one sample that are read.

	scatteredKeys sync.Map // Of *sharedScattered, by path, for samples that are read by index.
}

// A slot is the column that an extension's members go to.
type slot struct {
	index int
	rank  uint8 // Of several members for one column, the lowest is taken.
}

// New returns the format of the given shards, which is also a formats.Namer.
//
// A record has exactly the named columns, among which "__key__" may be. If none are named, it has
// the key and then, sorted, the extensions that the first readable shard starts with. A column's name
// is its extension, unless extensions has an entry for it. Either may list several, as in "jpg;png".
// Shards that write_webdataset made have the columns that it was given.
func New(files []storage.File, columns []string, extensions map[string]string, limit storage.Limit) (formats.Format, error) {
	if err := limit.Check(); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(extensions)) {
		if !slices.Contains(columns, name) {
			return nil, fmt.Errorf("extensions has an entry for %q, which is not among columns. Add it there", name)
		}
	}
	written, err := writtenType(files, limit)
	if err != nil {
		return nil, err
	}
	d := &dataset{limit: limit, slots: map[string]slot{}, chosen: len(columns) > 0, written: written}
	if !d.chosen && written != nil {
		columns = writtenColumns(written)
	} else if !d.chosen {
		found, err := inferExtensions(files, limit)
		if err != nil {
			return nil, err
		}
		columns = append([]string{KeyColumn}, found...)
	}
	fields := make([]column.Field, len(columns))
	for i, name := range columns {
		source, renamed := extensions[name]
		if !renamed {
			source = name
		}
		if slices.Contains(columns[:i], name) {
			return nil, fmt.Errorf("columns= has %q twice. Name each extension once", name)
		}
		t, err := d.addColumn(source)
		if err != nil {
			return nil, err
		}
		fields[i], d.isKey = column.Field{Name: name, Type: t}, append(d.isKey, source == KeyColumn)
	}
	d.record = column.StructOf(fields, !d.chosen && written != nil && written.Tuple)
	if d.chosen {
		if err := d.checkExtensions(files); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// addColumn gives a column's extensions their slot, and returns its type.
func (d *dataset) addColumn(source string) (*column.Type, error) {
	if source == KeyColumn {
		return column.Scalar(column.String), nil
	}
	if d.written != nil && d.written.FieldIndex(source) >= 0 {
		return d.addWritten(d.written.Fields[d.written.FieldIndex(source)])
	}
	choices := []string{strings.ToLower(source)}
	if d.chosen {
		choices = strings.Split(choices[0], ";")
	}
	t := typeOf(choices[0])
	for rank, extension := range choices {
		switch _, twice := d.slots[extension]; {
		case twice:
			return nil, fmt.Errorf("columns= has %q twice. Name each extension once", extension)
		case len(choices) > 1 && (extension == "" || extension[0] == '.' || extension != strings.TrimSpace(extension)) || rank > math.MaxUint8:
			return nil, fmt.Errorf(`columns= has %q. Write a few extensions with only semicolons between them, as in "jpg;png"`, source)
		case typeOf(extension) != t:
			return nil, fmt.Errorf("columns= has %q, but %s is read as %s and %s as %s. Give each its own column",
				source, choices[0], t, extension, typeOf(extension))
		}
		d.slots[extension] = slot{len(d.extensions), uint8(rank)}
	}
	d.extensions, d.encodings = append(d.extensions, strings.ToLower(source)), append(d.encodings, 0)
	return t, nil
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
