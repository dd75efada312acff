package indexed

import (
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// A Region is some bytes of a file, or of memory. The zero Region is empty.
type Region struct {
	memory   *memory
	file     *storage.File
	at, size int
}

type memory struct {
	mem.Buffer
	pooled bool
}

// InFile returns the region of a file that starts at a byte.
func InFile(file *storage.File, at, size int) Region { return Region{file: file, at: at, size: size} }

// Borrowed returns a region whose bytes are always copied, since their owner may free them.
func Borrowed(bytes []byte) Region {
	return Region{memory: &memory{Buffer: mem.Borrow(bytes)}, size: len(bytes)}
}

// Pooled returns a region of which readers may keep slices. It takes no reference itself.
func Pooled(b mem.Buffer) Region { return Region{memory: &memory{b, true}, size: len(b.Bytes)} }

// Size returns the number of bytes.
func (g Region) Size() int { return g.size }

// Slice returns size bytes from a given one, and whether g has them.
func (g Region) Slice(from, size int) (Region, bool) {
	if from < 0 || size < 0 || from > g.size || size > g.size-from {
		return Region{}, false
	}
	g.at, g.size = g.at+from, size
	return g, true
}

// Skip returns what is left of g after n bytes, which may be nothing.
func (g Region) Skip(n int) Region {
	rest, _ := g.Slice(n, g.size-n)
	return rest
}

func (g *Region) bytes() []byte { return g.memory.Bytes[g.at:][:g.size] }

// A Run is rows From to To of one of several sources. It is never empty.
type Run struct{ Source, From, To int }

// Len returns the number of rows.
func (r Run) Len() int { return r.To - r.From }

// Append adds rows to runs, as part of the last run if they continue it.
func Append(runs []Run, source, from, to int) []Run {
	if from == to {
		return runs
	}
	if last := len(runs) - 1; last >= 0 && runs[last].To == from && runs[last].Source == source {
		runs[last].To = to
		return runs
	}
	return append(runs, Run{source, from, to})
}

// Count returns the number of rows in all the runs.
func Count(runs []Run) (rows int) {
	for _, r := range runs {
		rows += r.Len()
	}
	return rows
}
