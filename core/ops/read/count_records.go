package read

import (
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/rewrite"
	"headrace/core/traits"
)

// CountRecords yields {"file", "records"} for each file of the reader before it, and may store
// the counts beside the files. Its position is the count so far.
type CountRecords struct {
	WriteIndex bool `json:"write_index"`
	Offsets    bool `json:"offsets"` // A shuffle will need them, so one scan had better find both.
}

var fileCountType = column.StructOf([]column.Field{
	{Name: "file", Type: column.Scalar(column.String)}, {Name: "records", Type: column.Scalar(column.Int64)},
}, false)

// Traits implements core.Op.
func (*CountRecords) Traits() traits.Set { return traits.Set{} }

// Describe implements core.Op.
func (*CountRecords) Describe(n *core.Node) error {
	reader := filesBefore(n)
	if reader == nil {
		return errors.New("write_index() counts the records of files, so it must come straight after a reader of paths, such as read_webdataset")
	}
	n.Properties = core.Properties{Element: fileCountType, Length: int64(len(reader.files)), Options: n.Options, RandomSteps: n.RandomSteps}
	return nil
}

// Open implements core.Op.
func (c *CountRecords) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	f := filesBefore(s.Node)
	var first int64
	if at.Read(&first) != nil || first > s.Node.Length {
		return nil, core.ErrPosition
	}
	share := core.RankShare{World: 1}
	if split, ok := s.Node.Inputs[0].Op.(core.RankSplitter); ok {
		share = split.RankShare()
	}
	if c.Offsets && !c.WriteIndex && f.MaySeek() {
		if err := f.locate(s, share, f.allFiles()); err != nil && !errors.Is(err, formats.ErrCannotSeek) {
			return nil, err
		}
	}
	if err := f.count(s, share, c.WriteIndex); err != nil {
		return nil, err
	}
	if c.WriteIndex && f.counter != nil {
		if err := f.counter.WriteIndex(s.Context); err != nil {
			return nil, core.AsError(err, core.DataError)
		}
	}
	paths, counts := make([][]byte, len(f.files)), column.Make(s.Memory, column.Scalar(column.Int64), len(f.files))
	for i, file := range f.files {
		paths[i], mem.View[int64](counts.Data)[i] = []byte(file.Path), f.recordsIn(s, i, c.WriteIndex)
	}
	rows := column.Column{Type: fileCountType, Len: len(paths), Children: []column.Column{column.FromStrings(s.Memory, column.String, paths), counts}}
	return rowForEachFile(s, rows, first), nil
}

// rowForEachFile consumes some rows, and yields them from first on.
func rowForEachFile(s *core.Scope, rows column.Column, first int64) core.Stream {
	location := core.Location{ID: s.Node.Name, Describe: func(i int64) string { return fmt.Sprint("the row of file ", i) }}
	return ops.Renumbered(core.StreamOf(ops.NewTagger(s, "", location).LabelFrom(s, &core.Chunk{Data: rows}, 0)), 0, first)
}

func (f *Files) recordsIn(s *core.Scope, file int, indexing bool) (records int64) {
	if seeker, ok := f.format.(formats.Seeker); ok {
		for _, count := range seeker.Groups(f.files[file]) {
			records += count
		}
		return records
	}
	counts := f.counter.Known(file)
	if counts.Damage != nil && indexing {
		s.Notices.Warn(fmt.Sprintf("write_index: %s is left out of the index, because %s.", f.files[file].Path, counts.Damage))
	}
	return counts.Records
}

// filesBefore returns the files of the reader before a step, or nil.
func filesBefore(n *core.Node) *Files {
	if reader, ok := rewrite.ReaderBefore(n).(interface{ embedded() *Files }); ok {
		return reader.embedded()
	}
	return nil
}

func (f *Files) embedded() *Files { return f }
