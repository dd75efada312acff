package webdataset

import (
	"io"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
)

const (
	// minWindow holds a label's header and data and the next header, with their PAX records.
	minWindow = 4 << 10
	// maxWindow stays in the processor's cache.
	maxWindow = 256 << 10
	// nearby is the gap that costs about as much to read as another system call does.
	nearby = 8 << 10
)

// An input shows a shard's decompressed bytes through a window that only moves forwards.
//
// The window grows while the members are small, so that they cost no system call each, and shrinks
// after a large one, so that little of an image is read just to find the header behind it.
type input struct {
	account *mem.Account
	stream  *compression.Stream // Nil if the window has all the data.
	plain   bool
	length  int64      // Of a plain file.
	window  mem.Buffer // The bytes just before the stream's offset.
	reach   int        // The window's next size,
	most    int        // and its largest.
}

func openInput(a *mem.Account, file *storage.Reader, codec compression.Codec, offset int64) (*input, error) {
	stream, err := compression.Open(file, codec, offset)
	if err != nil {
		return nil, err
	}
	return &input{account: a, stream: stream, plain: codec == compression.Plain, length: file.Size(), reach: minWindow,
		most: file.BufferBytes(maxWindow)}, nil
}

func (in *input) close() {
	in.stream.Close()
	in.window.Release()
}

// held returns what the window has from offset on.
func (in *input) held(offset int64) []byte {
	if in.stream == nil {
		return in.window.Bytes[min(offset, in.length):]
	}
	behind := max(0, in.stream.Offset()-offset)
	return in.window.Bytes[int64(len(in.window.Bytes))-behind:]
}

// peek returns n bytes, which stay valid until the next call. It returns fewer only with an error,
// which is io.EOF if the data ends cleanly among them.
func (in *input) peek(offset int64, n int) ([]byte, error) {
	kept := in.held(offset)
	if len(kept) >= n {
		return kept[:n], nil
	} else if in.stream == nil {
		return kept, io.EOF
	}
	gap := max(0, offset-in.stream.Offset())
	if in.reach = min(2*in.reach, in.most); gap > nearby {
		in.reach = minWindow
	}
	copy(in.window.Bytes, kept)
	in.window.Bytes = in.window.Bytes[:len(kept)]
	if err := in.stream.Skip(gap); err != nil {
		return nil, err
	}
	in.window = in.window.Resize(in.account, max(n, in.reach))
	filled, err := in.stream.Fill(in.window.Bytes[len(kept):])
	if in.window.Bytes = in.window.Bytes[:len(kept)+filled]; len(in.window.Bytes) < n {
		return in.window.Bytes, err
	}
	return in.window.Bytes[:n], nil
}

// appendTo adds size bytes to a buffer. The buffer grows only as bytes arrive, since nothing vouches
// for a size that a header in a compressed file claims.
func (in *input) appendTo(buffer *mem.Buffer, offset, size int64) error {
	for end := offset + size; offset < end; {
		part, err := in.peek(offset, int(min(end-offset, int64(in.most))))
		if err != nil {
			return err
		}
		at := len(buffer.Bytes)
		*buffer = buffer.Resize(in.account, at+len(part))
		offset += int64(copy(buffer.Bytes[at:], part))
	}
	return nil
}

// check returns io.EOF if a plain file does not hold all of a range.
func (in *input) check(offset, size int64) error {
	if in.plain && size > in.length-offset {
		return io.EOF
	}
	return nil
}
