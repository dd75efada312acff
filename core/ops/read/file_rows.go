package read

import (
	"headrace/arrowio/column"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
)

// tagFiles gives the tags of a source that has a row for each file.
func tagFiles(s *core.Scope) func(row int64) core.Tag {
	files := s.Node.Listing.Files
	first := s.Locations.Add(core.Location{
		ID:       files[0].Path + "\x00" + s.Node.Listing.Summary.Hash,
		Describe: func(row int64) string { return files[row].Path },
		File:     func(row int64) (string, int64) { return files[row].Path, 0 },
	})
	return func(row int64) core.Tag {
		return core.Tag{Key: random.Hash(random.HashText(files[row].Name), 0), Origin: first.Record(row)}
	}
}

// fetchesFiles completes a table that reads a file for each row, from the store that holds the one given.
func fetchesFiles(s *core.Scope, t *core.Table, file storage.File) {
	if t.Waits = true; file.Remote() && s.Ahead {
		t.RemoteRows = min(ops.FetchRows(*t, 0), 10) // Each is a request.
	} else if file.Remote() {
		t.RemoteRows = 1
	}
}

func asInts(rows []int64) []int {
	numbers := make([]int, len(rows))
	for i, row := range rows {
		numbers[i] = int(row)
	}
	return numbers
}

// A rowSink tags the records that a format gives for a list of rows.
type rowSink struct {
	scope *core.Scope
	rows  []int64
	tag   func(row int64) core.Tag
	emit  core.Emit
}

func (k *rowSink) Rows(data column.Column) {
	c := &core.Chunk{Data: data}
	var tags []core.Tag
	c.Tags, tags = core.MakeTags(k.scope.Memory, data.Len)
	for i := range tags {
		tags[i] = k.tag(k.rows[i])
	}
	k.rows = k.rows[data.Len:]
	k.emit(c)
}

func (k *rowSink) Fail(err error) {
	tag := k.tag(k.rows[0])
	k.rows = k.rows[1:]
	k.emit(ops.FailedRecord(k.scope, tag, err))
}
