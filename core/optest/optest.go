// Package optest checks that an operator keeps the engine's contract. A test gives a table of small
// plans and their elements, and Run demands of each:
//
//  1. The elements are the same under any chunk size and threads, with and without optimizations, and
//     whether the input is read by index or as a stream.
//  2. So is the position after each element, for one kind of input.
//  3. A restore after any element gives exactly the rest, and then the same positions.
//  4. The length that the plan gives is true unless elements fail, and so are its type and the last step's Flow.
//  5. Closing a run, even part-way, gives back all of its memory.
package optest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core"
	"headrace/core/plan"
	"headrace/core/traits"
)

// A Case is a finite dataset, and the elements that it must give.
type Case struct {
	Name string

	// Steps are entries of a plan's list of steps, with commas between them. They follow range(Input),
	// whose id is "input", unless Input is 0 and the first is a source. The pipeline's seed is 1.
	Input int
	Steps string

	// Functions serve the steps that have "function": {"slot": N}.
	Functions []Function

	// Want has the elements, with spaces between them: 1 "text" [1 2] (1 2) {a:1 b:null}. A batch is
	// written as one value, as the consumer sees it, and a failed element is an exclamation mark.
	Want string
}

// A config is one way to run a dataset. None may change the output.
type config struct {
	threads, chunkRows int
	optimize           bool
}

var configs = []config{{1, 0, false}, {1, 1, true}, {2, 0, true}, {3, 2, true}, {4, 3, false}}

// Run checks each case in a subtest.
func Run(t *testing.T, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			if c.Input == 0 {
				c.check(t, c.Steps)
				return
			}
			// ignore_errors keeps no index and hides the length, and it changes no element, key or draw.
			t.Run("by index", func(t *testing.T) {
				c.check(t, fmt.Sprintf(`{"op": "range", "stop": %d, "id": "input"}, %s`, c.Input, c.Steps))
			})
			t.Run("as a stream", func(t *testing.T) {
				c.check(t, fmt.Sprintf(`{"op": "range", "stop": %d}, {"op": "ignore_errors", "id": "input"}, %s`, c.Input, c.Steps))
			})
		})
	}
}

func (c Case) check(t *testing.T, steps string) {
	first := c.run(t, parse(t, steps), configs[0], "", whole)
	require.Equal(t, c.Want, strings.Join(first.elements, " "))
	c.checkProperties(t, parse(t, steps), first)

	for _, config := range configs[1:] {
		again := c.run(t, parse(t, steps), config, "", whole)
		require.Equal(t, first.elements, again.elements, "the elements under %+v", config)
		require.Equal(t, first.states, again.states, "the states under %+v", config)
	}
	for done, state := range first.states {
		config := configs[done%len(configs)]
		rest := c.run(t, parse(t, steps), config, state, whole)
		require.Equal(t, first.elements[done:], rest.elements, "the elements after a restore at %d, under %+v", done, config)
		require.Equal(t, first.states[done:], rest.states, "the states after a restore at %d, under %+v", done, config)
	}
	c.run(t, parse(t, steps), configs[2], "", len(first.elements)/2)
}

// parse builds a dataset afresh, so that no run finds what an earlier one has left in it.
func parse(t *testing.T, steps string) *core.Node {
	node, err := plan.Parse(planOf(steps), nil)
	require.NoError(t, err)
	t.Cleanup(node.Release)
	return node
}

func planOf(steps string) json.RawMessage {
	return fmt.Appendf(nil, `{"version": %d, "steps": [%s]}`, plan.Version, steps)
}

// checkProperties compares what the last step says of itself with what it gave.
func (c Case) checkProperties(t *testing.T, step *core.Node, gave output) {
	if step.Length != core.UnknownLength && !slices.Contains(gave.elements, failed) {
		require.EqualValues(t, step.RankLength(), len(gave.elements), "the length that the plan gives")
	}
	if planned := step.Example(); planned != nil && step.Depth <= 1 && !step.CallsHost {
		for _, rowType := range gave.rowTypes {
			require.Equal(t, planned.String(), rowType.String(), "the type that the plan gives")
		}
	}
	if len(step.Inputs) != 1 || step.Inputs[0].Length == core.Infinite {
		return
	}
	input, own := c.run(t, step.Inputs[0], configs[0], "", whole).elements, gave.elements
	flow := step.Traits.Flow
	holds, checked := map[traits.Flow]bool{
		traits.PassThrough: slices.Equal(own, input),
		traits.OneToOne:    len(own) == len(input),
		traits.Subset:      isSubsequence(own, input),
		traits.Prefix:      len(own) <= len(input) && isSubsequence(own, input[:len(own)]),
		traits.Reorder:     slices.Equal(slices.Sorted(slices.Values(own)), slices.Sorted(slices.Values(input))),
	}[flow]
	require.True(t, holds || !checked, "the step's Flow is %q, but it turned %v into %v", flow, input, own)
}

// isSubsequence lets a failed element stand for any, since a step's own function may have failed it.
func isSubsequence(part, all []string) bool {
	for _, element := range all {
		if len(part) > 0 && (part[0] == element || part[0] == failed) {
			part = part[1:]
		}
	}
	return len(part) == 0
}
