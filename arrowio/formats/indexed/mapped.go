package indexed

import "headrace/arrowio/storage"

// leastMappedWidth leaves narrower rows to reads that take their neighbours too.
const leastMappedWidth = 256

// Map has short runs copied from a mapping of the catalog's files, which Close then closes.
func (f *Files) Map(mapped *storage.MappedFiles) { f.mapped = mapped }

// copyMapped copies the first of some runs from the mapping, and returns the others and the place for them.
func (r *Reader) copyMapped(dst []byte, sources []Region, runs []Run, width int) ([]byte, []Run) {
	if r.files == nil || r.files.mapped == nil || width < leastMappedWidth || Count(runs) >= 2*len(runs) {
		return dst, runs
	}
	numbers := make([]int, len(sources))
	for i, g := range sources {
		if g.file == nil {
			return dst, runs
		}
		numbers[i] = r.files.numbers[g.file.Path]
	}
	reads, rest := make([]storage.Read, len(runs)), dst
	for i, run := range runs {
		size := run.Len() * width
		reads[i] = storage.Read{File: numbers[run.Source], Offset: int64(sources[run.Source].at + run.From*width), Into: rest[:size]}
		rest = rest[size:]
	}
	done := r.files.mapped.Copy(reads, true)
	return dst[Count(runs[:done])*width:], runs[done:]
}
