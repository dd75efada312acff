package npy

import (
	"context"
	"path"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/megatron"
	"headrace/arrowio/storage"
)

// checkIndex compares a file's dtype with that in the index that Megatron-LM and its kin keep beside it, if there is one.
func checkIndex(file storage.File, item *dtype) error {
	stem, isBin := strings.CutSuffix(uncompressedName(path.Base(file.Path)), ".bin")
	if !isBin {
		return nil
	}
	head, err := storage.LoadStart(context.Background(), file.Sibling(stem+".idx"), megatron.HeadBytes)
	// Servers answer in many ways for what is not there, and one that is down fails the tokens too.
	if storage.IsOutage(err) && !file.Remote() {
		return err
	}
	if kinds := megatron.KindsIn(head); kinds != nil && !slices.ContainsFunc(kinds, item.readsTokensOf) {
		return indexed.ArgumentErrorf("its index, %s.idx, says that the tokens are %s. Pass dtype=%[2]q", stem, kinds[0].String())
	}
	return nil
}

// readsTokensOf reports whether d gives the values of little-endian tokens, which are never negative.
func (d *dtype) readsTokensOf(stored column.Kind) bool {
	return !d.swapped && (d.t.Kind == stored || stored.Integer() && d.t.Kind.String() == "u"+stored.String())
}
