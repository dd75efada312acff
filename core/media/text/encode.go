package text

import (
	"errors"
	"unicode/utf8"

	vectorutf8 "github.com/segmentio/asm/utf8"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr/kernel"
	"headrace/core/media/text/tokenizer"
)

var (
	idType  = column.Scalar(column.Int32)
	idsType = column.ListOf(idType)
)

// encodeItems returns a list of ids for each of n texts or pairs. It is null where a text is.
func (o *tokenize) encodeItems(a *mem.Account, texts []column.Column, n int, _ mem.Buffer) (column.Column, error) {
	out := column.Column{Type: idsType, Len: n}
	for i := range texts {
		out.Valid = kernel.BothValid(a, out.Valid, texts[i].Valid)
	}
	var offsets []int64
	out.Offsets, offsets = mem.Make[int64](a, n+1)
	ids, err := o.encodeRows(a, texts, &out, offsets)
	if err != nil {
		out.Release()
		return column.Column{}, err
	}
	out.Children = []column.Column{{Type: idType, Len: int(offsets[n]), Data: ids}}
	return out, nil
}

func (o *tokenize) encodeRows(a *mem.Account, texts []column.Column, rows *column.Column, offsets []int64) (mem.Buffer, error) {
	encoder, ids := o.Tokenizer.Borrow(), tokenizer.NewOutput(a)
	defer o.Tokenizer.Return(encoder)
	defer ids.Release()
	bytes, longest := measure(texts)
	if err := ids.Reserve(encoder.Expect(o.layout, rows.Len, bytes, longest)); err != nil {
		return mem.Buffer{}, err
	}
	offsets[0] = 0
	for row := range rows.Len {
		if !rows.IsNull(row) {
			if err := o.encodeRow(encoder, ids, texts, row); err != nil {
				return mem.Buffer{}, err
			}
		}
		offsets[row+1] = int64(ids.Len())
	}
	return ids.Buffer()
}

func (o *tokenize) encodeRow(encoder *tokenizer.Encoder, ids *tokenizer.Output, texts []column.Column, row int) error {
	var pair [2][]byte
	for i := range texts {
		if pair[i] = texts[i].BytesAt(row); !vectorutf8.Valid(pair[i]) {
			subject := [...]string{"is", "is paired with a text that is"}[i]
			return kernel.RowErrorf(row, "%s not UTF-8, at byte %d; decode it from its own encoding first", subject, validPrefix(pair[i]))
		}
	}
	err := encoder.Encode(ids, o.layout, pair[0], pair[1])
	if err != nil && errors.As(err, new(tokenizer.TextError)) {
		return kernel.RowErrorf(row, "cannot be tokenized: %s", err)
	}
	return err
}

// measure returns the size of all the texts, and of the longest.
func measure(texts []column.Column) (bytes, longest int) {
	for i := range texts {
		bounds := texts[i].Bounds()
		for row := range texts[i].Len {
			size := int(bounds[row+1] - bounds[row])
			bytes, longest = bytes+size, max(longest, size)
		}
	}
	return bytes, longest
}

func validPrefix(text []byte) (length int) {
	for {
		r, size := utf8.DecodeRune(text[length:])
		if r == utf8.RuneError && size <= 1 {
			return length
		}
		length += size
	}
}
