package combine

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/state"
	"headrace/core/traits"
)

// Sample takes each element from one of its inputs, drawn by weight. An input is found to have
// ended only when it is drawn, so how far it has run ahead changes nothing. Its position's counts
// are the draws so far and a 1 for each input that is out of the draw; then comes each input's.
type Sample struct {
	Weights     Schedule `json:"weights"`
	Seed        *int64   `json:"seed"`
	StopOnEmpty bool     `json:"stop_on_empty_dataset"`
}

// Traits implements core.Op.
func (m *Sample) Traits() traits.Set {
	set := traits.Set{Flow: traits.Mix, Ranks: traits.PositionsAlike, Split: traits.SplitBefore}
	if len(m.Weights) > 1 { // A share would count its own elements, and so change late.
		set.Split = traits.SplitAfter
	}
	return set
}

// Describe implements core.Op.
func (m *Sample) Describe(n *core.Node) error {
	if m.Weights == nil {
		m.Weights = Schedule{{weights: slices.Repeat([]float64{1}, len(n.Inputs))}}
	}
	if err := m.Weights.prepare(len(n.Inputs)); err != nil {
		return err
	}
	m.describeLength(n)
	ops.DescribeRandomOrder(n, m.Seed, true)
	n.IdentifyAdjustable(state.Weights, fmt.Sprintf("steps %v, weights=", n.Wiring()), m.Weights,
		fmt.Sprintf(", seed=%s, stop_on_empty_dataset=%t", ops.OrNone(m.Seed), m.StopOnEmpty))
	return describeMerge(n)
}

func (m *Sample) describeLength(n *core.Node) {
	drawn, toTheEnd := m.Weights.drawn(n.Inputs), m.Weights[len(m.Weights)-1:].drawn(n.Inputs)
	n.Length = ops.TotalLength(toTheEnd)
	stopsEarly := m.StopOnEmpty && len(drawn) > 1 && slices.ContainsFunc(drawn, func(d *core.Node) bool { return d.Length != core.Infinite })
	if stopsEarly || len(toTheEnd) < len(drawn) && n.Length != core.Infinite {
		n.Length = core.UnknownLength
		n.PartLanes()
	}
}

// Open implements core.Op.
func (m *Sample) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	// Shards draw alike, so that ranks whose inputs are as long also stop together. Lanes do not, or a
	// global batch of one element from each would all be of one input.
	d := &samplePass{Sample: m, scope: s, seed: s.PerLane(s.PassSeed(m.Seed, 0)), ended: make([]int64, len(s.Node.Inputs))}
	counts := []*int64{&d.draws}
	for i := range d.ended {
		counts = append(counts, &d.ended[i])
	}
	handovers := s.Node.Handovers
	if d.handoverEnds, err = at.ReadWithHandovers(len(handovers), counts...); err != nil {
		return nil, err
	}
	for _, h := range handovers[len(d.handoverEnds):] {
		d.handoverEnds = append(d.handoverEnds, d.draws-d.emptyDraws()+h.Lag)
	}
	if d.schedule, err = m.Weights.handOver(handovers, d.handoverEnds); err != nil {
		return nil, err
	} else if d.draws > lastPhaseStart || slices.Max(d.ended) > 1 {
		return nil, core.ErrPosition
	}
	d.reweigh()
	s.BatchRows = 0
	d.inputs, err = readInputs(s, at, adapters(s))
	return ops.Produce(d.draw, d.inputs.Close), err
}

// A samplePass is one pass of a Sample.
type samplePass struct {
	*Sample
	scope  *core.Scope
	inputs joinedInputs
	seed   uint64
	draws  int64
	ended  []int64  // Marks share it, so it is replaced rather than changed.
	bounds []uint64 // The running sum of the shares of the inputs that have not ended.
	until  int64    // The draw at which the weights change.

	schedule     Schedule // The weights, after those that a resume has replaced.
	handoverEnds []int64  // The element at which each of those ends.

	warning string // For the next element, if there is one.
	warned  bool
}

