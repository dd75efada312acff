package ipc

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
)

// A decompressor reads a compressed file a record batch at a time. A checkpoint is a batch's number.
type decompressor struct {
	*file
	scan   *indexed.FileScan
	number int64

	// The dictionaries of the latest batch and of the one before, by their compressed parts.
	// They are in Go's heap, so they last as long as any batch refers to them.
	current, previous map[*fromarrow.Array]*fromarrow.Array
}

func (o *Options) decompressor(stored *storage.File) func(*indexed.FileScan, formats.Checkpoint) (indexed.Decompressor, error) {
	return func(scan *indexed.FileScan, from formats.Checkpoint) (indexed.Decompressor, error) {
		reader, err := scan.Open(stored)
		if err != nil {
			return nil, err
		}
		mem.SpaceOutCollections()
		u := &decompressor{scan: scan}
		u.file, err = o.open(stored, reader)
		for ; err == nil && from != nil && u.number < from[0]; u.number++ {
			if _, err = u.next(); err == io.EOF {
				err = formats.ErrCheckpoint
			}
		}
		if err != nil {
			u.Close()
			return nil, err
		}
		return u, nil
	}
}

func (u *decompressor) Close() {
	u.close()
	u.reader.Close()
}

func (u *decompressor) Next() (indexed.CompressedPart, error) {
	b, err := u.next()
	if errors.Is(err, storage.ErrZeros) {
		return indexed.CompressedPart{}, storage.Unverified{Err: err} // They may have begun in the batch before.
	} else if err != nil && u.codec != compression.Plain {
		return indexed.CompressedPart{}, u.stream.RootCause(err)
	} else if err != nil {
		return indexed.CompressedPart{}, err
	}
	r := indexed.NewReader(u.scan.Memory, u.scan.Files, u.limit)
	defer r.Close()
	u.current, u.previous = map[*fromarrow.Array]*fromarrow.Array{}, u.current
	if err := u.loadDictionaries(&bufferLoader{reader: r, limit: u.limit}, &b.Array); err != nil {
		return indexed.CompressedPart{}, err
	}
	u.number++
	in := &bufferLoader{limit: u.limit, pooled: true}
	return indexed.CompressedPart{Start: formats.Checkpoint{u.number - 1}, Rows: b.Len, Release: in.release,
		Load: func(r *indexed.Reader) (indexed.Part, error) {
			in.reader = r
			defer r.Expect(buffersOf(&b.Array, nil))()
			loaded, err := in.array(&b.Array)
			return indexed.Part{Rows: b.Len, Bytes: loaded.Bytes(), Decoder: u.rows, Data: &loaded}, err
		}}, nil
}

func buffersOf(a *fromarrow.Array, buffers []indexed.Region) []indexed.Region {
	buffers = append(buffers, a.Buffers...)
	for i := range a.Children {
		buffers = buffersOf(&a.Children[i], buffers)
	}
	return buffers
}

// loadDictionaries replaces each dictionary beneath a, which the caller owns, with one in memory.
func (u *decompressor) loadDictionaries(in *bufferLoader, a *fromarrow.Array) error {
	for i := range a.Children {
		if err := u.loadDictionaries(in, &a.Children[i]); err != nil {
			return err
		}
	}
	if a.Dictionary == nil {
		return nil
	}
	var loaded *fromarrow.Dictionary
	for _, part := range a.Dictionary.Parts {
		values := cmp.Or(u.current[part], u.previous[part])
		if values == nil {
			array, err := in.array(part)
			if values = &array; err == nil {
				err = u.loadDictionaries(in, values)
			}
			if err != nil {
				return err
			}
		}
		u.current[part], loaded = values, loaded.With(values)
	}
	a.Dictionary = loaded
	return nil
}

// A bufferLoader decompresses the buffers of one record batch.
type bufferLoader struct {
	reader      *indexed.Reader
	limit, used int
	pooled      bool
	held        []mem.Buffer
}

func (in *bufferLoader) release() {
	for _, b := range in.held {
		b.Release()
	}
}

// array returns a copy of a whose buffers are plain. It leaves dictionaries alone.
func (in *bufferLoader) array(a *fromarrow.Array) (out fromarrow.Array, err error) {
	out = *a
	out.Codec, out.Buffers, out.Children = plain, slices.Clone(a.Buffers), slices.Clone(a.Children)
	for i := 0; i < len(a.Buffers) && a.Codec != plain && err == nil; i++ {
		out.Buffers[i], err = in.buffer(a.Buffers[i], a.Codec)
	}
	for i := 0; i < len(a.Children) && err == nil; i++ {
		out.Children[i], err = in.array(&a.Children[i])
	}
	return out, err
}

// buffer undoes Arrow's framing: the plain size, or -1 if the rest is not compressed, and the rest.
func (in *bufferLoader) buffer(stored indexed.Region, codec uint8) (indexed.Region, error) {
	if stored.Size() == 0 {
		return stored, nil
	}
	var prefix [8]byte
	if err := in.reader.ReadAt(prefix[:], stored); err != nil {
		return stored, err
	}
	size, rest := int(binary.LittleEndian.Uint64(prefix[:])), stored.Skip(8)
	switch {
	case size == -1:
		return rest, nil
	case size == 0:
		return indexed.Region{}, nil
	case size < 0 || size/maxRatio > rest.Size():
		return stored, formats.Damaged("%d compressed bytes claim to hold %d", rest.Size(), size)
	case size > in.limit-in.used:
		return stored, indexed.TooLarge("a compressed record batch", in.limit)
	}
	in.used += size
	if err := in.reader.Claimer.Claim(size + rest.Size()); err != nil {
		return stored, err
	}
	defer func() { _ = in.reader.Claimer.Claim(-rest.Size()) }()
	src := in.reader.Memory.Alloc(rest.Size())
	defer src.Release()
	if err := in.reader.ReadAt(src.Bytes, rest); err != nil {
		return stored, err
	}
	if !in.pooled {
		dst := make([]byte, size)
		return indexed.Borrowed(dst), decompress(codec, dst, src.Bytes)
	}
	dst := in.reader.Memory.Alloc(size)
	in.held = append(in.held, dst)
	return indexed.Pooled(dst), decompress(codec, dst.Bytes, src.Bytes)
}
