package plan

import (
	"headrace/core"
	"headrace/core/remote"
	"headrace/core/rewrite"
)

// These steps build others, so listing them beside the rest would make operators depend on itself.
func init() {
	operators["on_ray"] = func() core.Op { return &remote.OnRay{MaxRestarts: 3, Build: buildOperator} }
	operators["on_ray_share"] = func() core.Op { return &remote.ActorShare{Build: buildOperator} }
	operators["on_ray_send"] = func() core.Op { return &remote.Send{} }
}

func buildOperator(step core.StepSpec, inputs ...*core.Node) (*core.Node, error) {
	op := operators[step.Op]()
	if err := decodeArguments(step.Arguments, op); err != nil {
		return nil, err
	}
	node, err := core.NewNode(step.Op, op, inputs...)
	if err == nil {
		node.Spec = step
		rewrite.FollowRanks(node)
	}
	return node, err
}
