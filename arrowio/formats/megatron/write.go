package megatron

import (
	"bufio"
	"encoding/binary"

	"headrace/arrowio/column"
)

// WriteIndex writes the index of integer tokens that lie end to end, with one sequence for each document.
func WriteIndex(w *bufio.Writer, token column.Kind, lengths []int32) error {
	// A bufio.Writer keeps its first error for Flush.
	put := func(number, bytes int) {
		_, _ = w.Write(binary.LittleEndian.AppendUint64(w.AvailableBuffer(), uint64(number))[:bytes])
	}
	_, _ = w.WriteString(magic)
	put(1, 8)
	for code, kinds := range kindsByCode {
		if kinds[0] == token {
			put(int(code), 1)
		}
	}
	put(len(lengths), 8)
	put(len(lengths)+1, 8)
	for _, length := range lengths {
		put(int(length), 4)
	}
	start := 0
	for _, length := range lengths {
		put(start, 8)
		start += int(length) * token.Width()
	}
	for first := range len(lengths) + 1 {
		put(first, 8)
	}
	return w.Flush()
}
