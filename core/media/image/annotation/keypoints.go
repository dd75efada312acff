package annotation

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/image/geometry"
)

// keypoints follows points. Each comes out as x, y and visibility, which are all 0 for one that cannot be seen.
type keypoints struct {
	pairs     [][]int
	flat      bool // The operand has two axes, so an entry is a run of numbers.
	perObject bool // Its entries are objects, and not the points of one figure.
	count     int  // Of the points of an object, or column.Unknown.
}

const pointSize = 3

var float32Type = column.Scalar(column.Float32)

func checkPairs(pairs [][]int) error {
	all := slices.Sorted(slices.Values(slices.Concat(pairs...)))
	if slices.ContainsFunc(pairs, func(pair []int) bool { return len(pair) != 2 || min(pair[0], pair[1]) < 0 }) ||
		len(slices.Compact(all)) != 2*len(pairs) {
		return fmt.Errorf("flip_pairs must be pairs of keypoints' numbers, with none in two pairs, not %v", pairs)
	}
	return nil
}

func (o *annotated) newKeypoints(v *expr.Value) (follower, *expr.Value, error) {
	f := &keypoints{pairs: o.FlipPairs, flat: isNumbers(v, 2), count: column.Unknown}
	if !f.flat && !isNumbers(v, 3) {
		return nil, nil, errors.New("it takes points of x, y and perhaps visibility, either in one list or in a list for each object")
	}
	if f.perObject = !f.flat || slices.Contains(o.Names, boxesName); !f.flat {
		member, _ := column.UnstackedType(v.Type)
		f.count = kernel.ShapeOf(member)[0]
	}
	return f, v.Cast(column.Float64), nil
}

func (f *keypoints) resultType() *column.Type {
	switch {
	case !f.perObject:
		return column.ListOf(column.TensorOf(float32Type, pointSize))
	case f.count != column.Unknown:
		return column.ListOf(column.TensorOf(float32Type, f.count, pointSize))
	}
	return column.TensorOf(float32Type, column.Unknown, column.Unknown, pointSize)
}

// figures returns the points of each of a row's objects, or of its one figure.
func (f *keypoints) figures(all *numbers, row int) [][]span {
	entries := all.axes[1][all.axes[0][row].from:all.axes[0][row].to]
	if !f.perObject {
		return [][]span{entries}
	}
	figures := make([][]span, len(entries))
	for i, entry := range entries {
		switch {
		case !f.flat:
			figures[i] = all.axes[2][entry.from:entry.to]
		case entry.len()%pointSize != 0:
			figures[i] = []span{entry}
		default: // COCO's triples.
			for at := entry.from; at < entry.to; at += pointSize {
				figures[i] = append(figures[i], span{at, at + pointSize})
			}
		}
	}
	return figures
}

func (f *keypoints) follow(s *scene, in *column.Column) (column.Column, error) {
	all := readNumbers(s.account, in)
	defer all.items.Release()
	if f.perObject {
		if err := s.count(all.axes[0]); err != nil {
			return column.Column{}, err
		}
	}
	var out []float32
	var dims []int32
	for row := range s.rows() {
		figures, count, kept := f.figures(&all, row), max(f.count, 0), []int{0}
		for _, points := range figures {
			count = max(count, len(points))
		}
		if f.perObject {
			kept = s.kept[row]
		}
		if err := s.account.Claim(4 * pointSize * count * len(kept)); err != nil {
			return column.Column{}, err
		}
		for _, i := range kept {
			out = append(out, make([]float32, count*pointSize)...)
			if err := f.move(out[len(out)-count*pointSize:], &all, figures[i], s.trail(row)); err != nil {
				return column.Column{}, kernel.RowErrorf(row, "%s", err)
			}
		}
		dims = append(dims, int32(len(kept)), int32(count), pointSize)
	}
	t := f.resultType()
	switch {
	case !f.perObject:
		points := &scene{account: s.account, trails: s.trails}
		_ = points.count(all.axes[0]) // The first count cannot disagree.
		return points.keptLists(tensors(s.account, t.Elem, len(out)/pointSize, out)), nil
	case t.Kind == column.List:
		return s.keptLists(tensors(s.account, t.Elem, s.keptCount(), out)), nil
	}
	return column.Shaped(s.account, t, column.FromValues(s.account, column.Float32, out), dims), nil
}

// move writes one figure to out, which is zeros.
func (f *keypoints) move(out []float32, all *numbers, points []span, trail geometry.Trail) error {
	for i, point := range points {
		values, finite := all.values(point)
		if n := len(values); n == 1 || n > pointSize {
			return fmt.Errorf("has the point %s, which is not x, y and perhaps visibility; reshape it", all.show(point))
		}
		visibility := 1.0
		if len(values) == pointSize {
			visibility = values[2]
		}
		if len(values) == 0 || !finite || visibility <= 0 {
			continue
		}
		if x, y, inside := trail.MovePoint(values[0], values[1]); inside {
			copy(out[i*pointSize:], []float32{float32(x), float32(y), float32(visibility)})
		}
	}
	for _, pair := range f.pairs {
		if len(points) > 0 && max(pair[0], pair[1]) >= len(points) {
			return fmt.Errorf("has %d points, too few for the pair %v in flip_pairs, which counts from 0", len(points), pair)
		} else if len(points) > 0 && trail.Mirrored() {
			left, right := (*[pointSize]float32)(out[pair[0]*pointSize:]), (*[pointSize]float32)(out[pair[1]*pointSize:])
			*left, *right = *right, *left
		}
	}
	return nil
}
