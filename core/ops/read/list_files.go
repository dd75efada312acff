package read

import (
	"errors"
	"unicode/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/filelist"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/state"
	"headrace/core/traits"
)

// ListFiles yields the absolute path or the URL of each file that its patterns match. It is read by index.
type ListFiles struct {
	Paths   []string `json:"paths"`
	Shuffle *bool    `json:"shuffle"`
	Seed    *int64   `json:"seed"`

	files []storage.File
}

func (l *ListFiles) shuffles() bool { return l.Shuffle != nil && *l.Shuffle }

// Traits implements core.Op.
func (*ListFiles) Traits() traits.Set { return traits.Set{Flow: traits.Source, Paths: "paths"} }

// Describe implements core.Op.
func (l *ListFiles) Describe(n *core.Node) (err error) {
	if l.files == nil { // A copy keeps its listing.
		if l.files, err = filelist.Expand(l.Paths, nil); err != nil {
			return err
		}
	}
	if l.shuffles() {
		ops.DescribeRandomOrder(n, l.Seed, true)
	} else if l.Shuffle == nil && l.Seed != nil {
		n.Warn("list_files has a seed but, unlike tf.data's, keeps the files sorted. Pass shuffle=True to permute them.")
	}
	n.SortedFiles = l.Shuffle == nil
	n.Listing = state.NewListing(l.files)
	n.Element, n.Length, n.Indexed = column.Scalar(column.String), int64(len(l.files)), true
	n.Identify("shuffle=%t, seed=%s", l.shuffles(), ops.OrNone(l.Seed))
	return nil
}

var errPathEncoding = errors.New("the path is not valid UTF-8, so a string cannot hold it. Rename the file")

// Index implements core.Indexer.
func (l *ListFiles) Index(s *core.Scope) core.Index {
	tag := tagFiles(s)
	index := core.Index{Len: int64(len(l.files)), Table: core.Table{
		RowBytes: len(l.files[0].Path),
		Fetch: func(rows []int64, emit core.Emit) {
			paths := make([]string, len(rows))
			var failures []formats.Failure
			for i, row := range rows {
				if paths[i] = l.files[row].Location(); !utf8.ValidString(paths[i]) {
					failures = append(failures, formats.Failure{Row: i, Err: errPathEncoding})
				}
			}
			formats.Deliver(&rowSink{s, rows, tag, emit}, column.FromStrings(s.Memory, column.String, paths), failures)
		},
	}}
	if l.shuffles() {
		order := random.NewPermutation(index.Len, s.PassSeed(l.Seed, 0))
		index.Locate = order.Apply
	}
	return index
}

// Open implements core.Op.
func (l *ListFiles) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, l.Index(s), at)
}
