package annotation

import (
	"fmt"
	"slices"

	"headrace/core/expr"
	"headrace/core/media/image"
)

// A use is one place in a tree that takes an entry of a call's result.
type use struct {
	name    string
	movedBy string // A later image step that moves the entry's pixels, if one does.
}

// CheckUse implements expr.UseChecker. It refuses the two ways in which a tree can part labels from their picture.
func (o *annotated) CheckUse(n *expr.Node, t *expr.Tree) error {
	var picture, label, unmoved *use // unmoved is a label that has a place in the picture.
	for _, u := range o.uses(n, t) {
		switch {
		case u.name == imageName && u.movedBy == "":
			return nil
		case u.name == imageName:
			picture = &u
		case u.movedBy == "" && (u.name == boxesName || u.name == keypointsName || slices.Contains(o.Masks, u.name)):
			label, unmoved = &u, &u
		default:
			label = &u
		}
	}
	switch {
	case picture != nil && unmoved != nil:
		return n.Blame(fmt.Errorf(`%s is applied to the "image" of its result, so its %q would not follow. `+
			`Put that step in the recipe that annotated is given`, picture.movedBy, unmoved.name))
	case picture == nil && label != nil && drawsWithoutSeed(n.Operands[0]):
		return n.Blame(fmt.Errorf(`this step takes its %q without its "image". Any other use of the recipe draws again, so the `+
			`labels would not fit that picture. Take both from one call in one map or with_columns, and filter after that`, label.name))
	}
	return nil
}

// uses lists the uses of n and of its copies. A use of the whole result counts as one of its picture.
func (o *annotated) uses(n *expr.Node, t *expr.Tree) (uses []use) {
	movedBy := map[*expr.Node]string{}
	for _, step := range t.Nodes() {
		if image.MovesPixels(step) {
			movedBy[image.SourceOf(step)] = step.Name()
		}
	}
	identity := n.Identity()
	isCopy := func(operand *expr.Node) bool {
		other, ok := operand.Op.(*annotated)
		return ok && other.Call == o.Call && operand.Identity() == identity
	}
	for _, user := range t.Nodes() {
		if !slices.ContainsFunc(user.Operands, isCopy) {
			continue
		}
		if name, isEntry := user.EntryName(); isEntry {
			uses = append(uses, use{name, movedBy[user]})
		} else {
			uses = append(uses, use{name: imageName})
		}
	}
	return uses
}

func drawsWithoutSeed(n *expr.Node) bool {
	return n.Draws() != nil && n.Draws().Seed == nil || slices.ContainsFunc(n.Operands, drawsWithoutSeed)
}
