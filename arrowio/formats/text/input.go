// Package text reads files of lines. It decompresses them, turns them into UTF-8 and cuts them into
// pieces of whole records, which the formats built on it parse in parallel.
//
// A checkpoint is a piece's offset in the UTF-8 text, after any byte order mark, and the number of
// its first line. Resuming seeks in a plain UTF-8 file, and decodes up to the offset in any other.
package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
)

const (
	// Padding is how many zeros follow a piece, so that parsers can load whole words at its end.
	Padding = 32
	// blockBytes holds a piece, a last line end and the padding.
	blockBytes = 512 << 10
	headBytes  = 64 << 10
)

// Options are the arguments that all readers of text take.
type Options struct {
	Encoding       string        `json:"encoding"`
	MaxRecordBytes storage.Limit `json:"max_record_bytes"`
}

// Defaults returns the options that a plan's arguments are decoded over.
func Defaults() Options { return Options{Encoding: "utf-8", MaxRecordBytes: storage.DefaultLimit} }

// Check returns an error for options that fit no file.
func (o Options) Check() error {
	if err := o.MaxRecordBytes.Check(); err != nil {
		return err
	}
	_, err := charsetNamed(o.Encoding)
	return err
}

// An Input is an open file, as UTF-8.
type Input struct {
	// Newline is the byte that ends and counts lines: CR if the file's head has no LF.
	Newline byte
	// Cut returns the end of the last whole record of data, which starts with one, or 0.
	// If it is nil, a record is a line.
	Cut func(data []byte) int
	// Trailer is set if the records are enclosed, as in an array, so that only Cut can end the last. It is called before
	// each piece. It returns nil until Cut has met their end, and then reads what follows: io.EOF if that is sound.
	Trailer func() error

	account *mem.Account
	limit   int // max_record_bytes.
	longest int // The same, or less if so much cannot be held.
	piece   int // The size of a piece, unless a record is longer.
	charset
	file    *storage.Reader
	stream  *compression.Stream
	decoded io.Reader // Nil if the stream is UTF-8.

	plain     bool  // The file is not compressed.
	markBytes int64 // Of its byte order mark.

	pending      mem.Buffer // Text that has been read and is in no piece yet.
	offset, line int64      // Where pending starts.
	ended        error      // Why there is no text after pending.
}

// OpenFile opens a file at its first line.
func (o Options) OpenFile(ctx context.Context, a *mem.Account, file storage.File) (*Input, error) {
	reader, err := storage.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	reader.Limit, reader.Memory = o.MaxRecordBytes, a
	in := &Input{Newline: '\n', account: a, limit: int(o.MaxRecordBytes), longest: int(min(int64(o.MaxRecordBytes), a.LargestRecord())), file: reader, line: 1}
	in.piece = reader.BufferBytes(blockBytes) - 2*Padding
	if err := in.start(o.Encoding); err != nil {
		in.Close()
		return nil, err
	}
	if head, _ := in.Peek(min(in.piece, headBytes)); bytes.IndexByte(head, '\n') >= 0 {
		return in, nil
	}
	if head, _ := in.Peek(headBytes); bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0 {
		// The CR may be inside a long first line, or be the first half of its end.
		if head, _ = in.Peek(16 * firstSampleBytes); bytes.IndexByte(head, '\n') < 0 {
			in.Newline = '\r'
		}
	}
	return in, nil
}

func (in *Input) start(encoding string) error {
	named, err := charsetNamed(encoding)
	if err != nil {
		return err
	}
	codec, err := compression.Detect(in.file)
	if err != nil {
		return err
	}
	if in.stream, err = compression.Open(in.file, codec, 0); err != nil {
		return err
	}
	in.fill(4)
	head := in.pending.Bytes
	var mark int
	if in.charset, mark, err = charsetOf(head, named); err != nil {
		return err
	}
	in.plain, in.markBytes = codec == compression.Plain, int64(mark)
	first := bytes.Clone(head[mark:])
	if in.encoding == nil {
		in.pending.Bytes = append(head[:0], first...)
		return nil
	}
	stored := io.MultiReader(bytes.NewReader(first), in.stream)
	in.decoded, in.pending.Bytes, in.ended = in.encoding.NewDecoder().Reader(stored), head[:0], nil
	return nil
}

// Close frees what no piece holds.
func (in *Input) Close() {
	in.pending.Release()
	if in.stream != nil {
		in.stream.Close()
	}
	in.file.Close()
}

// Peek returns up to size bytes of what comes next, which stay valid until the next call of any
// method. If there are fewer it also returns why, which is io.EOF at a clean end.
func (in *Input) Peek(size int) ([]byte, error) {
	if have := len(in.pending.Bytes); have < size && in.ended == nil {
		in.fill(size)
		if start := findZeros(in.pending.Bytes, have, in.ended == io.EOF); start >= 0 {
			in.pending.Bytes = in.pending.Bytes[:start]
			line := in.line + int64(bytes.Count(in.pending.Bytes, []byte{in.Newline}))
			in.ended = in.stream.RootCause(storage.Zeros(fmt.Sprint("from line ", line)))
		}
	}
	if len(in.pending.Bytes) < size {
		return in.pending.Bytes, in.ended
	}
	return in.pending.Bytes[:size], nil
}

