package plan

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/core"
)

const ten = `{"op": "range", "stop": 10}`

func noHandles(uint64) (*core.Node, error) { return nil, errors.New("no such dataset") }

func planOf(steps string) []byte { return fmt.Appendf(nil, `{"version": 1, "steps": [%s]}`, steps) }

func parsed(t *testing.T, text []byte, resolve Resolver) *core.Node {
	t.Helper()
	n, err := Parse(text, resolve)
	require.NoError(t, err)
	t.Cleanup(n.Release)
	return n
}

func assertRefused(t *testing.T, text []byte, words string) {
	t.Helper()
	_, err := Parse(text, noHandles)
	require.ErrorContains(t, err, words, "%s", text)
	assert.Equal(t, core.PlanError, core.AsError(err, core.InternalError).Kind)
}

func TestStepsApplyInOrder(t *testing.T) {
	n := parsed(t, planOf(ten+`, {"op": "skip", "n": 1}, {"op": "batch", "n": 4}`), noHandles)
	assert.EqualValues(t, 3, n.Length)
	assert.Len(t, n.Steps(), 3)
}

func TestAMistakeNamesTheStepAndTheArgument(t *testing.T) {
	for steps, words := range map[string]string{
		`{"op": "range"}`:                          "range: stop is missing",
		`{"op": "range", "stop": null}`:            "range: stop is missing",
		`{"op": "range", "stop": 2.5}`:             "range: stop is 2.5; it must be a whole number",
		`{"op": "range", "stop": [1]}`:             "range: stop is a list",
		`{"op": "range", "stop": 1, "end": 2}`:     `range: there is no argument "end"; it takes start, step, stop`,
		`{"op": "range", "stop": 1, "Start": 2}`:   `there is no argument "Start"`,
		`{"op": "dataset"}`:                        "dataset: handle is missing",
		`{"op": "take", "n": 1}`:                   `"take" is not a source`,
		ten + `, ` + ten:                           "step 1, range, leads nowhere",
		ten + `, {"op": "take"}`:                   "take: n is missing",
		ten + `, {"op": "skip"}`:                   "skip: n is missing",
		ten + `, {"op": "shard", "num_shards": 2}`: "shard: index is missing",
		ten + `, {"op": "shard", "index": 0}`:      "shard: num_shards is missing",
	} {
		assertRefused(t, planOf(steps), words)
	}
}

const twoNamed = `{"op": "range", "id": "a", "stop": 10}, {"op": "range", "id": "b", "stop": 4}, `

func TestStepsReferToEarlierOnesAndShareThem(t *testing.T) {
	n := parsed(t, planOf(twoNamed+`{"op": "skip", "inputs": ["a"], "n": 3}, {"op": "shuffle", "id": "c"},
		{"op": "concatenate", "inputs": ["c", "b", "c"]}`), noHandles)
	assert.EqualValues(t, 7+4+7, n.Length)
	assert.Same(t, n.Inputs[0], n.Inputs[2])
	assert.Len(t, n.Steps(), 5)
	assert.Equal(t, []int{3, 4, 3}, n.Wiring())
}

func TestAJoinHasThePropertiesOfAllItsInputs(t *testing.T) {
	n := parsed(t, planOf(ten+`, {"op": "with_options", "id": "a", "threads": 1, "optimize": false},
		`+ten+`, {"op": "shuffle"}, {"op": "shard", "num_shards": 2, "index": 0},
		{"op": "with_options", "id": "b", "threads": 3}, {"op": "zip", "inputs": ["a", "b"]}`), noHandles)
	assert.Equal(t, 3, *n.Options.Threads)
	assert.False(t, *n.Options.Optimize)
	assert.True(t, n.ShardedOrder && n.Indexed)
	assert.NotEmpty(t, n.NeedsSeed)
	assert.False(t, n.Draws())
}

func TestWrongWiringIsRefused(t *testing.T) {
	for steps, words := range map[string]string{
		`{"op": "zip"}`:                                                              "zip: it has no datasets",
		`{"op": "zip", "inputs": ["a", "c"]}`:                                        `no earlier step has the id "c"`,
		`{"op": "zip", "id": "c", "inputs": ["a", "b", "c"]}`:                        `no earlier step has the id "c"`,
		`{"op": "zip", "id": "a", "inputs": ["a", "b"]}`:                             `two steps have the id "a"`,
		`{"op": "zip", "inputs": ["a", "b"], "names": ["x", "x"]}`:                   "a different name",
		`{"op": "zip", "inputs": "a"}`:                                               "step 3: inputs is a string; it must be a list",
		`{"op": "take", "inputs": ["a", "b"], "n": 1}`:                               "take: it has 2 inputs, and takes one",
		`{"op": "take", "inputs": ["a"], "n": 1}`:                                    "step 2, range, leads nowhere",
		`{"op": "range", "inputs": ["a"], "stop": 1}`:                                `"range" is not an operator`,
		`{"op": "sample_from_datasets", "inputs": ["a", "b"], "weights": [1, null]}`: "weights holds a null",
	} {
		assertRefused(t, planOf(twoNamed+steps), words)
	}
}

func TestTextThatIsNoPlanIsRefused(t *testing.T) {
	for text, words := range map[string]string{
		``:                          "not valid",
		`[]`:                        "it is a list; it must be an object",
		`{"steps": [` + ten + `]}`:  `it needs "version": 1`,
		`{"version": 1}`:            "begin with a source",
		`{"version": 2, "new": 1}`:  "Upgrade Headrace",
		string(planOf(ten)) + ` {}`: "more text follows",
	} {
		assertRefused(t, []byte(text), words)
	}
}

func TestTheDefaultSeedNeverChangesADatasetThatIsReferredTo(t *testing.T) {
	source := parsed(t, []byte(`{"version": 1, "default_seed": 7, "steps": [`+ten+`]}`), noHandles)
	resolve := func(uint64) (*core.Node, error) { return source.Retain(), nil }
	built := parsed(t, []byte(`{"version": 1, "default_seed": 8,
		"steps": [{"op": "dataset", "handle": 1}, {"op": "shuffle"}]}`), resolve)
	assert.EqualValues(t, []int64{7, 8}, []int64{source.DefaultSeed, built.DefaultSeed})
}
