package annotation

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/image"
	"headrace/core/media/image/geometry"
	"headrace/core/media/image/raster"
)

// mostMapChannels tells a map of H x W x C from the masks of objects, which are N x H x W.
const mostMapChannels = 4

var pixelType = column.Scalar(column.Uint8).AsMask(true)

// newMasks chooses a follower by the operand's type.
func newMasks(v *expr.Value, picture *image.Traced, ignore int) (_ follower, _ *expr.Value, err error) {
	if v.Type.Kind == column.Bytes {
		if v, err = picture.DecodeMask(v); err != nil {
			return nil, nil, err
		}
	}
	t, objects := v.Type, &objectMasks{h: picture.H, w: picture.W, item: pixelType}
	switch {
	case t.Kind == column.Tensor && t.Elem.Kind.Numeric() && (len(t.Shape) == 2 || len(t.Shape) == 3 && 0 < t.Shape[2] && t.Shape[2] <= mostMapChannels):
		fill, err := itemBytes(t.Elem.Kind, ignore)
		shape := append([]int{picture.H, picture.W}, t.Shape[2:]...)
		return &semanticMap{column.TensorOf(t.Elem.AsMask(true), shape...), fill}, v, err
	case isNumbers(v, 3) && (t.Kind == column.Tensor || t.Elem.Kind == column.Tensor && len(t.Elem.Shape) == 2):
		objects.item, objects.open = v.Item().AsMask(true), openBitmaps
	case isNumbers(v, 3) && v.Kind() != column.Bool:
		objects.open, v = openPolygons, v.Cast(column.Float64)
	case t.Kind == column.List && isSegmentation(t.Elem):
		objects.open = openSegmentations
	default:
		return nil, nil, errors.New(`it takes a file or a tensor of H x W classes, a tensor of N x H x W with a mask ` +
			`for each object, or for each object a list of polygons or a dict of "counts" and "size", as COCO has them`)
	}
	return objects, v, nil
}

// itemBytes returns a number as an item of a tensor.
func itemBytes(k column.Kind, n int) ([]byte, error) {
	bits, size := uint64(n), 8*k.Width()
	switch {
	case k == column.Float32:
		bits = uint64(math.Float32bits(float32(n)))
	case k == column.Float64:
		bits = math.Float64bits(float64(n))
	case k == column.Bool && (n == 0 || n == 1), n == 0:
	case k.Unsigned() && n > 0 && bits>>(size-1) <= 1, k.Signed() && (n>>(size-1) == 0 || n>>(size-1) == -1):
	default:
		return nil, fmt.Errorf("ignore_index is %d; give one that %s can hold, or cast the mask", n, k)
	}
	return binary.LittleEndian.AppendUint64(nil, bits)[:k.Width()], nil
}

// allocate claims and returns the items of tensors whose dimensions are listed, rank of them for each.
func allocate(a *mem.Account, item *column.Type, dims []int32, rank int) (column.Column, error) {
	total := 0
	for row := range len(dims) / rank {
		size := column.Product(dims[row*rank:][:rank])
		if total += size; size > math.MaxInt32 {
			return column.Column{}, kernel.RowErrorf(row, "would have the shape %s, and a tensor holds fewer than 2^31 values; "+
				"resize the picture", column.FormatShape(dims[row*rank:][:rank]))
		}
	}
	if err := kernel.ClaimItems(a, item, total, mem.Buffer{}); err != nil {
		return column.Column{}, err
	}
	return column.Make(a, item, total), nil
}

// withSampler calls f with the sampler of a row.
func (s *scene) withSampler(row int, f func(*geometry.Sampler) error) error {
	trail := s.trail(row)
	size := geometry.SamplerBytes(trail)
	if err := s.account.Claim(size); err != nil {
		return err
	}
	defer func() { _ = s.account.Claim(-size) }()
	return f(geometry.NewSampler(trail))
}

// bitmapAt returns one of a column's tensors, which must have the size of the picture in a row. The Channels of the
// result are the bytes of a pixel.
func (s *scene) bitmapAt(row int, c *column.Column, at int) (raster.Pixels, error) {
	from, to := c.Span(at, at+1)
	items, shape := &c.Children[0], c.ShapeAt(at, nil)
	if c.IsNull(at) || items.Valid.Present() && slices.Contains(items.Valid.Bytes[from:to], 0) {
		return raster.Pixels{}, kernel.RowErrorf(row, "has a null where a mask is expected")
	}
	width := items.Type.Kind.Width()
	pixel := width * column.Product(shape[2:])
	return raster.Pixels{Data: items.Data.Bytes[from*width : to*width], W: shape[1], H: shape[0], Channels: pixel, Stride: shape[1] * pixel},
		s.checkSize(row, shape[1], shape[0])
}

// semanticMap follows one map of the whole picture.
type semanticMap struct {
	typ  *column.Type
	fill []byte // For the pixels that padding or a warp uncovers.
}

