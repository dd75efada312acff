package ops

import (
	"headrace/arrowio/indexed"
	"headrace/arrowio/npy"
	"headrace/core"
)

// ReadNPY yields the rows of NumPy's .npy and .npz files.
type ReadNPY struct {
	IndexedFiles
	Columns []string `json:"columns"`
}

// Describe implements core.Op.
func (r *ReadNPY) Describe(n *core.Node) error {
	return r.describe(n, npy.Wanted, func() (*indexed.Catalog, error) { return npy.Open(r.files, r.Columns, r.Limit) })
}

// ReadTokens yields consecutive sequences from flat files of tokens.
type ReadTokens struct {
	IndexedFiles
	npy.Tokens
}

// Describe implements core.Op.
func (r *ReadTokens) Describe(n *core.Node) error {
	err := r.describe(n, npy.WantedTokens, func() (*indexed.Catalog, error) { return r.Measure(r.files, r.Limit) })
	if err == nil && n.Length == 0 {
		n.Warn("read_tokens: no file has as many as seq_len=%d tokens, so the dataset is empty.", r.Length)
	}
	n.Identify("%s, header_bytes=%s", r.DType, optional(r.HeaderBytes))
	return err
}
