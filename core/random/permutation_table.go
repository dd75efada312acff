package random

// A roundTable lists what each round of a permutation adds to one half, for each value of the other.
//
// A round is then one look-up and one addition. The sums are left unreduced, so a round's section
// repeats itself for as far as the other half can have grown. Each entry also moves its half on to
// the section in which it is looked up next. The last two sections reduce the low and the high half.
type roundTable struct {
	*Permutation
	entries []uint32
}

// sectionStarts is in units of the longer half's range.
var sectionStarts = [...]uint64{0, 1, 3, 5, 8, 11, 15, 19, 23}

// worthTabling reports whether there are far more places to look up than values of a half.
func (p *Permutation) worthTabling(places int64) bool {
	return p.n > smallPermutation && p.high+p.low < 1<<24 && uint64(places) >= 8*(p.high+p.low)
}

func (p *Permutation) tabulate() roundTable {
	unit, sizes := max(p.high, p.low), [2]uint64{p.low, p.high}
	t := roundTable{p, make([]uint32, sectionStarts[len(sectionStarts)-1]*unit)}
	values, added := make([]uint64, unit), make([]uint64, unit)
	for i := range values {
		values[i] = uint64(i)
	}
	for k, start := range sectionStarts[:len(sectionStarts)-1] {
		period, move := values[:sizes[k%2]], uint64(0)
		if k < len(p.keys) {
			clear(added)
			feistelRound(added, values, sizes[1-k%2], p.keys[k])
			period, move = added[:len(period)], (sectionStarts[k+1]-sectionStarts[max(k-1, 0)])*unit
		}
		section := t.entries[start*unit : sectionStarts[k+1]*unit]
		for i, value := range period {
			section[i] = uint32(value + move)
		}
		for done := len(period); done < len(section); {
			done += copy(section[done:], section[:done])
		}
	}
	return t
}

func (t roundTable) apply(places []int64) {
	entries, lows, n := t.entries, t.low, t.n
	toLast := uint32((sectionStarts[7] - sectionStarts[5]) * max(t.high, t.low))
	var row, rowStart uint64 // Places mostly come in order, which spares the division.
	for i, place := range places {
		if uint64(place)-rowStart >= lows {
			row = uint64(place) / lows
			rowStart = row * lows
		}
		high, low := uint32(row), uint32(uint64(place)-rowStart)
		high += entries[low]
		low += entries[high]
		high += entries[low]
		low += entries[high]
		high += entries[low]
		low += entries[high]
		item := uint64(entries[high+toLast])*lows + uint64(entries[low])
		if places[i] = int64(item); item >= n {
			places[i] = t.walk(item/lows, item%lows)
		}
	}
}
