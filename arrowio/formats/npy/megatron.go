package npy

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage"
)

// Megatron-LM, NeMo, GPT-NeoX and fairseq keep x.idx beside x.bin. It begins with one of these, a version
// of 8 bytes, and the code of the tokens' dtype.
var indexMagics = []string{"MMIDIDX\x00\x00", "TNTIDX\x00\x00"}

const indexHeadBytes = 18

// indexKinds are what each code may mean. The programs disagree on 6 and 7.
var indexKinds = map[byte][]column.Kind{
	1: {column.Uint8}, 2: {column.Int8}, 3: {column.Int16}, 4: {column.Int32}, 5: {column.Int64},
	6: {column.Float64, column.Float32}, 7: {column.Float32, column.Float64},
	8: {column.Uint16}, 9: {column.Uint32}, 10: {column.Uint64},
}

// kindsInIndex returns nil unless head is the start of an index.
func kindsInIndex(head []byte) []column.Kind {
	for _, magic := range indexMagics {
		if rest, ok := bytes.CutPrefix(head, []byte(magic)); ok && len(rest) > 8 {
			return indexKinds[rest[8]]
		}
	}
	return nil
}

// checkIndex compares a file's dtype with that in the index beside it, if there is one.
func checkIndex(file storage.File, item *dtype) error {
	stem, isBin := strings.CutSuffix(uncompressedName(path.Base(file.Path)), ".bin")
	if !isBin {
		return nil
	}
	head, err := storage.LoadStart(context.Background(), file.Sibling(stem+".idx"), indexHeadBytes)
	// Servers answer in many ways for what is not there, and one that is down fails the tokens too.
	if storage.IsOutage(err) && !file.Remote() {
		return err
	}
	if kinds := kindsInIndex(head); kinds != nil && !slices.ContainsFunc(kinds, item.readsTokensOf) {
		return indexed.ArgumentErrorf("its index, %s.idx, says that the tokens are %s. Pass dtype=%[2]q", stem, kinds[0].String())
	}
	return nil
}

// readsTokensOf reports whether d gives the values of little-endian tokens, which are never negative.
func (d *dtype) readsTokensOf(stored column.Kind) bool {
	return !d.swapped && (d.t.Kind == stored || stored.Integer() && d.t.Kind.String() == "u"+stored.String())
}
