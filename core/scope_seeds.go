package core

import "headrace/core/random"

// ordinals gives each random step of a pipeline its number, in the order written. A step that feeds
// several others has one number, so all of them see the same order and draws. A step that only seeds
// its function's processes counts down from -1, so that the choice of an executor changes no other step's draws.
type ordinals map[*Node]int

func numberRandomSteps(root *Node) ordinals {
	numbers, next, seeders := ordinals{}, 0, 0
	for _, n := range root.Steps() {
		switch _, seen := numbers[n.original]; {
		case seen:
		case n.Draws():
			numbers[n.original] = next
			next += n.RandomSteps - n.firstRandom
		case n.original.SeedsHost:
			seeders++
			numbers[n.original] = -seeders
		}
	}
	return numbers
}

// StepSeed returns the seed of the i-th of the node's random steps.
func (s *Scope) StepSeed(explicit *int64, i int) uint64 {
	if explicit != nil {
		return random.HashAll(uint64(*explicit))
	}
	return random.HashAll(s.Seed, uint64(s.ordinals[s.Node.original]+i))
}

// PassSeed returns StepSeed for this epoch and pass.
func (s *Scope) PassSeed(explicit *int64, i int) uint64 {
	return random.HashAll(s.StepSeed(explicit, i), s.Epoch, s.Pass)
}

// InputSeeds returns a hash of the seeds that the step's inputs derive from the pipeline's. Their
// output is the same in any two runs where it, the epoch and the pass are.
func (s *Scope) InputSeeds() (hash uint64) {
	for _, n := range s.Node.Steps() {
		if n.Draws() {
			hash = random.HashAll(hash, s.Seed, uint64(s.ordinals[n.original]))
		}
	}
	return hash
}
