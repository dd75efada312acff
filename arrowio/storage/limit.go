package storage

import (
	"fmt"
	"math/bits"
)

// A Limit is the most bytes that one record may have, which users give as max_record_bytes.
type Limit int64

// DefaultLimit admits every record that people train on, and every window that zstd can write.
const DefaultLimit Limit = 1 << 30

// Check refuses a limit that nothing could meet, or so high that sums of sizes could overflow.
func (l Limit) Check() error {
	if l < 1 || l > 1<<46 {
		return fmt.Errorf("max_record_bytes is %d; it must be from 1 to 2**46", l)
	}
	return nil
}

// Exceeded words the refusal of something, such as "the record", that claims a size.
func (l Limit) Exceeded(what string, size uint64) error {
	return fmt.Errorf("%s has %d bytes, over the limit of %d. If that is intended, raise max_record_bytes", what, size, l)
}

// WindowLog bounds the memory that a zstd frame may ask for, to twice the limit. It is never under
// the 128 MiB that the zstd tool accepts, so a low limit on records refuses no ordinary file.
func (l Limit) WindowLog() int { return min(max(bits.Len64(uint64(l)), 27), 31) }
