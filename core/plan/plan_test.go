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
		`{"op": "range", "stop": 1, "end": 2}`:     `range: unknown field "end"`,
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
