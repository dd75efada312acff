package write

import (
	"fmt"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/parquet"
	"headrace/arrowio/writers"
	"headrace/core"
)

// Parquet writes its input as Parquet files.
type Parquet struct {
	Files
	Compression string `json:"compression"`
}

// Describe implements core.Op.
func (p *Parquet) Describe(n *core.Node) error {
	if writers.ParquetCodecs[p.Compression] == nil {
		return fmt.Errorf(`compression is %q; it must be "zstd", "snappy" or "none"`, p.Compression)
	}
	return p.describe(n, parquet.Wanted, ".parquet")
}

// Open implements core.Op.
func (p *Parquet) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return p.open(s, at, p)
}

func (p *Parquet) format(s *core.Scope, example *column.Type) (writers.Format, error) {
	return writers.NewParquet(example, writers.ParquetCodecs[p.Compression], s.Threads)
}
