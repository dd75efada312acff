package annotation

import (
	"errors"

	"headrace/arrowio/column"
	"headrace/core/expr/kernel"
	"headrace/core/media/image/cocomask"
	"headrace/core/media/image/raster"
)

// segmentations is the source of masks that are written as COCO writes them. An object is a list of polygons, or a dict
// with "polygons", with the run lengths "counts", or with both, and with the "size" that it is for.
type segmentations struct {
	scene                  *scene
	objects                *column.Column
	polygons, counts, size *numbers       // Each is nil if the objects have none.
	packed                 *column.Column // The counts, if they are text.
	canvas                 cocomask.Canvas
}

func isSegmentation(t *column.Type) bool {
	is := func(name string, rank int, text bool) (present, valid bool) {
		i := t.FieldIndex(name)
		if i < 0 {
			return false, true
		}
		field := t.Fields[i].Type
		return true, text && kernel.IsText(field.Kind) && !field.JSON || kernel.ItemOf(field).Kind.Numeric() && rankOf(field) == rank
	}
	hasPolygons, polygons := is("polygons", 2, false)
	hasCounts, counts := is("counts", 1, true)
	hasSize, size := is("size", 1, false)
	return polygons && counts && size && (hasPolygons || hasCounts && hasSize)
}

func openPolygons(s *scene, objects *column.Column) maskSource {
	return &segmentations{scene: s, objects: objects, polygons: new(readNumbers(s.account, objects))}
}

func openSegmentations(s *scene, objects *column.Column) maskSource {
	source := &segmentations{scene: s, objects: objects}
	for i, field := range objects.Type.Fields {
		into := map[string]**numbers{"polygons": &source.polygons, "counts": &source.counts, "size": &source.size}[field.Name]
		switch c := &objects.Children[i]; {
		case into == nil:
		case c.Type.Elem == nil:
			source.packed = c
		default:
			*into = new(readNumbers(s.account, c))
		}
	}
	return source
}

func (m *segmentations) release() {
	m.canvas.Release()
	for _, n := range []*numbers{m.polygons, m.counts, m.size} {
		if n != nil {
			n.items.Release()
		}
	}
}

func (m *segmentations) mask(row, object int) (raster.Pixels, raster.Rect, error) {
	if m.size != nil && !m.objects.IsNull(object) {
		if err := m.scene.checkStatedSize(row, m.size, m.size.axes[0][object]); err != nil {
			return raster.Pixels{}, raster.Rect{}, err
		}
	}
	trail := m.scene.trail(row)
	w, h := trail.FirstSize()
	if err := m.canvas.Reset(m.scene.account, w, h); err != nil {
		return raster.Pixels{}, raster.Rect{}, err
	}
	if err := m.draw(object); err != nil {
		return raster.Pixels{}, raster.Rect{}, kernel.RowErrorf(row, "has %s", err)
	}
	pixels, region := m.canvas.Drawn()
	return pixels, region, nil
}

// draw's errors complete the phrase `field "masks" has ...`.
func (m *segmentations) draw(object int) error {
	if m.objects.IsNull(object) {
		return errors.New("a null where a mask is expected")
	}
	if m.polygons != nil {
		polygons := m.polygons.axes[0][object]
		for _, polygon := range m.polygons.axes[1][polygons.from:polygons.to] {
			points, finite := m.polygons.values(polygon)
			if !finite {
				return errors.New("a polygon with a null or a number that is not finite")
			}
			if err := m.canvas.Polygon(points); err != nil {
				return err
			}
		}
	}
	if m.packed != nil && !m.packed.IsNull(object) && len(m.packed.BytesAt(object)) > 0 {
		return m.canvas.PackedRuns(m.packed.BytesAt(object))
	}
	if m.counts != nil && m.counts.axes[0][object].len() > 0 {
		runs, finite := m.counts.values(m.counts.axes[0][object])
		if !finite {
			return errors.New("run lengths with a null or a number that is not finite")
		}
		return m.canvas.Runs(runs)
	}
	return nil
}
