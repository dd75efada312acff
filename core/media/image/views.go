package image

import (
	"errors"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/image/geometry"
)

// A viewSet is the recipes of a program that begin with the same source. They run together, a row at a time, so that
// one decoded picture serves them all, and only one is held.
type viewSet struct {
	joint *expr.Joint
	field string
	views []view
}

// A view is a recipe, the type of its result, and whether that is followed by a result that holds its trails.
type view struct {
	*recipe
	typ     *column.Type
	tracing Tracing
}

// A viewKey is the same for recipes that decode the same bytes in the same way.
type viewKey struct {
	source   string
	decoding decodeImage
}

// viewsOf returns the set that a recipe joins, given its first step.
func viewsOf(c *expr.Call, first *expr.Node, source *expr.Value) *viewSet {
	decoding, decodes := first.Op.(*decodeImage)
	if !decodes || first.Operands[0].IsRandom() {
		return newViewSet(source)
	}
	s, _ := expr.Shared(c, viewKey{first.Operands[0].Identity(), *decoding}, func() (*viewSet, error) {
		return newViewSet(source), nil
	})
	return s
}

func newViewSet(source *expr.Value) *viewSet {
	s := &viewSet{field: source.Field}
	s.joint = expr.NewJoint([]*expr.Value{source}, s.run)
	return s
}

// add returns the recipe's result and, if it is traced, its trails.
func (s *viewSet) add(p *recipe, tracing Tracing) (image, trails *expr.Value) {
	t := column.TensorOf(column.Scalar(p.dtype).AsMask(p.mask && p.format == nil), p.shape...)
	s.views = append(s.views, view{p, t, tracing})
	if image = s.joint.Result(t, s.field); tracing != untraced {
		trails = s.joint.Result(column.Scalar(column.Bytes), s.field)
	}
	return image, trails
}

// A viewRun is one view as it works through the rows of a chunk.
type viewRun struct {
	view
	out        *kernel.RowWriter
	generators []expr.Generator
	trail      *geometry.Trail // Of the row in hand; nil unless the view is traced.
	trails     trailColumn
	need       need // Of the row in hand.
}

func (s *viewSet) run(r *expr.Run, operands []column.Column, dst []mem.Buffer) ([]column.Column, error) {
	in, runs := &operands[0], make([]viewRun, len(s.views))
	for i, v := range s.views {
		out, err := kernel.NewRowWriter(r.Account, v.typ, in.Len, dst[0])
		if err != nil {
			return nil, err
		}
		defer out.Release()
		runs[i], dst = viewRun{view: v, out: out, generators: make([]expr.Generator, len(v.actions))}, dst[1:]
		if v.tracing != untraced {
			runs[i].trail, dst = new(geometry.Trail), dst[1:]
		}
	}
	var src input
	for row := range in.Len {
		for i := range runs {
			runs[i].draw(r, row)
		}
		err := src.read(in, row)
		if err == nil {
			err = runViews(r.Account, src, runs)
		}
		if err != nil {
			return nil, s.blame(row, err)
		}
	}
	var results []column.Column
	for i := range runs {
		if results = append(results, runs[i].out.Column()); runs[i].trail != nil {
			results = append(results, runs[i].trails.column(r.Account))
		}
	}
	return results, nil
}

func (s *viewSet) blame(row int, cause error) error {
	err := &column.RowError{Row: row, Field: s.field, Reason: cause.Error()}
	if errors.Is(cause, errChannelsFirst) || errors.Is(cause, errClipChannelsFirst) {
		return &expr.PlanError{Message: err.Error()}
	}
	return err
}

func (v *viewRun) draw(r *expr.Run, row int) {
	for i, draws := range v.draws {
		if draws != nil {
			v.generators[i] = draws.Generator(r, row)
		}
	}
}

// read makes src the image in one row of a column.
func (src *input) read(in *column.Column, row int) error {
	if in.IsNull(row) {
		return errors.New("is null, where an image is expected")
	}
	if in.Type.Kind == column.Bytes {
		src.Data = in.BytesAt(row)
		return nil
	}
	from, to := in.Span(row, row+1)
	pixels := &in.Children[0]
	if pixels.Valid.Present() && slices.Contains(pixels.Valid.Bytes[from:to], 0) {
		return errors.New("has null pixels, which fill_null would replace")
	}
	width := pixels.Type.Kind.Width()
	*src = input{Data: pixels.Data.Bytes[from*width : to*width], Shape: in.ShapeAt(row, src.Shape[:0])}
	return nil
}

// runViews writes all the views of one image. It claims its scratch memory from a.
func runViews(a *mem.Account, src input, runs []viewRun) (err error) {
	work := borrowWorkspace(a)
	defer work.release()
	defer catchRefusal(&err)
	if runs[0].clip { // Only a file has several views.
		return runs[0].writeClip(work, src)
	}
	if err := runs[0].open(work, src); err != nil {
		return err
	}
	if len(runs) == 1 {
		return runs[0].write(&work.frame, runs[0].out.Next)
	}
	return work.shareDecoding(runs, int(a.LargestRecord()/2))
}

// write puts the view of an opened frame in dst, which is as for apply, and adds its trail to the results.
func (v *viewRun) write(f *frame, dst func(shape []int) ([]byte, error)) error {
	if v.trail != nil {
		f.beginTrail(v.trail, v.tracing)
	}
	err := v.apply(f, v.generators, dst)
	if v.trail != nil {
		v.trails.add(*v.trail)
	}
	return err
}
