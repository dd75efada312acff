package read

import (
	"errors"
	"io"

	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
)

// A pieceStream gives exactly one element for each record of a piece. A failure that stands for
// many comes in the place of the last, so that a restore among them still meets it once.
type pieceStream struct {
	filePart // first is the next record to give.
	files    *Files
	input    *core.Cursor
	fault    *core.Chunk
	toEnd    bool // The piece ends where its file should.

	next *countedStart // Nil once it has been compared, or if the piece holds no start.
}

func (f *Files) readPiece(s *core.Scope, piece filePart, cycle int, at *core.Position) (core.Stream, error) {
	var done int64
	if err := at.Read(&done); err != nil || piece.first+done == piece.end {
		return core.StreamOf(), err
	}
	piece.first += done
	p, from := &pieceStream{filePart: piece, files: f}, (*core.Position)(nil)
	if f.counter != nil {
		counts := f.counter.Known(piece.file)
		if counts.Moved(s.Context, f.files[piece.file], piece.first) {
			return nil, p.miscounted()
		}
		if first, checkpoint := counts.Before(piece.first); checkpoint != nil {
			from = core.At(&core.Position{Counts: checkpoint}, first, 0)
		}
		piece.stop, p.toEnd = counts.Beyond(piece.end), piece.end == counts.Records
		if record, checkpoint := counts.Before(piece.end); !p.toEnd && record > piece.first {
			p.next, piece.stop = &countedStart{record, checkpoint[0]}, counts.Beyond(piece.end+1)
		}
		piece.first = 0
		if file := f.files[piece.file]; !p.toEnd && errors.As(counts.Damage, new(storage.Unverified)) {
			// The error itself lies in another rank's share.
			s.Notices.Warn(flagCorruption(s, file, file.Path+": "+counts.Damage.Error(), counts.Records-1))
		}
	}
	input, err := f.readFile(s, piece, cycle, from)
	if err != nil {
		return nil, err
	}
	p.input = core.NewCursor(input, nil)
	return p, nil
}

func (p *pieceStream) Next() (*core.Chunk, error) {
	for p.first < p.end || p.toEnd {
		head, used, err := p.input.Peek()
		record := p.end
		if err == nil {
			record = head.Tag(used).Origin.Number()
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
		switch {
		case !p.agreesWithNext(head):
			return nil, p.miscounted()
		case p.fault != nil && min(record, p.end) > p.first+1:
			p.first++
			return &core.Chunk{Fault: ops.ErrLost, Mark: p.fault.Mark}, nil
		case p.fault != nil && (head == nil || record > p.first):
			fault := p.fault
			p.fault, p.first = nil, p.first+1
			return fault, nil
		case head == nil && p.first == p.end:
			return nil, io.EOF
		case head != nil && head.Fault != nil && p.first == p.end && head.Mark(0).Input(0) == nil:
			return nil, head.Fault // It has no place among the records.
		case head == nil || record > p.first || record >= p.end:
			return nil, p.miscounted()
		case head.Fault != nil && (record == p.first || head.Mark(0).Input(0) == nil):
			// A failure that ends the file takes the piece with it, even from before its first record.
			p.fault, _ = p.input.Take(1)
		case record < p.first:
			p.input.Advance(int(min(p.first-record, int64(head.Len()-used))))
		default:
			c, _ := p.input.Take(int(p.end - p.first))
			p.first += int64(c.Len())
			return c, nil
		}
	}
	return nil, p.reachNext()
}

// A countedStart is the place from which the next rank numbers a file's records. If an edit before it
// has changed their count, that rank cannot tell, and the two shares would overlap or leave a gap.
type countedStart struct{ record, offset int64 }

// agreesWithNext compares the first block that begins at or after the next rank's start with that start.
func (p *pieceStream) agreesWithNext(head *core.Chunk) bool {
	if p.next == nil || head == nil {
		return true
	}
	at, next := head.Mark(0), p.next
	if at.Input(0) == nil { // The file has failed.
		p.next = nil
		return true
	}
	record, offset := at.Counts[0], at.Input(0).Counts[0]
	if offset < next.offset {
		return true
	}
	p.next = nil
	return record == next.record || record > next.record && offset > next.offset
}

// reachNext reads on to the next rank's start, if the piece has ended before it. It returns io.EOF if all is well.
func (p *pieceStream) reachNext() error {
	for p.next != nil {
		head, used, err := p.input.Peek()
		if err != nil {
			return err
		} else if !p.agreesWithNext(head) {
			return p.miscounted()
		}
		p.input.Advance(head.Len() - used)
	}
	return io.EOF
}

func (p *pieceStream) miscounted() error {
	if p.files.counter != nil {
		p.files.counter.Forget(p.file)
	}
	return core.Errorf(core.DataError, "%s no longer has the number of records that were counted in it, or has them elsewhere, so the ranks' "+
		"shares would be wrong. If there is an index beside it, call write_index() again. Then build the dataset anew.",
		p.files.files[p.file].Path)
}

func (p *pieceStream) Close() { p.input.Close() }
