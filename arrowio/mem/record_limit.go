package mem

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
)

// SmallRecord is a size that no limit refuses.
const SmallRecord = 16 << 20

// recordCopies is how many times over a record is held on its way: as the scanner's buffer grows, in its
// column, and by the consumer.
const recordCopies = 4

// recordLimits is what the scanners of one run share.
type recordLimits struct {
	growing sync.Mutex
	windows atomic.Int64 // Of the decompressors whose window is not small.
}

// An OverLimit refuses what cannot be read within Account.MemoryLimit. It says nothing of the data.
type OverLimit struct {
	what string
	most int64
}

func (e OverLimit) Error() string {
	return fmt.Sprintf("%s, too much for the memory limit of %d MiB. If the file is right, raise memory_limit", e.what, e.most>>20)
}

// LargestRecord returns the most bytes that one record may have.
func (a *Account) LargestRecord() int64 {
	if most := a.root().MemoryLimit; most > 0 {
		return max(most/recordCopies, SmallRecord)
	}
	return math.MaxInt64 / 2
}

// CheckRecordSize returns an OverLimit if something, such as "the record", has more than LargestRecord bytes.
func (a *Account) CheckRecordSize(what string, size int64) error {
	if size <= SmallRecord || size <= a.LargestRecord() {
		return nil
	}
	return OverLimit{fmt.Sprintf("%s has more than %d bytes, and reading it takes %d times its size", what, a.LargestRecord(), recordCopies), a.root().MemoryLimit}
}

// LockLargeRecord lets one scanner at a time read on in a large record whose end it cannot foresee, so that many
// endless ones take no more than one does. The caller must wait for nothing but its file until done.
func (a *Account) LockLargeRecord() (done func()) {
	growing := &a.root().recordLimits.growing
	growing.Lock()
	return growing.Unlock
}

// ResizeWindow charges a change in the memory that a decompressor allocates for itself. Large windows cannot
// be put off or given back, so it is an error if together they leave no room for the records.
func (a *Account) ResizeWindow(from, to int64) error {
	a.charge(to - from)
	root := a.root()
	total := root.recordLimits.windows.Add(max(to-SmallRecord, 0) - max(from-SmallRecord, 0))
	if to > max(from, SmallRecord) && root.MemoryLimit > 0 && total+SmallRecord > root.MemoryLimit/4*3 {
		return OverLimit{fmt.Sprintf("the windows of the open files, as `zstd --long` or `xz -9` makes them, take more than %d bytes", total), root.MemoryLimit}
	}
	return nil
}
