package image

import (
	"fmt"
	"slices"
	"unsafe"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/media/image/geometry"
)

// Tracing says where the trail of a recipe begins.
type Tracing int

// The beginnings. They differ only for a file that decode_image turns upright.
const (
	untraced Tracing = iota
	FromDecoded
	FromStored
)

// A Traced is a compiled recipe that also tells how it moved each picture.
type Traced struct {
	Image   *expr.Value
	Trails  *expr.Value // For TrailAt.
	H, W    int         // Of every result, or column.Unknown.
	Decodes bool        // The recipe begins with a file.

	upright bool // The trails begin at a picture that was turned as its EXIF orientation says.
}

// CompileTraced compiles a node that is an image, with or without steps. Its errors name the step at fault.
func CompileTraced(c *expr.Call, n *expr.Node, from Tracing) (Traced, error) {
	if source := SourceOf(n); hasSteps(source) {
		return Traced{}, c.Node.Blame(fmt.Errorf(`labels cannot follow a picture through %s. Give it a chain of image `+
			`steps, and apply what moves no pixels to the "image" of its result`, source.Name()))
	}
	p, views, err := compileChain(c, n)
	if err != nil {
		return Traced{}, err
	}
	shape := p.shape
	if p.clip {
		shape = shape[1:]
	}
	t := Traced{H: shape[0], W: shape[1], Decodes: p.decoding != nil}
	t.upright = from == FromDecoded && t.Decodes && p.decoding.Upright
	if p.format != nil && p.format.planar {
		t.H, t.W = shape[1], shape[2]
	}
	t.Image, t.Trails = views.add(p, from)
	return t, nil
}

// SourceOf returns the node to which a chain of steps is applied.
func SourceOf(n *expr.Node) *expr.Node {
	for isStep(n) {
		n = n.Operands[0]
	}
	return n
}

// MovesPixels reports whether a node is a step that labels would have to follow.
func MovesPixels(n *expr.Node) bool {
	switch n.Op.(type) {
	case takesWide, *randAugment, *trivialAugment, *autoAugment:
		return true
	}
	return false
}

func hasSteps(n *expr.Node) bool { return isStep(n) || slices.ContainsFunc(n.Operands, hasSteps) }

// DecodeMask decodes files that hold the pictures' masks. Each is turned by its own EXIF orientation if they are.
func (t *Traced) DecodeMask(files *expr.Value) (*expr.Value, error) {
	decoding := defaultDecoding
	decoding.Mode, decoding.ExifOrientation = modeIndex, t.upright
	p, err := compileRecipe([]*expr.Node{{Op: &decoding}}, nil, false)
	if err != nil {
		return nil, err
	}
	mask, _ := newViewSet(files).add(p, untraced)
	return mask, nil
}

// beginTrail has the moves of a frame that has just been opened recorded in t.
func (f *frame) beginTrail(t *geometry.Trail, from Tracing) {
	f.trail, *t = t, (*t)[:0]
	w, h := f.size()
	var transposed, mirrored, flipped bool
	if from == FromStored && f.encoded {
		transposed, mirrored, flipped = f.file.Orientation()
	}
	if transposed {
		t.Begin(h, w)
		t.Warp(geometry.Matrix{0, 1, 0, 1, 0, 0}, w, h)
	} else {
		t.Begin(w, h)
	}
	if mirrored {
		t.Mirror()
	}
	if flipped {
		t.FlipVertically()
	}
}

const moveBytes = int(unsafe.Sizeof(geometry.Move{}))

// A trailColumn builds a column whose rows are the bytes of trails.
type trailColumn struct {
	moves []geometry.Move
	ends  []int64
}

func (c *trailColumn) add(t geometry.Trail) {
	c.moves = append(c.moves, t...)
	c.ends = append(c.ends, int64(len(c.moves)*moveBytes))
}

func (c *trailColumn) column(a *mem.Account) column.Column {
	return column.Column{Type: column.Scalar(column.Bytes), Len: len(c.ends),
		Offsets: mem.Copy(a, append([]int64{0}, c.ends...)), Data: mem.Copy(a, c.moves)}
}

// TrailAt returns one row of a Traced's Trails, without a copy.
func TrailAt(trails *column.Column, row int) geometry.Trail {
	from, to := trails.Span(row, row+1)
	return mem.View[geometry.Move](trails.Data)[from/moveBytes : to/moveBytes]
}
