package read

import (
	"slices"

	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/formats/npy"
	"headrace/core"
	"headrace/core/ops"
)

// Tokens yields consecutive sequences from flat files of tokens.
type Tokens struct {
	IndexedFiles
	npy.Tokens
}

// Describe implements core.Op.
func (r *Tokens) Describe(n *core.Node) error {
	var left npy.Leftovers
	err := r.describe(n, npy.WantedTokens, func() (*indexed.Catalog, error) { return r.Measure(r.files, r.Limit, &left) })
	const cure = "Join the files, or lower seq_len."
	switch {
	case err != nil:
	case n.Length == 0:
		n.Warn("read_tokens: no file has as many as seq_len=%d tokens, so the dataset is empty.", r.Length)
	case len(left.Short) > 0:
		n.Warn("read_tokens: %d of %d files, such as %s, have fewer than seq_len=%d tokens, and are left out. %s",
			len(left.Short), len(r.files), slices.Min(left.Short), r.Length, cure)
	case left.Tokens > left.Of/100:
		n.Warn("read_tokens: %d of %d tokens are left out, since they follow a file's last whole sequence of seq_len=%d. %s",
			left.Tokens, left.Of, r.Length, cure)
	}
	n.Identify("%s, header_bytes=%s", r.DType, ops.OrNone(r.HeaderBytes))
	return err
}
