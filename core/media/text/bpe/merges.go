package bpe

/*
#cgo CFLAGS: -O3 -std=gnu11 -Wall -fvisibility=hidden
#cgo noescape bpe_merge
#cgo nocallback bpe_merge
#include "merge.h"
*/
import "C"

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

const (
	idBits, rankBits = C.BPE_ID_BITS, C.BPE_RANK_BITS
	noRank           = C.BPE_NO_RANK
	shortWord        = C.BPE_SHORT
	emptySlot        = math.MaxUint64
)

// useAVX2 chooses the vector kernel. Tests turn it off, to compare it with its scalar twin.
var useAVX2 = bool(C.bpe_has_avx2())

// A mergeTable gives the rank of a pair of ids by a perfect hash, so a look-up reads one slot and never branches.
// The top of a pair's hash picks a pilot, which was chosen to send all of its pairs to slots of their own.
type mergeTable struct {
	slots                 []uint64 // The left id, the right id and the rank.
	pilots                []uint16
	merged                []int32 // For each rank, the id that it makes.
	multiplier            uint64
	slotShift, pilotShift int
}

func pairOf(left, right int32) uint64 { return uint64(left)<<idBits | uint64(right) }

// newMergeTable takes the pairs in the order of their ranks. Of two equal pairs the later counts.
func newMergeTable(pairs []uint64, merged []int32) *mergeTable {
	multipliers := rand.NewPCG(1, 2)
	slotBits := bits.Len(uint(len(pairs)*9/8 + 16))
	for attempt := 0; ; attempt++ {
		size := slotBits + min(attempt/2, 2)
		t := &mergeTable{
			slots: make([]uint64, 1<<size), pilots: make([]uint16, 1<<(size-2)), merged: merged,
			multiplier: multipliers.Uint64() | 1, slotShift: 64 - size, pilotShift: 64 - (size - 2),
		}
		if t.place(pairs) {
			return t
		}
	}
}

func (t *mergeTable) pilotOf(pair uint64) uint64 { return pair * t.multiplier >> t.pilotShift }

func (t *mergeTable) slotOf(pair uint64, pilot uint16) *uint64 {
	return &t.slots[(pair*t.multiplier^uint64(pilot))*C.BPE_SLOT_MIXER>>t.slotShift]
}

// rank returns noRank for a pair that is not merged.
func (t *mergeTable) rank(left, right int32) uint64 {
	pair := pairOf(left, right)
	return min(*t.slotOf(pair, t.pilots[t.pilotOf(pair)])^pair<<rankBits, noRank)
}

// place finds the pilots, those with the most pairs first, while most slots are free.
func (t *mergeTable) place(pairs []uint64) bool {
	const mostPairs = 24
	newest, older, counts := make([]int32, len(t.pilots)), make([]int32, len(pairs)), make([]uint8, len(t.pilots))
	for rank := len(pairs) - 1; rank >= 0; rank-- {
		pilot := t.pilotOf(pairs[rank])
		link := newest[pilot]
		for link != 0 && pairs[link-1] != pairs[rank] {
			link = older[link-1]
		}
		if link == 0 {
			older[rank], newest[pilot] = newest[pilot], int32(rank+1)
			if counts[pilot]++; counts[pilot] > mostPairs {
				return false
			}
		}
	}
	for i := range t.slots {
		t.slots[i] = emptySlot
	}
	entries := make([]uint64, 0, mostPairs)
	for count := uint8(mostPairs); count > 0; count-- {
		for pilot := range counts {
			if counts[pilot] != count {
				continue
			}
			entries = entries[:0]
			for link := newest[pilot]; link != 0; link = older[link-1] {
				entries = append(entries, pairs[link-1]<<rankBits|uint64(link-1))
			}
			for !t.tryPilot(entries, t.pilots[pilot]) {
				if t.pilots[pilot]++; t.pilots[pilot] == 0 {
					return false
				}
			}
		}
	}
	return true
}

func (t *mergeTable) tryPilot(entries []uint64, pilot uint16) bool {
	for i, entry := range entries {
		slot := t.slotOf(entry>>rankBits, pilot)
		if *slot != emptySlot {
			for _, placed := range entries[:i] {
				*t.slotOf(placed>>rankBits, pilot) = emptySlot
			}
			return false
		}
		*slot = entry
	}
	return true
}

// mergeShort merges the words of up to shortWord symbols that lie end to end from symbols[start], and closes the gaps.
// It updates their ends, and returns the last.
func (t *mergeTable) mergeShort(symbols []int32, start int, ends []int32) int {
	C.bpe_merge(C.bpe_merges{
		slots: (*C.uint64_t)(&t.slots[0]), pilots: (*C.uint16_t)(&t.pilots[0]), merged: (*C.int32_t)(unsafe.SliceData(t.merged)),
		multiplier: C.uint64_t(t.multiplier), slot_shift: C.uint32_t(t.slotShift), pilot_shift: C.uint32_t(t.pilotShift),
	}, (*C.int32_t)(unsafe.SliceData(symbols)), C.int32_t(start), (*C.int32_t)(&ends[0]), C.size_t(len(ends)), C.bool(useAVX2))
	return int(ends[len(ends)-1])
}

// wordsTogether is the most words that mergeShort takes.
const wordsTogether = C.BPE_TOGETHER
