// Package annotation defines the expression annotated, which moves a picture's boxes, masks and keypoints with it.
//
// The picture's recipe leaves a trail of its moves for each row. The boxes follow it first, and decide which objects
// stay. Every other column then gives its entries for those.
package annotation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/media/image"
)

func init() {
	expr.Register(expr.Definition{Name: "annotated", Operands: expr.AnyNumber, Fuses: true, Op: &annotated{
		Masks: []string{"masks"}, BoxFormat: "xyxy", MinSize: 1, IgnoreIndex: []int{255},
	}})
}

// annotated's first operand is the picture. Names has a name for each of the others, which gives its meaning.
type annotated struct {
	Names             []string            `json:"names"`
	Masks             []string            `json:"masks"` // Those of Names that are masks.
	BoxFormat         string              `json:"box_format"`
	OutputBoxFormat   string              `json:"output_box_format"`
	MinSize           float64             `json:"min_size"`
	IgnoreIndex       expr.OneOrMore[int] `json:"ignore_index"` // One for all of Masks, or for each.
	FlipPairs         [][]int             `json:"flip_pairs"`
	StoredCoordinates bool                `json:"stored_coordinates"`

	// JSON can only repeat an expression whose entries are used apart. Equal copies with one number here are one call.
	Call int `json:"call"`
}

// The names that have a meaning of their own.
const (
	imageName     = "image"
	boxesName     = "boxes"
	keypointsName = "keypoints"
	sizeName      = "size"
)

// Check implements expr.Checker.
func (o *annotated) Check(n *expr.Node) error {
	_, inErr := parseBoxFormat("box_format", o.BoxFormat)
	_, outErr := parseBoxFormat("output_box_format", cmp.Or(o.OutputBoxFormat, o.BoxFormat))
	err := cmp.Or(inErr, outErr, checkPairs(o.FlipPairs))
	switch names := append([]string{imageName}, o.Names...); {
	case len(names) != len(n.Operands):
		err = fmt.Errorf("it takes an image, and one more expression for each of its %d names, but has %d in all", len(o.Names), len(n.Operands))
	case len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names):
		err = fmt.Errorf("a name is used twice in %q", names)
	case len(o.IgnoreIndex) != 1 && len(o.IgnoreIndex) != len(o.Masks):
		err = fmt.Errorf("ignore_index has %d values; give one, or one for each of the masks %q", len(o.IgnoreIndex), o.Masks)
	case o.MinSize < 0:
		err = fmt.Errorf("min_size must not be negative, and is %v", o.MinSize)
	case o.FlipPairs != nil && !slices.Contains(names, keypointsName):
		err = errors.New("flip_pairs is given without keypoints")
	}
	if err != nil {
		return n.Blame(err)
	}
	return nil
}

type callKey string

// Compile implements expr.Op. The first copy of a call draws for all of them.
func (o *annotated) Compile(c *expr.Call) (*expr.Value, error) {
	return expr.Shared(c, callKey(c.Node.Identity()), func() (*expr.Value, error) { return o.compile(c) })
}

func (o *annotated) compile(c *expr.Call) (*expr.Value, error) {
	from := image.FromDecoded
	if o.StoredCoordinates {
		from = image.FromStored
	}
	picture, err := image.CompileTraced(c, c.Node.Operands[0], from)
	if err != nil {
		return nil, err
	}
	var p program
	operands := []*expr.Value{picture.Trails}
	for i, name := range o.Names {
		v, err := c.Compile(c.Node.Operands[i+1])
		if err != nil {
			return nil, err
		}
		f, operand, err := o.follower(name, v, &picture)
		if err != nil {
			return nil, c.Node.Blame(fmt.Errorf("%s cannot be %s; %w", name, v, err))
		}
		p, operands = append(p, entry{f, cmp.Or(v.Field, name)}), append(operands, operand)
	}
	if size := cocoSize(c); size != nil && picture.Decodes && len(p) > 0 && !slices.Contains(o.Names, sizeName) {
		p, operands = append(p, entry{sizeCheck{implied: true}, size.Field}), append(operands, size.Cast(column.Float64))
	}
	joint := expr.NewJoint(operands, p.run)
	names, values := []string{imageName}, []*expr.Value{picture.Image}
	for i, e := range p {
		if t := e.resultType(); t != nil {
			names, values = append(names, o.Names[i]), append(values, joint.Result(t, e.field))
		}
	}
	if len(values) == 1 && len(p) > 0 {
		return nil, c.Node.Blame(errors.New("size is given without any labels to check"))
	}
	return expr.Dict(names, values), nil
}

// follower returns what moves the operand of a name, and that operand in the form that it reads. Its errors say what
// the name takes.
func (o *annotated) follower(name string, v *expr.Value, picture *image.Traced) (follower, *expr.Value, error) {
	switch mask := slices.Index(o.Masks, name); {
	case name == sizeName:
		return newSizeCheck(v)
	case name == boxesName:
		return o.newBoxes(v)
	case name == keypointsName:
		return o.newKeypoints(v)
	case mask >= 0:
		return newMasks(v, picture, o.IgnoreIndex[mask%len(o.IgnoreIndex)])
	}
	return newPerObject(v)
}

// A follower is what annotated does with one operand.
type follower interface {
	// resultType is nil if the operand is only checked.
	resultType() *column.Type
	// follow borrows the operand's column. It blames a bad row with kernel.RowErrorf.
	follow(s *scene, in *column.Column) (column.Column, error)
}

type entry struct {
	follower
	field string
}

// A program has an entry for each operand but the picture.
type program []entry

// run is an expr.JointKernel, whose first operand is the trails.
func (p program) run(r *expr.Run, operands []column.Column, _ []mem.Buffer) ([]column.Column, error) {
	s := &scene{account: r.Account, trails: &operands[0]}
	results := make([]column.Column, len(p))
	for _, i := range p.order() {
		var err error
		s.field = p[i].field
		if results[i], err = p[i].follow(s, &operands[i+1]); err != nil {
			column.ReleaseAll(results)
			if bad := (*column.RowError)(nil); errors.As(err, &bad) {
				bad.Field = s.field
			}
			return nil, err
		}
	}
	return slices.DeleteFunc(results, func(c column.Column) bool { return c.Type == nil }), nil
}

// order puts the check of the size first, since it explains other faults, and then the boxes, which choose the objects.
func (p program) order() []int {
	var stages [3][]int
	for i, e := range p {
		stage := 2
		switch e.follower.(type) {
		case sizeCheck:
			stage = 0
		case *boxes:
			stage = 1
		}
		stages[stage] = append(stages[stage], i)
	}
	return slices.Concat(stages[:]...)
}
