package column

import (
	"bytes"
	"hash/crc32"
	"maps"
	"slices"

	"headrace/arrowio/mem"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksums sums up some rows, separately for each column within them. The sums depend on the values
// alone: not on where the rows were cut, nor on what lies beneath a null.
type Checksums map[string]Checksum

// A Checksum is of one column without its children.
type Checksum struct {
	rows, bytes                int64
	nulls, lengths, dims, data uint32
}

// Add continues the sums with c's rows.
func (s Checksums) Add(c *Column) { s.AddRows("", c, 0, c.Len) }

// AddRows continues the sums of the column with a path, with rows i to j of c.
func (s Checksums) AddRows(path string, c *Column, i, j int) {
	sum := s[path]
	for i < j {
		end := j
		if c.IsNull(i) {
			sum.nulls, end = update(sum.nulls, []int64{sum.rows}), i+1
		} else {
			if c.Valid.Present() {
				if present := bytes.IndexByte(c.Valid.Bytes[i:j], 0); present >= 0 {
					end = i + present
				}
			}
			s.addPresent(path, &sum, c, i, end)
		}
		sum.rows, i = sum.rows+int64(end-i), end
	}
	s[path] = sum
}

func (s Checksums) addPresent(path string, sum *Checksum, c *Column, i, j int) {
	if c.Offsets.Present() {
		bounds, lengths := c.Bounds()[i:], make([]int64, j-i)
		for row := range lengths {
			lengths[row] = bounds[row+1] - bounds[row]
		}
		sum.lengths = update(sum.lengths, lengths)
	}
	if rank := len(c.Type.Shape); c.Dims.Present() {
		sum.dims = update(sum.dims, mem.View[int32](c.Dims)[i*rank:j*rank])
	}
	switch from, to := c.Span(i, j); {
	case from == to:
	case c.Type.Kind == Struct:
		for k, field := range c.Type.Fields {
			s.AddRows(path+"/"+field.Name, &c.Children[k], from, to)
		}
	case len(c.Children) > 0:
		s.AddRows(path+"[]", &c.Children[0], from, to)
	default:
		sum.data, sum.bytes = crc32.Update(sum.data, castagnoli, c.Data.Bytes[from:to]), sum.bytes+int64(to-from)
	}
}

func update[T any](sum uint32, values []T) uint32 {
	return crc32.Update(sum, castagnoli, mem.Borrow(values).Bytes)
}

// Bytes returns the size of the values so far.
func (s Checksums) Bytes() (total int) {
	for _, sum := range s {
		total += int(sum.bytes)
	}
	return total
}

// Total returns one sum of them all. Saved states depend on it.
func (s Checksums) Total() (total uint32) {
	for _, path := range slices.Sorted(maps.Keys(s)) {
		sum := s[path]
		total = update(total, []uint32{sum.nulls, sum.lengths, sum.dims, sum.data})
	}
	return total
}
