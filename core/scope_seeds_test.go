package core

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"headrace/core/random"
)

// If this fails, saved states would resume with other data. Undo the change.
func TestStepSeedsArePinned(t *testing.T) {
	step, explicit := new(Node), int64(-1)
	s := Scope{Node: &Node{original: step}, ordinals: ordinals{step: 2}, Seed: 5, Epoch: 3, Pass: 9}
	assert.Equal(t, random.HashAll(5, 3), s.StepSeed(nil, 1))
	assert.Equal(t, random.HashAll(math.MaxUint64), s.StepSeed(&explicit, 1))
	assert.Equal(t, random.HashAll(random.HashAll(5, 2), 3, 9), s.PassSeed(nil, 0))
}
