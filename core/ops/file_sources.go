package ops

import (
	"encoding/json"
	"slices"

	"headrace/core"
)

// SourcesOfFiles returns those of a dataset's steps that list files.
func SourcesOfFiles(n *core.Node) []*core.Node {
	return slices.DeleteFunc(n.Steps(), func(step *core.Node) bool { return step.Listing == nil })
}

// PatternsOf returns the paths that a source of files was given.
func PatternsOf(n *core.Node) (paths []string) {
	if argument := n.OriginalSpec().Arguments[n.Traits.Paths]; json.Unmarshal(argument, &paths) != nil {
		paths = make([]string, 1)
		_ = json.Unmarshal(argument, &paths[0])
	}
	return paths
}
