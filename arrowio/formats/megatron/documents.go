package megatron

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A decoder reads the documents of indexes or, if it is loose, the sequences that follow their last documents.
type decoder struct {
	kind  column.Kind
	loose bool
}

func (x *index) parts() []indexed.Part {
	bytesOf := func(sequences int) int {
		return int(float64(x.tokens.Size()) * float64(sequences) / float64(max(x.sequences, 1)))
	}
	loose := x.sequences - x.inDocuments
	return []indexed.Part{
		{Rows: x.documents, Bytes: bytesOf(x.inDocuments), Decoder: decoder{x.kind, false}, Data: x},
		{Rows: loose, Bytes: bytesOf(loose), Decoder: decoder{x.kind, true}, Data: x},
	}
}

// A fetch follows some documents from one array to the next. Each array is read for all of them at once, so that
// neighbours share a read, and a remote store is asked in parallel.
type fetch struct {
	decoder
	reader  *indexed.Reader
	indexes []*index
}

// Decode implements indexed.Decoder.
func (d decoder) Decode(r *indexed.Reader, parts []any, documents []indexed.Run) (column.Column, error) {
	f := fetch{d, r, make([]*index, len(parts))}
	for i, part := range parts {
		f.indexes[i] = part.(*index)
	}
	firsts, err := f.firsts(documents)
	if err != nil {
		return column.Column{}, err
	}
	defer f.free(firsts)
	lists := column.Column{Type: column.ListOf(column.Scalar(d.kind)), Len: indexed.Count(documents)}
	var offsets []int64
	lists.Offsets, offsets = mem.Make[int64](r.Memory, lists.Len+1)
	var data mem.Buffer
	tokens, err := f.locate(documents, mem.View[int64](firsts), offsets)
	if err == nil {
		data, err = f.gather(func(x *index) indexed.Region { return x.tokens }, tokens, d.kind.Width())
	}
	if err != nil {
		lists.Release()
		return column.Column{}, err
	}
	lists.Children = []column.Column{{Type: lists.Type.Elem, Len: int(offsets[lists.Len]), Data: data}}
	return column.Column{Type: rowType(d.kind), Len: lists.Len, Children: []column.Column{lists}}, nil
}

func (f *fetch) gather(array func(*index) indexed.Region, runs []indexed.Run, width int) (mem.Buffer, error) {
	sources := make([]indexed.Region, len(f.indexes))
	for i, x := range f.indexes {
		sources[i] = array(x)
	}
	return f.reader.Gather(sources, runs, width)
}

// free releases what was gathered from an index, which is no part of a record's size.
func (f *fetch) free(entries mem.Buffer) {
	f.reader.Refund(len(entries.Bytes))
	entries.Release()
}

// firsts returns, for each run in turn, the first sequence of each of its documents and then the end of its last.
func (f *fetch) firsts(documents []indexed.Run) (mem.Buffer, error) {
	var entries []indexed.Run
	for _, run := range documents {
		entries = append(entries, indexed.Run{Source: run.Source, From: run.From, To: run.To + 1})
	}
	if f.loose {
		if err := f.reader.Charge(indexed.Count(entries), 8); err != nil {
			return mem.Buffer{}, err
		}
		buffer, firsts := mem.Make[int64](f.reader.Memory, indexed.Count(entries))
		for _, run := range entries {
			for i := range run.Len() {
				firsts[i] = int64(f.indexes[run.Source].inDocuments + run.From + i)
			}
			firsts = firsts[run.Len():]
		}
		return buffer, nil
	}
	buffer, err := f.gather(func(x *index) indexed.Region { return x.firsts }, entries, 8)
	if err != nil {
		return buffer, err
	}
	firsts := mem.View[int64](buffer)
	for _, run := range entries {
		if err := f.indexes[run.Source].checkFirsts(firsts[:run.Len()], run.From); err != nil {
			f.free(buffer)
			return mem.Buffer{}, err
		}
		firsts = firsts[run.Len():]
	}
	return buffer, nil
}

// checkFirsts checks the entries from a given one on.
func (x *index) checkFirsts(firsts []int64, from int) error {
	for i, first := range firsts {
		if first == 0 && from+i >= x.leadingZeros {
			return fmt.Errorf("its index: %w", storage.Zeros("at this document"))
		} else if first < 0 || first > int64(x.sequences) || i > 0 && first < firsts[i-1] {
			return formats.Damaged("its index lists the documents' sequences out of order")
		}
	}
	return nil
}

// locate returns the tokens of some runs of documents, and writes where each document will begin among them.
func (f *fetch) locate(documents []indexed.Run, firsts, offsets []int64) (tokens []indexed.Run, _ error) {
	// The start that follows a run is read too, so that every length is checked against a start.
	var sequences, withNext []indexed.Run
	rest := firsts
	for _, run := range documents {
		from, to := int(rest[0]), int(rest[run.Len()])
		sequences = indexed.Append(sequences, run.Source, from, to)
		withNext = indexed.Append(withNext, run.Source, from, min(to+1, f.indexes[run.Source].sequences))
		rest = rest[run.Len()+1:]
	}
	storedLengths, err := f.gather(func(x *index) indexed.Region { return x.lengths }, sequences, 4)
	if err != nil {
		return nil, err
	}
	defer f.free(storedLengths)
	storedStarts, err := f.gather(func(x *index) indexed.Region { return x.starts }, withNext, 8)
	if err != nil {
		return nil, err
	}
	defer f.free(storedStarts)

	lengths, starts := mem.View[int32](storedLengths), mem.View[int64](storedStarts)
	offsets[0] = 0
	for _, run := range documents {
		x, bounds := f.indexes[run.Source], firsts[:run.Len()+1]
		from, to := int(bounds[0]), int(bounds[run.Len()])
		first, end, err := x.span(lengths[:to-from], starts[:min(to+1, x.sequences)-from])
		if err != nil {
			return nil, err
		}
		for i := range run.Len() {
			offsets[i+1] = offsets[i]
			for _, length := range lengths[int(bounds[i])-from : int(bounds[i+1])-from] {
				offsets[i+1] += int64(length)
			}
		}
		tokens, firsts, offsets = indexed.Append(tokens, run.Source, first, end), firsts[len(bounds):], offsets[run.Len():]
		lengths, starts = lengths[to-from:], starts[min(to+1, x.sequences)-from:]
	}
	return tokens, nil
}

// span returns the tokens of consecutive sequences. starts has one more entry, unless they are the file's last.
func (x *index) span(lengths []int32, starts []int64) (first, end int, _ error) {
	width, size := int64(x.kind.Width()), int64(x.tokens.Size())
	next := size
	for i, length := range lengths {
		if next = size; i+1 < len(starts) {
			next = starts[i+1]
		}
		if start := starts[i]; length < 0 || start < 0 || start%width != 0 || next > size || next < start || next-start != int64(length)*width {
			return 0, 0, formats.Damaged("its index gives a sequence of %d tokens the bytes from %d to %d", length, start, next)
		}
	}
	if len(lengths) == 0 {
		return 0, 0, nil
	}
	return int(starts[0] / width), int(next / width), nil
}
