package localcopy

import (
	"context"

	"headrace/arrowio/mem"
)

// A Download fills p from an offset of an entry's object, in the entry's version.
type Download func(ctx context.Context, p []byte, offset int64) error

// pieceBytes bounds the memory that a read takes, and the time for which a write holds the lock.
const pieceBytes = 8 << 20

// Read fills p, which lies within the object. It downloads what the copy lacks, and keeps that if there is room. Only a
// download can fail. A range that is not whole blocks passes through a buffer, for which memory is charged.
func (e *Entry) Read(ctx context.Context, memory *mem.Account, p []byte, offset int64, download Download) error {
	if !e.versioned {
		err := download(ctx, p, offset)
		if err == nil {
			e.downloaded(ctx, p, offset, e.Exists())
		}
		return err
	}
	for len(p) > 0 {
		n := min(len(p), pieceBytes+BlockBytes-int(offset%BlockBytes))
		if err := e.readPiece(ctx, memory, p[:n], offset, download); err != nil {
			return err
		}
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

// readPiece makes at most one request, so the copy never adds to their number.
func (e *Entry) readPiece(ctx context.Context, memory *mem.Account, p []byte, offset int64, download Download) error {
	blocks, lead := p, int(offset%BlockBytes)
	start := offset - int64(lead)
	if size := int(min(RoundUp(offset+int64(len(p))), e.size) - start); size != len(p) {
		buffer := memory.Alloc(size)
		defer buffer.Release()
		blocks = buffer.Bytes
	}
	from, to, spoilt := e.load(blocks, start)
	if from < to {
		if err := download(ctx, blocks[from:to], start+int64(from)); err != nil {
			return err
		}
		e.downloaded(ctx, blocks[from:to], start+int64(from), spoilt)
	}
	if len(blocks) != len(p) {
		copy(p, blocks[lead:])
	}
	e.folder.read.Add(int64(len(p) - max(min(to, lead+len(p))-max(from, lead), 0)))
	return nil
}

// Keep takes all of an object that the caller has downloaded itself.
func (e *Entry) Keep(ctx context.Context, object []byte) {
	for at := 0; at < len(object); at += pieceBytes {
		e.downloaded(ctx, object[at:min(at+pieceBytes, len(object))], int64(at), false)
	}
}
