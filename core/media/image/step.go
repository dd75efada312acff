// Package image defines the expressions on pictures, which are called steps here. Neighbouring steps compile to one
// recipe, which decodes and computes only the pixels that reach its result.
//
// A recipe gives the same bytes as its steps run one at a time, on any processor, with one exception: a JPEG
// that is shrunk to a quarter or less straight after decoding, or after crops alone, is first scaled in the DCT.
package image

import (
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
)

// A step is an image expression with its arguments. It embeds inRecipe, and is added by register.
type step interface {
	expr.Op
	// add checks the arguments against what c knows of the image, updates that, and returns the work for each
	// image. That is nil for a step that only sets how the recipe reads or writes.
	add(c *compiler) (action, error)
}

func register(d expr.Definition) {
	d.Operands, d.Fuses = 1, true
	expr.Register(d)
}

func isStep(n *expr.Node) bool {
	_, ok := n.Op.(step)
	return ok
}

func isDecode(n *expr.Node) bool {
	_, ok := n.Op.(*decodeImage)
	return ok
}

// inRecipe gives a step its Check and Compile.
type inRecipe struct{}

// Check compiles the step alone, for an image of which nothing is known.
func (inRecipe) Check(n *expr.Node) error {
	alone, anyShape := []*expr.Node{n}, []int{column.Unknown, column.Unknown, column.Unknown}
	_, err := compileRecipe(alone, anyShape, false)
	if err != nil {
		if _, wideErr := compileRecipeFor(column.Uint16, alone, anyShape, true); wideErr == nil {
			return nil // Its fill may be over 255.
		}
	}
	return err
}

// Compile makes one recipe of the call and the steps before it.
func (inRecipe) Compile(c *expr.Call) (*expr.Value, error) {
	p, views, err := compileChain(c, c.Node)
	if err != nil {
		return nil, err
	}
	image, _ := views.add(p, untraced)
	return image, nil
}

// compileChain returns the recipe of the steps that end at last, and the views of its source. If last is no step,
// the recipe only copies its value.
func compileChain(c *expr.Call, last *expr.Node) (*recipe, *viewSet, error) {
	var steps []*expr.Node
	first, n := c.Node, last
	for isStep(n) && (steps == nil || !isDecode(first)) {
		steps, first, n = append(steps, n), n, n.Operands[0]
	}
	slices.Reverse(steps)
	source, err := c.Compile(n)
	if err == nil && isDecode(first) {
		source, err = source.Files()
	}
	if err != nil {
		return nil, nil, err
	}
	if err := checkSource(first, source); err != nil {
		return nil, nil, err
	}
	p, err := compileRecipeFor(source.Kind(), steps, source.Type.Shape, source.Type.IsMask())
	if err != nil {
		return nil, nil, err
	}
	if err := kernel.CheckSize(p.shape); err != nil {
		return nil, nil, last.Blame(err)
	}
	if p.reliesOnMask {
		c.RelyOnMasks()
	}
	return p, viewsOf(c, first, source), nil
}

func checkSource(first *expr.Node, v *expr.Value) error {
	t, decodes := v.Type, isDecode(first)
	cure := "it takes a uint8 or uint16 tensor of height, width and perhaps channels, or a clip of such frames"
	switch {
	case !decodes && t.Kind == column.Tensor && (t.Elem.Kind == column.Uint8 || t.Elem.Kind == column.Uint16), decodes && t.Kind == column.Bytes:
		return nil
	case t.Kind == column.Bytes || expr.HoldsFile(t):
		cure = "call decode_image() first"
	case decodes:
		cure = "it takes the bytes of an image file"
	case t.Kind == column.Tensor && isErasing(first):
		cure += ", or comes straight after normalize in one expression"
	case t.Kind == column.Tensor && t.Elem.Kind.Numeric():
		cure += `, which cast("uint8") makes of values from 0 to 255`
	}
	return fmt.Errorf("%s cannot be applied to %s; %s", first.Name(), v, cure)
}
