package megatron

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage"
)

// An index begins with one of these, a version of 8 bytes, and the code of the tokens' dtype.
const (
	magic       = "MMIDIDX\x00\x00"
	legacyMagic = "TNTIDX\x00\x00"
)

// HeadBytes is how much of an index KindsIn needs.
const HeadBytes = 18

// kindsByCode are what each code may mean. Megatron-LM, NeMo, GPT-NeoX and fairseq disagree on 6 and 7.
var kindsByCode = map[byte][]column.Kind{
	1: {column.Uint8}, 2: {column.Int8}, 3: {column.Int16}, 4: {column.Int32}, 5: {column.Int64},
	6: {column.Float64, column.Float32}, 7: {column.Float32, column.Float64},
	8: {column.Uint16}, 9: {column.Uint32}, 10: {column.Uint64},
}

// KindsIn returns what an index's tokens may be, the likeliest first, or nil unless head is the start of one.
func KindsIn(head []byte) []column.Kind {
	for _, start := range []string{magic, legacyMagic} {
		if rest, ok := bytes.CutPrefix(head, []byte(start)); ok && len(rest) > 8 {
			return kindsByCode[rest[8]]
		}
	}
	return nil
}

// An index is where one dataset's arrays lie, and what is known of them.
type index struct {
	tokens, lengths, starts, firsts indexed.Region // firsts has each document's first sequence, and then the end.

	kind         column.Kind
	sequences    int
	documents    int
	inDocuments  int // The sequences that are in any.
	leadingZeros int // Of firsts. A later zero is damage.
}

// A header is the counts of an index, and the places of its arrays.
type header struct {
	kinds                         []column.Kind
	sequences, firsts             int
	lengthsAt, startsAt, firstsAt int
}

func readHeader(r *storage.Reader) (h header, err error) {
	const sequencesAt, firstsCountAt, end = HeadBytes, HeadBytes + 8, HeadBytes + 16
	size, head := int(r.Size()), make([]byte, end)
	if _, err := r.ReadAt(head[:min(size, end)], 0); err != nil {
		return h, err
	}
	number := func(at int) uint64 { return binary.LittleEndian.Uint64(head[at:]) }
	switch h.kinds = KindsIn(head); {
	case bytes.HasPrefix(head, []byte(legacyMagic)):
		return h, errors.New("it has the old layout of --dataset-impl lazy or cached. Preprocess the data again as mmap")
	case size > 0 && slices.Max(head) == 0:
		return h, storage.Zeros("from its start")
	case !bytes.HasPrefix([]byte(magic), head[:min(size, len(magic))]):
		return h, errors.New("it is not an index of Megatron-LM's. For flat tokens, use read_tokens")
	case size < firstsCountAt:
		return h, storage.CutShort("inside its header")
	case number(len(magic)) != 1:
		return h, fmt.Errorf("it has version %d, and only 1 is known. Write it again with Megatron-LM", number(len(magic)))
	case h.kinds == nil:
		return h, formats.Damaged("%d is not the code of a dtype", head[HeadBytes-1])
	case number(sequencesAt) > uint64(size)/12:
		return h, storage.CutShort(fmt.Sprintf("before its %d sequences", number(sequencesAt)))
	}
	h.sequences, h.lengthsAt = int(number(sequencesAt)), firstsCountAt
	if byFairseq := size == firstsCountAt+12*h.sequences; !byFairseq {
		h.firsts, h.lengthsAt = int(min(number(firstsCountAt), uint64(size))), end
	}
	h.startsAt = h.lengthsAt + 4*h.sequences
	h.firstsAt = h.startsAt + 8*h.sequences
	switch modes := size - h.firstsAt - 8*h.firsts; {
	case modes < 0:
		return h, storage.CutShort("before the end that its header promises")
	case modes != 0 && modes != h.sequences:
		return h, formats.Damaged("it has %d bytes more than its header describes", modes)
	}
	return h, nil
}

func readIndex(r *storage.Reader, file, tokens *storage.File) (*index, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	x := &index{
		tokens: indexed.InFile(tokens, 0, int(tokens.Size)), lengths: indexed.InFile(file, h.lengthsAt, 4*h.sequences),
		starts: indexed.InFile(file, h.startsAt, 8*h.sequences), firsts: indexed.InFile(file, h.firstsAt, 8*h.firsts),
		sequences: h.sequences, documents: max(h.firsts-1, 0),
	}
	if err := x.findKind(r, h); err != nil {
		return nil, err
	}
	return x, x.findDocuments(r, h)
}

func readNumbers[T int32 | int64](r *storage.Reader, at, n int) ([]T, error) {
	numbers := make([]T, n)
	stored := make([]byte, binary.Size(numbers))
	if _, err := r.ReadAt(stored, int64(at)); err != nil {
		return nil, err
	}
	_, err := binary.Decode(stored, binary.LittleEndian, numbers)
	return numbers, err
}

// findKind chooses the dtype with which the last sequence ends where the tokens do.
func (x *index) findKind(r *storage.Reader, h header) error {
	var start, length int64
	if h.sequences > 0 {
		lengths, err := readNumbers[int32](r, h.startsAt-4, 1)
		if err != nil {
			return err
		}
		starts, err := readNumbers[int64](r, h.firstsAt-8, 1)
		if err != nil {
			return err
		}
		start, length = starts[0], int64(lengths[0])
	}
	end, size := func(k column.Kind) int64 { return start + length*int64(k.Width()) }, int64(x.tokens.Size())
	if i := slices.IndexFunc(h.kinds, func(k column.Kind) bool { return end(k) == size }); i >= 0 {
		x.kind = h.kinds[i]
		return nil
	}
	return fmt.Errorf("it describes %d bytes of tokens, but there are %d. One of the two files is cut short or damaged, or "+
		"they come from different runs. Copy or write both again", end(h.kinds[0]), size)
}

// mostLeadingZeros bounds the documents without a sequence that a dataset may begin with.
const mostLeadingZeros = 1024

// findDocuments reads both ends of firsts.
func (x *index) findDocuments(r *storage.Reader, h header) error {
	if h.firsts == 0 {
		return nil
	}
	head, err := readNumbers[int64](r, h.firstsAt, min(h.firsts, mostLeadingZeros))
	if err != nil {
		return err
	}
	last, err := readNumbers[int64](r, h.firstsAt+8*x.documents, 1)
	if err != nil {
		return err
	}
	x.inDocuments, x.leadingZeros = int(last[0]), slices.IndexFunc(head, func(first int64) bool { return first != 0 })
	switch {
	case head[0] != 0 || last[0] < 0 || last[0] > int64(h.sequences):
		return formats.Damaged("its documents run from sequence %d to %d, and there are %d", head[0], last[0], h.sequences)
	case x.documents == 0 || h.sequences == 0:
		x.leadingZeros = h.firsts
	case x.leadingZeros < 0 || last[0] == 0:
		return storage.Zeros("in its list of documents")
	}
	return nil
}
