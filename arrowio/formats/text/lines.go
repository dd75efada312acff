package text

import (
	"bytes"
	"context"
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// Wanted picks the text files of a folder.
var Wanted = Named(".txt", ".text")

var lineType = column.StructOf([]column.Field{{Name: "text", Type: column.Scalar(column.String)}}, false)

// Lines is the format whose records are {"text": line}, without the line's end.
type Lines struct{ Options }

// Type implements formats.Format.
func (Lines) Type() *column.Type { return lineType }

// Name implements formats.Namer.
func (Lines) Name(_ storage.File, record int64) string { return fmt.Sprint("line ", record+1) }

// Scan implements formats.Format.
func (l Lines) Scan(ctx context.Context, a *mem.Account, file storage.File, from formats.Checkpoint) (formats.Scanner, error) {
	in, err := l.OpenFile(ctx, a, file)
	if err != nil {
		return nil, err
	}
	return in.Scan(from, decodeLines, splitLines)
}

// decodeLines closes up the lines where they lie, so that the piece becomes the column.
func decodeLines(p *Piece, out formats.Sink) {
	offsets, ends := mem.Make[int64](p.Account, p.Lines+1)
	ends[0] = 0
	var failures []formats.Failure
	valid, rest, size := p.Valid(p.Data), p.Data, 0
	for row := range p.Lines {
		end := bytes.IndexByte(rest, p.Newline)
		line := rest[:end]
		if rest = rest[end+1:]; end > 0 && line[end-1] == '\r' {
			line = line[:end-1]
		}
		if valid || p.Valid(line) {
			size += copy(p.Data[size:], line)
		} else {
			failures = append(failures, formats.Failure{Row: row, Err: fmt.Errorf("the line %w", p.Invalid(line))})
		}
		ends[row+1] = int64(size)
	}
	lines := column.Column{Type: lineType.Fields[0].Type, Len: p.Lines, Offsets: offsets}
	if 2*size < cap(p.Data) {
		lines.Data = mem.Copy(p.Account, p.Data[:size]) // A small file must not pin a whole block.
	} else {
		lines.Data = p.buffer.Slice(0, size)
	}
	formats.Deliver(out, column.Column{Type: lineType, Len: p.Lines, Children: []column.Column{lines}}, failures)
}
