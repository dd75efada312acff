package indexed

import (
	"math/bits"

	"headrace/arrowio/column"
)

// A row's number and its place in a fetch share one sort key.
const (
	placeBits = 23
	digitBits = 11
)

// SortRows returns rows, which are all below total, in order, and where each of them went.
// It is a radix sort: comparisons would cost more than reading narrow rows does.
func SortRows(rows []int64, total int64) ([]int64, []column.Pick) {
	keys, spare := make([]int64, len(rows)), make([]int64, len(rows))
	for i, row := range rows {
		keys[i] = row<<placeBits | int64(i)
	}
	for shift := placeBits; shift < placeBits+bits.Len64(uint64(total-1)); shift += digitBits {
		var starts [1 << digitBits]int32
		for _, key := range keys {
			starts[key>>shift&(1<<digitBits-1)]++
		}
		var sum int32
		for digit, count := range starts {
			starts[digit], sum = sum, sum+count
		}
		for _, key := range keys {
			next := &starts[key>>shift&(1<<digitBits-1)]
			spare[*next] = key
			*next++
		}
		keys, spare = spare, keys
	}
	picks := make([]column.Pick, len(rows))
	for i, key := range keys {
		keys[i], picks[key&(1<<placeBits-1)] = key>>placeBits, column.Pick(i)
	}
	return keys, picks
}
