package jsonl

/*
#cgo noescape json_separators
#cgo nocallback json_separators
#include "separators.h"
*/
import "C"

// A separatorFinder follows strings and brackets from just inside an array or an object, and checks nothing else.
type separatorFinder struct{ nesting C.json_nesting }

// closed reports whether the array or object has ended.
func (f *separatorFinder) closed() bool { return bool(f.nesting.closed) }

// find goes on through more text. It calls visit with the place of each comma between two items or members, and of
// the closing bracket, until visit returns false. The finder is then of no more use.
func (f *separatorFinder) find(data []byte, visit func(place int) bool) {
	var places [8 << 10]uint16
	for start := 0; start < len(data) && !f.closed(); start += len(places) {
		size := min(len(data)-start, len(places))
		count := C.json_separators((*C.uint8_t)(&data[start]), C.size_t(size), &f.nesting, (*C.uint16_t)(&places[0]))
		for _, place := range places[:count] {
			if !visit(start + int(place)) {
				return
			}
		}
	}
}
