// Package megatron reads the indexed datasets of Megatron-LM: x.bin holds sequences of tokens end to end, and
// x.idx says where each lies and which of them make a document. All numbers are little-endian.
//
//	"MMIDIDX\0\0"  version: uint64  dtype: uint8  S: uint64  D: uint64
//	S × int32      each sequence's length, in tokens
//	S × int64      each sequence's start in x.bin, in bytes
//	D × int64      0, and then the count of sequences up to the end of each document
//	S × int8       each sequence's mode, only in a multimodal dataset
//
// fairseq writes the same without D and the documents. A sequence that is in no document counts as one.
//
// Documents are read by number, and so are their entries in the index, which is never held. A checkpoint is a
// document's number.
package megatron

import (
	"context"
	"fmt"
	"path"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage"
)

// Open reads the head of each dataset's index, and checks it against the size of its tokens.
func Open(listing *Listing, limit int) (*indexed.Catalog, error) {
	return indexed.Open(listing.Tokens, limit, func(tokens *storage.File, _ *storage.Reader) (indexed.Entry, error) {
		file := listing.indexes[stemOf(tokens.Path)]
		x, err := inspect(file, tokens)
		if err != nil {
			return indexed.Entry{}, fmt.Errorf("its index, %s: %w", path.Base(file.Path), err)
		}
		return indexed.Entry{Fields: rowType(x.kind).Fields, Parts: x.parts()}, nil
	})
}

func inspect(file, tokens *storage.File) (*index, error) {
	r, err := storage.Inspect(context.Background(), *file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return readIndex(r, file, tokens)
}

func rowType(token column.Kind) *column.Type {
	return column.StructOf([]column.Field{{Name: "tokens", Type: column.ListOf(column.Scalar(token))}}, false)
}
