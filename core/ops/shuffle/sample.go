package shuffle

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/traits"
)

// Sample draws N rows by weight, with replacement. A draw is a hash of its place, so the step is read by
// index, and its position is the count so far. Each draw has its own key, so later steps treat a row's draws differently.
type Sample struct {
	Weights ops.Array[float64] `json:"weights" plan:"required"`
	N       *int64             `json:"n"`
	Seed    *int64             `json:"seed"`

	bounds []uint64 // The running sum of the weights as integers, so that every machine draws alike.
}

// Traits implements core.Op.
func (*Sample) Traits() traits.Set { return traits.Set{Index: traits.Renumbers, IgnoresValues: true} }

// Describe implements core.Op.
func (w *Sample) Describe(n *core.Node) error {
	switch {
	case !n.Indexed:
		return fmt.Errorf("it fetches rows by their numbers, and its input, %s, is not read by index. Put it straight after a "+
			"source that is, such as arrays, read_arrow or read_image_folder, or mix streams with sample_from_datasets", n.Inputs[0].Name)
	case n.Ranks.Split:
		return ops.ErrArrayAfterRanks
	case n.Shuffled:
		return errors.New("its input is in a random order, so the weights would not stay with their rows. Leave out the shuffle: " +
			"the draws come in a random order")
	case n.Length != int64(len(w.Weights)):
		return fmt.Errorf("there are %d weights for %d rows; give one for each", len(w.Weights), n.Length)
	case ops.OrZero(w.N) < 0:
		return fmt.Errorf("n is %d; it must be 0 or more, or None for as many draws as there are rows", *w.N)
	}
	if err := w.sumWeights(); err != nil {
		return err
	}
	if w.N != nil {
		n.Length = *w.N
	}
	ops.DescribeRandomOrder(n, w.Seed, true)
	n.Identify("weights=%s, n=%d, seed=%s", w.Weights, n.Length, ops.OrNone(w.Seed))
	w.Weights = nil
	return nil
}

func (w *Sample) sumWeights() error {
	largest := 0.0
	for row, weight := range w.Weights {
		if !(weight >= 0) || math.IsInf(weight, 1) {
			return fmt.Errorf("the weight of row %d is %v; each must be a finite number, 0 or more", row, weight)
		}
		largest = max(largest, weight)
	}
	if largest == 0 {
		return errors.New("no row has a weight above 0, so there is nothing to draw")
	}
	scale, sum := math.Ldexp(1, 63-bits.Len(uint(len(w.Weights)))), uint64(0)
	w.bounds = make([]uint64, len(w.Weights))
	for row, weight := range w.Weights {
		if weight > 0 {
			sum += max(uint64(weight/largest*scale), 1)
		}
		w.bounds[row] = sum
	}
	return nil
}

// row returns the row of one draw.
func (w *Sample) row(seed uint64, place int64) int64 {
	ticket, _ := bits.Mul64(random.Hash(seed, uint64(place)), w.bounds[len(w.bounds)-1])
	row, _ := slices.BinarySearch(w.bounds, ticket+1)
	return int64(row)
}

// Index implements core.Indexer. The table has a row for each draw, since only a fetch can give it its key.
func (w *Sample) Index(s *core.Scope) core.Index {
	input, seed := s.FlatIndex(0), random.Hash(s.PassSeed(w.Seed, 0), s.PerLane(s.Node.Shard))
	index := core.Index{Table: input.Table, Len: s.Node.Length, Locate: func([]int64) {}} // Rows are out of order.
	if input.SizeOf != nil {
		index.SizeOf = func(place int64) int { return input.SizeOf(w.row(seed, place)) }
	}
	index.Fetch = func(places []int64, emit core.Emit) {
		rows := make([]int64, len(places))
		for i, place := range places {
			rows[i] = w.row(seed, place)
		}
		input.Fetch(rows, func(c *core.Chunk) {
			ops.DeriveKeys(s, c, func(i int) uint64 { return uint64(places[i]) })
			places = places[c.Len():]
			emit(c)
		})
	}
	return index
}

// Open implements core.Op.
func (w *Sample) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, w.Index(s), at)
}