func (f *semanticMap) resultType() *column.Type { return f.typ }

func (f *semanticMap) follow(s *scene, in *column.Column) (column.Column, error) {
	var dims []int32
	for row := range s.rows() {
		trail := s.trail(row)
		w, h := trail.Size()
		if dims = append(dims, int32(h), int32(w)); len(f.typ.Shape) == 3 {
			dims = append(dims, int32(f.typ.Shape[2]))
		}
	}
	items, err := allocate(s.account, f.typ.Elem, dims, len(f.typ.Shape))
	if err != nil {
		return items, err
	}
	rest := items.Data.Bytes
	kernel.RepeatPrefix(rest, copy(rest, f.fill))
	for row := 0; row < s.rows() && err == nil; row++ {
		err = s.withSampler(row, func(sampler *geometry.Sampler) error {
			src, err := s.bitmapAt(row, in, row)
			if err == nil {
				sampler.Sample(rest, src, raster.Rect{W: src.W, H: src.H})
				rest = rest[sampler.Pixels()*src.Channels:]
			}
			return err
		})
	}
	if err != nil {
		items.Release()
		return column.Column{}, err
	}
	return column.Shaped(s.account, f.typ, items, dims), nil
}

// objectMasks follows a mask for each object. What padding or a warp uncovers is 0.
type objectMasks struct {
	h, w int // Or column.Unknown.
	item *column.Type
	open func(s *scene, objects *column.Column) maskSource
}

// A maskSource gives the masks in a column that has a row for each object.
type maskSource interface {
	// mask returns the part of an object's mask beyond which all is 0, and where that lies. It is valid until the next call.
	mask(row, object int) (raster.Pixels, raster.Rect, error)
	release()
}

func (f *objectMasks) resultType() *column.Type {
	if f.h == column.Unknown || f.w == column.Unknown {
		// An empty list could not tell the picture's size.
		return column.TensorOf(f.item, column.Unknown, f.h, f.w)
	}
	return column.ListOf(column.TensorOf(f.item, f.h, f.w))
}

func (f *objectMasks) follow(s *scene, in *column.Column) (column.Column, error) {
	objects, rows := split(s.account, in)
	defer objects.Release()
	if err := s.count(rows); err != nil {
		return column.Column{}, err
	}
	var dims []int32
	for row, kept := range s.kept {
		trail := s.trail(row)
		w, h := trail.Size()
		dims = append(dims, int32(len(kept)), int32(h), int32(w))
	}
	items, err := allocate(s.account, f.item, dims, 3)
	if err != nil {
		return items, err
	}
	source, rest := f.open(s, &objects), items.Data.Bytes
	defer source.release()
	for row := 0; row < s.rows() && err == nil; row++ {
		err = s.withSampler(row, func(sampler *geometry.Sampler) error {
			size := sampler.Pixels() * f.item.Kind.Width()
			for _, i := range s.kept[row] {
				src, known, err := source.mask(row, rows[row].from+i)
				if err != nil {
					return err
				}
				clear(rest[:size])
				sampler.Sample(rest, src, known)
				rest = rest[size:]
			}
			return nil
		})
	}
	t := f.resultType()
	switch {
	case err != nil:
		items.Release()
		return column.Column{}, err
	case t.Kind == column.List:
		return s.keptLists(column.Column{Type: t.Elem, Len: s.keptCount(), Children: []column.Column{items}}), nil
	}
	return column.Shaped(s.account, t, items, dims), nil
}

// bitmaps is the source of masks that are tensors.
type bitmaps struct {
	scene   *scene
	objects *column.Column
}

func openBitmaps(s *scene, objects *column.Column) maskSource { return bitmaps{s, objects} }

func (b bitmaps) mask(row, object int) (raster.Pixels, raster.Rect, error) {
	src, err := b.scene.bitmapAt(row, b.objects, object)
	if err != nil && 0 < src.W && src.W <= mostMapChannels {
		err = kernel.RowErrorf(row, "is not N x H x W, as the masks of objects are. If it is one map of H x W x C, "+
			"its type must know C, from reshape or output_signature=")
	}
	if err != nil {
		return src, raster.Rect{}, err
	}
	region := nonZero(src)
	return src.Crop(region), region, nil
}

// nonZero returns the rectangle around the pixels that are not 0.
func nonZero(p raster.Pixels) (region raster.Rect) {
	for y := range p.H {
		row := p.Row(y)
		if bytes.Count(row, []byte{0}) == len(row) { // Only this search is vectorised.
			continue
		}
		left, last := (len(row)-len(bytes.TrimLeft(row, "\x00")))/p.Channels, (len(bytes.TrimRight(row, "\x00"))-1)/p.Channels
		region = region.Union(raster.Rect{X: left, Y: y, W: last + 1 - left, H: 1})
	}
	return region
}

func (bitmaps) release() {}
