// Package parquet reads Parquet files, page by page, straight into pooled columns.
//
// New reads every footer, and keeps only the schema and each row group's count and place. A scanner
// cuts row groups into blocks of rows, which share the group's pages (see columnChunk). A block copies its
// range of each leaf out of them, nests the leaves by their levels, and gives the result the type
// that all the files share.
package parquet

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
)

// Options are the arguments that do not depend on which columns are read.
type Options struct {
	Int96Unit      string        `json:"int96_unit"` // Empty: microseconds in Spark's files, else nanoseconds.
	MaxRecordBytes storage.Limit `json:"max_record_bytes"`
	MaxDepth       int           `json:"max_depth"`
}

// DefaultOptions returns limits that are well above what real files need.
func DefaultOptions() Options { return Options{MaxRecordBytes: storage.DefaultLimit, MaxDepth: 64} }

func (o Options) check() error {
	switch {
	case !slices.Contains([]string{"", "ms", "us", "ns"}, o.Int96Unit):
		return fmt.Errorf(`int96_unit is %q; it must be "ms", "us" or "ns"`, o.Int96Unit)
	case o.MaxDepth < 1 || o.MaxDepth > 10_000:
		return fmt.Errorf("max_depth is %d; it must be from 1 to 10000", o.MaxDepth)
	}
	return o.MaxRecordBytes.Check()
}

func (o Options) allow(what string, bytes int64) error {
	if bytes > int64(o.MaxRecordBytes) {
		return unsupportedError{o.MaxRecordBytes.Exceeded(what, uint64(bytes))}
	}
	return nil
}

// Wanted reports whether a file in a folder is data. Hive gives its files no extension.
func Wanted(name string) bool {
	name = strings.ToLower(name)
	if !strings.Contains(name, ".") {
		return strings.ContainsAny(name, "0123456789")
	}
	// pandas suggests names that end with the codec of the pages.
	for _, codec := range []string{".gzip", ".gz", ".snappy", ".zstd", ".zst", ".brotli", ".lz4"} {
		name = strings.TrimSuffix(name, codec)
	}
	return slices.Contains([]string{"parquet", "parq", "pq", "pqt"}, name[strings.LastIndex(name, ".")+1:])
}

// A Format reads the files that it was made for. It is a formats.Seeker.
type Format struct {
	options Options
	files   map[string]*fileEntry
	typed   []*fileEntry // Those whose schemas count, in order.
	element *column.Type

	// Unreadable has an error for each file whose footer could not be read. Each is one failed
	// record, so that ignore_errors can pass over it.
	Unreadable []error
}

type fileEntry struct {
	footer
	path      string
	schema    *schema
	partition partition
	keys      []string
	err       error
}

// New reads the footers of files, which patterns listed. Select must follow.
func New(patterns []string, files []storage.File, options Options) (*Format, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	f := &Format{options: options, files: make(map[string]*fileEntry, len(files))}
	roots := map[string]bool{}
	for _, pattern := range patterns {
		roots[fixedFolder(objectstore.Public(pattern))] = true
	}
	entries, err := readFooters(files, options)
	if err != nil {
		return nil, err
	}
	var empty []*fileEntry
	for i, entry := range entries {
		entry.partition, entry.keys = partitionOf(files[i], roots)
		switch f.files[entry.path] = entry; {
		case entry.err != nil:
			f.Unreadable = append(f.Unreadable, fmt.Errorf("%s: %w", entry.path, entry.err))
		case len(entry.groups) == 0:
			empty = append(empty, entry) // Writers often guess the types of an empty table, or give it no columns.
		default:
			f.typed = append(f.typed, entry)
		}
	}
	switch {
	case len(f.typed) > 0:
	case len(f.Unreadable) > 0:
		return nil, formats.FileError{Err: f.Unreadable[0]}
	default:
		f.typed = empty[:1]
	}
	return f, nil
}

// readFooters parses each distinct schema once.
func readFooters(files []storage.File, options Options) ([]*fileEntry, error) {
	var schemas sync.Map
	entries := make([]*fileEntry, len(files))
	for i, file := range files {
		entries[i] = &fileEntry{path: file.Path}
	}
	errs, err := formats.Inspect(files, func(i int, r *storage.Reader) (err error) {
		var text schemaText
		if entries[i].footer, text, err = readFooter(r, options); err != nil {
			return err
		}
		parse, _ := schemas.LoadOrStore(text, sync.OnceValues(func() (*schema, error) {
			parsed, err := parseSchema(text, options)
			if err == nil {
				parsed.classes = classesIn(text.huggingFace)
			}
			return parsed, err
		}))
		entries[i].schema, err = parse.(func() (*schema, error))()
		return err
	})
	for i, e := range entries {
		e.err = errs[i]
	}
	return entries, err
}

// Select returns the format that reads the named columns in that order, or all if names is nil.
func (f *Format) Select(names []string) (_ *Format, err error) {
	out := *f
	if out.element, err = unify(f.typed, names); err == nil && names == nil {
		out.element = asWritten(out.element, f.typed)
	}
	return &out, err
}

// Declare returns the format that gives some of the selected columns the types in dtypes, which may be nil.
func (f *Format) Declare(dtypes *column.Type) (_ *Format, err error) {
	out := *f
	out.element, err = fromarrow.Declare(f.element, dtypes)
	return &out, err
}

// Type implements formats.Format.
func (f *Format) Type() *column.Type { return f.element }

// Groups implements formats.Seeker.
func (f *Format) Groups(file storage.File) (rows []int64) {
	entry := f.files[file.Path]
	if entry.err != nil {
		return []int64{1}
	}
	for _, g := range entry.groups {
		rows = append(rows, g.rows)
	}
	return rows
}