func (in *Input) fill(size int) {
	in.reserve(size)
	var source io.Reader = in.stream
	if in.decoded != nil {
		source = in.decoded
	}
	have := len(in.pending.Bytes)
	for n := 0; have < size && in.ended == nil; have += n {
		n, in.ended = source.Read(in.pending.Bytes[have:size])
	}
	in.pending.Bytes = in.pending.Bytes[:have]
}

func (in *Input) reserve(size int) {
	if size += 1 + Padding; cap(in.pending.Bytes) < size {
		grown := in.account.Alloc(size)
		grown.Bytes = grown.Bytes[:copy(grown.Bytes, in.pending.Bytes)]
		in.pending.Release()
		in.pending = grown
	}
}

// Discard passes over n bytes that Peek has returned.
func (in *Input) Discard(n int) {
	in.line += int64(bytes.Count(in.pending.Bytes[:n], []byte{in.Newline}))
	in.offset += int64(n)
	in.pending.Bytes = append(in.pending.Bytes[:0], in.pending.Bytes[n:]...)
}

// Line returns the number of the line that comes next.
func (in *Input) Line() int64 { return in.line }

// resume moves on to a checkpoint.
func (in *Input) resume(from formats.Checkpoint) (err error) {
	if len(from) != 2 || from[0] < in.offset || from[1] < 1 {
		return formats.ErrCheckpoint
	}
	in.Discard(int(min(from[0]-in.offset, int64(len(in.pending.Bytes)))))
	if in.decoded == nil {
		err = in.stream.Skip(from[0] - in.offset)
	} else if _, err = io.CopyN(io.Discard, in.decoded, from[0]-in.offset); errors.Is(err, io.EOF) {
		err = formats.ErrCheckpoint
	}
	in.offset, in.line = from[0], from[1]
	return err
}

// Next returns the next piece, or io.EOF. A record that a fault cuts off is in no piece.
func (in *Input) Next() (*Piece, error) { return in.next(in.piece) }

func (in *Input) next(size int) (*Piece, error) {
	if in.Trailer != nil {
		if err := in.Trailer(); err != nil {
			return nil, err
		}
	}
	// A piece's records and their line ends fit in size, so none needs measuring against the limit.
	alone := false
	for size = min(size, in.longest+1); ; size = in.NextSize(size, 2) {
		if size > mem.SmallRecord/4 && !alone {
			alone = true
			defer in.account.LockLargeRecord()()
		}
		data, err := in.Peek(size)
		end := len(data)
		if errors.Is(err, io.EOF) && in.Trailer != nil {
			err = storage.CutShort(fmt.Sprint("without closing what is open on line ", in.line))
		}
		switch {
		case errors.Is(err, io.EOF):
		case in.Cut != nil:
			end = in.Cut(data)
		default:
			end = LastLineEnd(data, in.Newline)
		}
		switch {
		case end > 0:
			return in.take(end), nil
		case err != nil:
			return nil, err
		case size > in.longest:
			return nil, in.FailTooLong()
		}
	}
}

// Longest returns the most bytes that a record may have.
func (in *Input) Longest() int { return in.longest }

// NextSize returns the next size at which to look for a record's end, which is at most one over Longest.
// No last small step copies nearly all of the record again.
func (in *Input) NextSize(size, factor int) int {
	if size*factor > in.longest/4*3 {
		return in.longest + 1
	}
	return size * factor
}

// FailTooLong ends the input at a record that is longer than Longest, frees that, and returns the error.
func (in *Input) FailTooLong() error {
	in.pending.Release()
	in.pending = mem.Buffer{}
	record, cure := fmt.Sprint("the record on line ", in.line), "Raise max_record_bytes if it is meant to be"
	if in.Cut != nil {
		cure = "Look for a quote that is never closed, or raise max_record_bytes"
	}
	if in.ended = in.account.CheckRecordSize(record, int64(in.longest)+1); in.ended == nil && in.longest < in.limit {
		in.ended = fmt.Errorf("%s is longer than %d bytes, the most that types are taken from by default. %s, as to 2**31", record, in.longest, cure)
	} else if in.longest == in.limit {
		in.ended = fmt.Errorf("%s is longer than %d bytes. %s", record, in.limit, cure)
	}
	return in.ended
}

// LastLineEnd returns the place after the last newline in data, or 0.
func LastLineEnd(data []byte, newline byte) int {
	// Only the forward search is vectorised, so it rules out most of a long line.
	for end := len(data); end > 0; end -= 4096 {
		if start := max(0, end-4096); bytes.IndexByte(data[start:end], newline) >= 0 {
			return bytes.LastIndexByte(data[:end], newline) + 1
		}
	}
	return 0
}

func (in *Input) take(end int) *Piece {
	p := &Piece{Line: in.line, Newline: in.Newline, Account: in.account, offset: in.offset, charset: in.charset, buffer: in.pending}
	in.pending = mem.Buffer{}
	if rest := p.buffer.Bytes[end:]; len(rest) > 0 || in.ended == nil {
		if in.ended == nil {
			in.reserve(in.piece)
		}
		in.reserve(len(rest))
		in.pending.Bytes = append(in.pending.Bytes, rest...)
	}
	if p.Data = p.buffer.Bytes[:end]; p.Data[end-1] != in.Newline {
		p.Data = append(p.Data, in.Newline)
	}
	clear(p.Data[len(p.Data):][:Padding])
	p.Lines = bytes.Count(p.Data, []byte{in.Newline})
	in.offset, in.line = in.offset+int64(end), in.line+int64(p.Lines-(len(p.Data)-end))
	return p
}
