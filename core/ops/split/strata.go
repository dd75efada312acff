package split

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"headrace/core/random"
)

// strata are the rows of one part of a split that divides each class by the fractions.
// Saved states depend on them.
type strata struct {
	rows    int64
	members []uint64 // A bit for each row, and a word for each block.
	before  []int64  // The members of earlier blocks.
}

// newStrata deals the rows of each class at random. Only which rows share a label matters, and not its value.
func newStrata(labels []int32, fractions []float64, part int, seed uint64) *strata {
	classes := rowsByClass(labels)
	s := &strata{rows: int64(len(labels)), members: make([]uint64, len(labels)/splitBlock+1)}
	quotas, order := newApportioner(fractions), random.NewPermutation(int64(len(classes)), random.Hash(seed, 0))
	for numbers := range order.Items(0, int64(len(classes))) {
		for _, number := range numbers {
			rows := classes[number]
			earlier, own := quotas.divide(int64(len(rows)), part)
			deal := random.NewPermutation(int64(len(rows)), random.HashAll(seed, 1, uint64(number)))
			for places := range deal.Items(earlier, own) {
				for _, place := range places {
					s.members[rows[place]/splitBlock] |= 1 << (rows[place] % splitBlock)
				}
			}
		}
	}
	s.before = make([]int64, len(s.members))
	for block, mask := range s.members[:len(s.members)-1] {
		s.before[block+1] = s.before[block] + int64(bits.OnesCount64(mask))
	}
	return s
}

// rowsByClass lists the classes in the order of their first rows.
func rowsByClass(labels []int32) (classes [][]int64) {
	numbers := map[int32]int{}
	for row, label := range labels {
		number, seen := numbers[label]
		if !seen {
			number, numbers[label], classes = len(classes), len(classes), append(classes, nil)
		}
		classes[number] = append(classes[number], int64(row))
	}
	return classes
}

// among returns how many of the first n rows are members.
func (s *strata) among(n int64) int64 {
	n = min(n, s.rows)
	return s.before[n/splitBlock] + int64(bits.OnesCount64(s.members[n/splitBlock]&(1<<(n%splitBlock)-1)))
}

// An apportioner rounds each part's share of a class up or down. The spare rows go to the parts that are
// furthest behind over all classes, so the totals follow the fractions too, however small the classes are.
type apportioner struct {
	fractions    []float64
	behind       []int64 // In units.
	counts       []int64
	mayBeRounded []int
}

// A row is so many units. That is coarse enough for 10 × 0.1 to be one row exactly.
const rowUnits = 1 << 20

func newApportioner(fractions []float64) *apportioner {
	a := &apportioner{behind: make([]int64, len(fractions)), counts: make([]int64, len(fractions))}
	sum := 0.0
	for _, fraction := range fractions {
		sum += fraction
	}
	for _, fraction := range fractions {
		a.fractions = append(a.fractions, fraction/sum)
	}
	return a
}

// divide returns how many of the next class's rows go to the parts before one, and how many to that.
func (a *apportioner) divide(rows int64, part int) (earlier, own int64) {
	spare := rows
	a.mayBeRounded = a.mayBeRounded[:0]
	for i, fraction := range a.fractions {
		units := int64(math.Round(fraction * float64(rows*rowUnits)))
		a.counts[i], a.behind[i], spare = units/rowUnits, a.behind[i]+units%rowUnits, spare-units/rowUnits
		if units%rowUnits > 0 {
			a.mayBeRounded = append(a.mayBeRounded, i)
		}
	}
	slices.SortStableFunc(a.mayBeRounded, func(i, j int) int { return cmp.Compare(a.behind[j], a.behind[i]) })
	for _, i := range a.mayBeRounded[:spare] {
		a.counts[i]++
		a.behind[i] -= rowUnits
	}
	for _, count := range a.counts[:part] {
		earlier += count
	}
	return earlier, a.counts[part]
}
