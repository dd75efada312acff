package annotation

import (
	"fmt"
	"slices"

	"headrace/core/expr"
)

// CheckUse implements expr.UseChecker. It refuses labels that are moved at random without their picture, since any
// picture that is computed elsewhere makes other draws.
func (o *annotated) CheckUse(n *expr.Node, t *expr.Tree) error {
	if !drawsWithoutSeed(n.Operands[0]) {
		return nil
	}
	identity, label := n.Identity(), ""
	isCopy := func(operand *expr.Node) bool {
		other, ok := operand.Op.(*annotated)
		return ok && other.Call == o.Call && operand.Identity() == identity
	}
	for _, user := range t.Nodes() {
		if !slices.ContainsFunc(user.Operands, isCopy) {
			continue
		}
		name, isEntry := user.EntryName()
		if !isEntry || name == imageName {
			return nil
		}
		label = name
	}
	if label == "" { // The call is the whole tree.
		return nil
	}
	return n.Blame(fmt.Errorf(`this step takes its %q without its "image". Any other use of the recipe draws again, so the `+
		`labels would not fit that picture. Take both from one call in one map or with_columns, and filter after that`, label))
}

func drawsWithoutSeed(n *expr.Node) bool {
	return n.Draws() != nil && n.Draws().Seed == nil || slices.ContainsFunc(n.Operands, drawsWithoutSeed)
}