// reweigh takes the weights that hold from the next draw on. If all the inputs that those draw from have
// ended, later weights begin early.
func (d *samplePass) reweigh() {
	empty := d.emptyDraws()
	for phases := d.schedule.from(d.draws - empty); len(phases) > 0; phases = phases[1:] {
		sum := uint64(0)
		d.bounds, d.until = d.bounds[:0], math.MaxInt64
		for i, share := range phases[0].shares {
			if d.ended[i] == 0 {
				sum += share
			}
			d.bounds = append(d.bounds, sum)
		}
		if len(phases) > 1 {
			d.until = phases[1].first + empty
		}
		if sum > 0 {
			return
		}
	}
}

// emptyDraws counts the draws that found an input at its end, and gave no element.
func (d *samplePass) emptyDraws() (empty int64) {
	for _, ended := range d.ended {
		empty += ended
	}
	return empty
}

func (d *samplePass) total() uint64 { return d.bounds[len(d.bounds)-1] }

// choice returns the input of the next draw.
func (d *samplePass) choice() (input int) {
	ticket, _ := bits.Mul64(random.Hash(d.seed, uint64(d.draws)), d.total())
	if len(d.bounds) > 16 {
		input, _ = slices.BinarySearch(d.bounds, ticket+1)
		return input
	}
	// Counted without a branch, which would be mispredicted as often as not.
	for _, bound := range d.bounds {
		input += int((bound - ticket - 1) >> 63)
	}
	return input
}

// draw makes the next draw, and as many more as fall on elements that are in hand.
func (d *samplePass) draw(emit core.Emit) error {
	if d.draws >= d.until {
		d.reweigh()
	}
	if d.total() == 0 {
		return io.EOF
	}
	input := d.choice()
	if _, _, err := d.inputs[input].Peek(); errors.Is(err, io.EOF) && !d.StopOnEmpty {
		d.retire(input)
		return nil
	} else if err != nil {
		return err
	}
	if d.warning != "" && !d.warned {
		d.scope.Notices.Warn(d.warning)
		d.warned = true
	}
	d.gather(emit)
	return nil
}

func (d *samplePass) retire(input int) {
	d.ended = slices.Clone(d.ended)
	d.ended[input] = 1
	d.draws++
	d.reweigh()
	if d.warning == "" {
		d.warning = fmt.Sprintf("sample_from_datasets: dataset %d of %d has ended and the rest go on, so the mix no "+
			"longer follows the weights. Add .repeat() to each dataset, or pass stop_on_empty_dataset=True.", input+1, len(d.inputs))
	}
}

// mostDrawn bounds the elements of one chunk, and so the cost of building one of its positions.
const mostDrawn = 1 << 14

func (d *samplePass) gather(emit core.Emit) {
	k := len(d.inputs)
	heads, marks, points := make([]*core.Chunk, k), make([]core.Mark, k), make([]core.Point, k)
	next, ends := make([]int, k), make([]int, k)
	first, _ := d.inputs[d.choice()].Buffered()
	inHand := 0
	for i, input := range d.inputs {
		heads[i], points[i] = first, input.Point() // No pick names an input with nothing in hand.
		if head, used := input.Buffered(); head != nil {
			heads[i], marks[i], next[i], ends[i] = head, head.Mark, used, head.Len()
			inHand += ends[i] - used
		}
	}
	draws, ended, handoverEnds := d.draws, d.ended, d.handoverEnds
	picks := make([]column.Pick, 0, min(inHand, 1<<10))
	for input := d.choice(); next[input] < ends[input] && len(picks) < mostDrawn && d.draws < d.until; input = d.choice() {
		picks = append(picks, column.PickOf(input, next[input]))
		next[input]++
		d.draws++
	}
	core.Gather(d.scope.Memory, heads, picks, func(element int) *core.Position {
		reached := slices.Clone(points)
		for _, p := range picks[:element+1] {
			reached[p.Source()] = marks[p.Source()].After(p.Row())
		}
		return positionAt(reached, slices.Concat([]int64{draws + int64(element) + 1}, ended, handoverEnds))
	}, emit)
	for i, input := range d.inputs {
		if _, used := input.Buffered(); next[i] > used {
			input.Advance(next[i] - used)
		}
	}
}
