package webdataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"headrace/arrowio/storage"
)

// maxExtended is the most bytes that a long name or a member's PAX records may have.
const maxExtended = 1 << 20

type memberKind uint8

const (
	regular memberKind = iota
	hardLink
	symbolicLink
	sparse
)

// A member is a file in an archive. Its slices are valid until the next one is read.
type member struct {
	kind         memberKind
	name, link   []byte // Without a leading "./".
	start        int64  // Of its first header.
	offset, size int64  // Of its data.
}

// An archive reads the headers of a tar file in order.
type archive struct {
	*input
	member
	shard     *shard
	position  int64 // Of the next header.
	origin    int64 // Of the current one of several joined archives, or -1 if reading began inside it.
	overrides overrides
	global    []byte // The records of a global header that begins the file.
}

// next moves to the next file, passing over folders and devices. It returns io.EOF only at the end
// of the data, straight after an end marker.
func (t *archive) next() error {
	t.overrides.reset()
	for t.start = t.position; ; {
		h, err := t.nextHeader()
		if err != nil {
			return err
		}
		size, ok := h.size()
		if !ok {
			return t.damaged(t.position - blockSize)
		}
		switch flag := h.flag(); flag {
		case 'x', 'X', 'L', 'K':
			if err := t.readOverrides(flag, size); err != nil {
				return err
			}
		case 'g':
			t.passGlobal(size)
		default:
			if isFile, err := t.describe(h, size); isFile || err != nil {
				return err
			}
			t.overrides.reset()
			t.start = t.position
		}
	}
}

// passGlobal moves past a global header's records. If they are cut short, the next header reports it.
func (t *archive) passGlobal(size int64) {
	if t.position == blockSize && size <= maxExtended {
		data, _ := t.peek(t.position, int(size))
		t.global = bytes.Clone(data)
	}
	t.overrides.reset()
	t.position += padded(size)
	t.start = t.position
}

// nextHeader reads on past an end marker, for two reasons: archives joined with cat would otherwise
// lose all but the first, and a compressed file's checksum comes last.
func (t *archive) nextHeader() (*header, error) {
	for zeros := int64(0); ; zeros++ {
		block, err := t.peek(t.position, blockSize)
		switch {
		case zeros > 0 && t.stream == nil: // What lies between archives can be judged only in its file.
			return nil, io.EOF
		case zeros >= endMarker && endsCleanly(block, err):
			return nil, cmp.Or(t.checkZeros(zeros, t.position, true), io.EOF)
		case err == io.EOF && t.position == 0:
			return nil, tooSmall(block)
		case err == io.EOF && len(block) == 0:
			return nil, storage.CutShort(fmt.Sprintf("at byte %d, without a tar archive's end marker", t.position))
		case err == io.EOF:
			return nil, storage.CutShort(fmt.Sprintf("inside the tar header at byte %d", t.position))
		case err != nil:
			return nil, err
		}
		h := (*header)(block)
		t.position += blockSize
		switch {
		case h.zero() && zeros <= endMarker+maxFactor:
		case zeros == 0 && h.valid():
			return h, nil
		case zeros == 0:
			return nil, t.damaged(t.position - blockSize)
		case zeros < endMarker || !h.valid():
			return nil, zerosAt(t.position - (zeros+1)*blockSize)
		default:
			return h, t.checkZeros(zeros, t.position-blockSize, false)
		}
	}
}

func tooSmall(data []byte) error {
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return errors.New("the file is a Git LFS pointer, not the archive itself. Fetch it with `git lfs pull`")
	}
	return fmt.Errorf("%w, or is not a tar archive: it has only %d bytes. Check the path, or copy it again",
		storage.ErrCutShort, len(data))
}

func (t *archive) damaged(offset int64) error {
	if offset == 0 {
		return errors.New("the file is not a tar archive, or its first header is damaged. Check that the paths match only shards")
	}
	return fmt.Errorf("the tar header at byte %d is damaged. Copy or download the shard again", offset)
}

func (t *archive) readOverrides(flag byte, size int64) error {
	at := t.position - blockSize
	if size > maxExtended {
		return t.damaged(at)
	}
	data, err := t.peek(t.position, int(size))
	switch {
	case err == io.EOF:
		return storage.CutShort(fmt.Sprintf("inside the tar header at byte %d", at))
	case err != nil:
		return err
	case flag == 'L':
		t.overrides.name = append(t.overrides.name[:0], untilZero(data)...)
	case flag == 'K':
		t.overrides.link = append(t.overrides.link[:0], untilZero(data)...)
	case !t.overrides.parsePAX(data):
		return t.damaged(at)
	}
	t.position += padded(size)
	return nil
}

func padded(size int64) int64 { return (size + blockSize - 1) &^ (blockSize - 1) }

// describe fills in the member from its last header, and moves past its data.
func (t *archive) describe(h *header, size int64) (isFile bool, err error) {
	o := &t.overrides
	if len(o.name) == 0 {
		if prefix := h.prefix(); len(prefix) > 0 {
			o.name = append(append(o.name, prefix...), '/')
		}
		o.name = append(o.name, h.name()...)
	}
	if o.size >= 0 {
		size = o.size
	}
	t.name, t.kind, isFile = withoutDot(o.name), regular, true
	switch h.flag() {
	case '1', '2':
		if len(o.link) == 0 {
			o.link = append(o.link, h.link()...)
		}
		if t.kind, t.link, size = hardLink, withoutDot(o.link), 0; h.flag() == '2' {
			t.kind = symbolicLink
		}
	case '3', '4', '5', '6':
		isFile, size = false, 0
	case 'D', 'V':
		isFile = false
	case 'S':
		t.kind, err = sparse, t.skipSparseMap(h)
	default:
		if o.sparse {
			t.kind = sparse
		}
	}
	t.offset, t.size = t.position, size
	t.position += padded(size)
	return isFile, err
}

// skipSparseMap passes over the blocks in which GNU's format continues a long list of holes.
func (t *archive) skipSparseMap(h *header) error {
	for more := h[482] != 0; more; t.position += blockSize {
		block, err := t.peek(t.position, blockSize)
		if err != nil {
			return t.explain(err)
		}
		more = block[504] != 0
	}
	return nil
}

// explain words an error from reading the current member's data.
func (t *archive) explain(err error) error {
	if err == io.EOF {
		return storage.CutShort(fmt.Sprintf("inside the member %q, which should have %d bytes", t.name, t.size))
	}
	return err
}

func withoutDot(name []byte) []byte {
	for len(name) >= 2 && name[0] == '.' && name[1] == '/' {
		name = name[2:]
	}
	return name
}
