package exports

// #include "program.h"
import "C"

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// leastPinned is the size from which the header promises that a buffer has a range of its own.
const leastPinned = 32 << 10

// A pinner holds the ranges that the program's hook has pinned.
type pinner struct {
	mu      sync.Mutex
	hook    *C.hr_pin_hook
	ranges  [][]byte
	bytes   int
	refused bool
}

var pins pinner

// pin pins the large buffers of rows that are about to be delivered.
func (p *pinner) pin(rows *column.Column, warn func(string)) {
	for _, buffer := range []mem.Buffer{rows.Data, rows.Offsets} {
		if len(buffer.Bytes) < leastPinned {
			continue
		}
		if status := p.add(buffer.Bytes); status != 0 {
			warn(fmt.Sprintf("the pin hook returned %d, so no more memory will be pinned. "+
				"In a container, raise the limit with --ulimit memlock=-1.", status))
		}
	}
	for i := range rows.Children {
		p.pin(&rows.Children[i], warn)
	}
}

func (p *pinner) add(buffer []byte) (status C.int32_t) {
	p.mu.Lock()
	defer p.mu.Unlock()
	start := unsafe.Pointer(&buffer[0])
	covers := func(pinned []byte) bool {
		return uintptr(start)-uintptr(unsafe.Pointer(&pinned[0])) < uintptr(len(pinned))
	}
	if p.hook == nil || p.refused || p.bytes+len(buffer) > int(p.hook.max_bytes) || slices.ContainsFunc(p.ranges, covers) {
		return 0
	}
	base, size, held := mem.Pin(start)
	if !held {
		return 0
	}
	if p.bytes+size <= int(p.hook.max_bytes) {
		if status = C.run_pin(p.hook, base, C.size_t(size)); status == 0 {
			p.ranges, p.bytes = append(p.ranges, unsafe.Slice((*byte)(base), size)), p.bytes+size
			return 0
		}
		p.refused = true
	}
	mem.Unpin(base)
	return status
}

//export memorySetPinHook
func memorySetPinHook(hook *C.hr_pin_hook, cerr *C.hr_error) C.hr_status {
	return guard(cerr, func() error {
		if hook != nil && (hook.pin == nil || hook.unpin == nil || hook.max_bytes < 1 || hook.reserved != [4]C.int64_t{}) {
			return invalid("a pin hook needs both functions, a max_bytes above 0, and zero in its reserved fields")
		}
		pins.mu.Lock()
		defer pins.mu.Unlock()
		for _, pinned := range pins.ranges {
			C.run_unpin(pins.hook, unsafe.Pointer(&pinned[0]), C.size_t(len(pinned)))
			mem.Unpin(unsafe.Pointer(&pinned[0]))
		}
		free(pins.hook)
		pins.hook, pins.ranges, pins.bytes, pins.refused = nil, nil, 0, false
		if hook != nil {
			pins.hook = duplicate(hook)
		}
		return nil
	})
}
