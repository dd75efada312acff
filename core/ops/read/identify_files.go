package read

import (
	"encoding/json"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/identify"
	"headrace/arrowio/formats/tfrecord"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/filelist"
	"headrace/core"
	"headrace/core/traits"
)

// IdentifyFiles yields {"file", "bytes", "format", "features"} for each file that its patterns match. The first
// TFRecord file has its features, as JSON. Its position is the count so far.
type IdentifyFiles struct {
	Paths []string `json:"paths"`

	files []storage.File
}

var identifiedType = column.StructOf([]column.Field{
	{Name: "file", Type: column.Scalar(column.String)}, {Name: "bytes", Type: column.Scalar(column.Int64)},
	{Name: "format", Type: column.Scalar(column.String)}, {Name: "features", Type: column.Scalar(column.String)},
}, false)

// Traits implements core.Op.
func (*IdentifyFiles) Traits() traits.Set { return traits.Set{Flow: traits.Source, Paths: "paths"} }

// Describe implements core.Op.
func (f *IdentifyFiles) Describe(n *core.Node) (err error) {
	if f.files == nil { // A copy keeps its listing.
		f.files, err = filelist.Expand(f.Paths, nil)
	}
	n.Element, n.Length = identifiedType, int64(len(f.files))
	return err
}

// Open implements core.Op.
func (f *IdentifyFiles) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var first int64
	if at.Read(&first) != nil || first > s.Node.Length {
		return nil, core.ErrPosition
	}
	found, guessed := identify.Formats(s.Context, f.files), false
	paths, features := make([]string, len(found)), make([]string, len(found))
	sizes := column.Make(s.Memory, column.Scalar(column.Int64), len(found))
	for i, file := range f.files {
		paths[i], mem.View[int64](sizes.Data)[i] = strings.ToValidUTF8(file.Location(), "\ufffd"), file.Size
		if found[i] == "tfrecord" && !guessed {
			text, _ := json.Marshal(tfrecord.GuessFeatures(s.Context, s.Memory, file))
			features[i], guessed = string(text), true
		}
	}
	texts := func(values []string) column.Column { return column.FromStrings(s.Memory, column.String, values) }
	rows := column.Column{Type: identifiedType, Len: len(found), Children: []column.Column{texts(paths), sizes, texts(found), texts(features)}}
	return rowForEachFile(s, rows, first), nil
}
