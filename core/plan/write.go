package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"headrace/core"
	"headrace/core/traits"
)

// Write returns a plan that Parse turns into a dataset like root.
func Write(root *core.Node) ([]byte, error) {
	var steps []map[string]any
	// A rewrite may have made two nodes of one step. They share its map of arguments.
	places := map[uintptr]int{}
	identity := func(n *core.Node) uintptr { return reflect.ValueOf(n.OriginalSpec().Arguments).Pointer() }
	for _, n := range root.Steps() {
		spec := n.OriginalSpec()
		if spec.Op == "" || n.Traits.Function != traits.NoFunction {
			return nil, core.Errorf(core.PlanError, "%s needs this program's memory or one of its functions, "+
				"and a plan cannot hold those. Use readers and expressions.", n.Name)
		} else if _, known := places[identity(n)]; known {
			continue
		}
		step := map[string]any{"op": spec.Op}
		for name, value := range spec.Arguments {
			step[name] = value
		}
		if n.Traits.Flow.Joins() || slices.ContainsFunc(n.Inputs, func(input *core.Node) bool { return places[identity(input)] != len(steps)-1 }) {
			var ids []string
			for _, input := range n.Inputs {
				place := places[identity(input)]
				ids = append(ids, fmt.Sprint("d", place+1))
				steps[place]["id"] = ids[len(ids)-1]
			}
			step["inputs"] = ids
		}
		places[identity(n)], steps = len(steps), append(steps, step)
	}
	return json.Marshal(map[string]any{"version": Version, "default_seed": root.DefaultSeed, "steps": steps})
}
