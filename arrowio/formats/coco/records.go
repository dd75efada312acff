package coco

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// The columns that cost something to prepare.
const (
	ImageColumn = "image"
	MasksColumn = "masks"
)

var (
	int64Type   = column.Scalar(column.Int64)
	float32Type = column.Scalar(column.Float32)
	stringType  = column.Scalar(column.String)
	sizeType    = column.TensorOf(int64Type, 2)
	maskType    = column.StructOf([]column.Field{
		{Name: "polygons", Type: column.ListOf(column.ListOf(column.Scalar(column.Float64)))},
		{Name: "counts", Type: stringType},
		{Name: "size", Type: sizeType},
	}, false)
)

// Type returns the type of a record with the wanted columns, or if that is nil, with all that the file has.
func (x *Index) Type(wanted []string) (*column.Type, error) {
	var fields []column.Field
	add := func(present bool, name string, t *column.Type) {
		if present {
			fields = append(fields, column.Field{Name: name, Type: t})
		}
	}
	objects := x.hasObjects || !x.hasCaptions
	add(true, ImageColumn, column.Scalar(column.Bytes))
	add(x.textIDs, "image_id", stringType)
	add(!x.textIDs, "image_id", int64Type)
	add(true, "path", stringType)
	add(true, "size", sizeType)
	add(objects, "boxes", column.ListOf(column.TensorOf(float32Type, 4)))
	add(objects, "labels", column.ListOf(int64Type))
	add(objects, "area", column.ListOf(float32Type))
	add(objects, "iscrowd", column.ListOf(int64Type))
	add(x.hasMasks, MasksColumn, column.ListOf(maskType))
	add(x.keypoints > 0, "keypoints", column.ListOf(column.TensorOf(float32Type, x.keypoints, 3)))
	add(x.hasCaptions, "captions", column.ListOf(stringType))
	fields, err := formats.SelectFrom(fields, func(f column.Field) string { return f.Name }, wanted)
	if err != nil {
		return nil, err
	}
	return column.StructOf(fields, false), nil
}

// Read passes out the given rows, in order, as records of a type that Type gave. One whose file cannot be read, or that
// has a bad annotation, fails in its place, with an error that does not name it.
func (x *Index) Read(ctx context.Context, a *mem.Account, t *column.Type, rows []int, out formats.Sink) {
	b := &batch{Index: x, account: a, rows: rows, errs: make([]error, len(rows))}
	for i, row := range rows {
		b.errs[i] = x.images[row].fault
	}
	b.objects, b.captions = b.choose(false), b.choose(true)
	records := column.Column{Type: t, Len: len(rows)}
	for _, f := range t.Fields {
		records.Children = append(records.Children, b.column(ctx, f))
	}
	formats.Deliver(out, records, formats.Failures(b.errs))
}

// A batch makes the columns of some rows.
type batch struct {
	*Index
	account           *mem.Account
	rows              []int
	errs              []error
	objects, captions choice
}

// A choice is some annotations of each row.
type choice struct {
	all     []*annotation
	offsets []int64
}

func (b *batch) choose(captions bool) choice {
	c := choice{offsets: []int64{0}}
	for _, row := range b.rows {
		for _, i := range b.order[b.starts[row]:b.starts[row+1]] {
			if a := b.annotations.at(i); a.isCaption == captions {
				c.all = append(c.all, a)
			}
		}
		c.offsets = append(c.offsets, int64(len(c.all)))
	}
	return c
}

// gather returns what add appends for each of some things.
func gather[From, To any](all []From, add func([]To, From) []To) (values []To) {
	for _, one := range all {
		values = add(values, one)
	}
	return values
}

func (b *batch) lists(items column.Column, offsets []int64) column.Column {
	return column.Column{Type: column.ListOf(items.Type), Len: len(offsets) - 1, Offsets: mem.Copy(b.account, offsets), Children: []column.Column{items}}
}

// numbers returns values as rows of t, which is a number or a tensor of fixed shape.
func numbers[T any](a *mem.Account, t *column.Type, values []T) column.Column {
	if t.Elem == nil {
		return column.FromValues(a, t.Kind, values)
	}
	return column.Column{Type: t, Len: len(values) / column.Product(t.Shape), Children: []column.Column{numbers(a, t.Elem, values)}}
}

func perObject[T any](b *batch, t *column.Type, add func([]T, *annotation) []T) column.Column {
	return b.lists(numbers(b.account, t.Elem, gather(b.objects.all, add)), b.objects.offsets)
}

func (b *batch) column(ctx context.Context, f column.Field) column.Column {
	switch f.Name {
	case ImageColumn:
		return b.files(ctx)
	case "image_id":
		ids := gather(b.rows, func(ids []string, row int) []string { return append(ids, b.images[row].id) })
		if b.textIDs {
			return column.FromStrings(b.account, column.String, ids)
		}
		return numbers(b.account, f.Type, gather(ids, func(wholes []int64, id string) []int64 {
			whole, _ := strconv.ParseInt(id, 10, 64) // The parser has read it so.
			return append(wholes, whole)
		}))
	case "path":
		return column.FromStrings(b.account, column.String, gather(b.rows, func(names []string, row int) []string { return append(names, b.Name(row)) }))
	case "size":
		return numbers(b.account, f.Type, gather(b.rows, func(sizes []int64, row int) []int64 { return appendSize(sizes, b.images[row].size[:]) }))
	case "boxes":
		return perObject(b, f.Type, func(values []float32, a *annotation) []float32 { return append(values, a.box[:]...) })
	case "labels":
		return perObject(b, f.Type, func(values []int64, a *annotation) []int64 { return append(values, a.category) })
	case "area":
		return perObject(b, f.Type, func(values []float32, a *annotation) []float32 { return append(values, a.area) })
	case "iscrowd":
		return perObject(b, f.Type, func(values []int64, a *annotation) []int64 {
			if a.crowd {
				return append(values, 1)
			}
			return append(values, 0)
		})
	case "keypoints":
		return perObject(b, f.Type, b.appendKeypoints)
	case MasksColumn:
		return b.lists(b.masks(), b.objects.offsets)
	}
	captions := gather(b.captions.all, func(texts [][]byte, a *annotation) [][]byte { return append(texts, b.arena.at(a.caption)) })
	return b.lists(column.FromStrings(b.account, column.String, captions), b.captions.offsets)
}

// appendSize gives zeros for a height and width that the JSON leaves out.
func appendSize(sizes []int64, size []float64) []int64 {
	if !(slices.Min(size) >= 1 && slices.Max(size) < 1<<31) {
		return append(sizes, 0, 0)
	}
	return append(sizes, int64(size[0]), int64(size[1]))
}

func (b *batch) files(ctx context.Context) column.Column {
	files := gather(b.rows, func(files []storage.File, row int) []storage.File { return append(files, b.File(row)) })
	for i, row := range b.rows {
		b.errs[i] = cmp.Or(b.images[row].missing, b.errs[i])
	}
	return formats.ReadWhole(ctx, b.account, files, b.limit, b.errs)
}

// appendKeypoints adds invisible points to an object that has fewer than the most.
func (b *batch) appendKeypoints(values []float32, a *annotation) []float32 {
	end := len(values) + 3*b.keypoints
	if packed := b.arena.at(a.keypoints); packed != nil {
		values, _ = unpackNumbers(values, packed)
	}
	return append(values, make([]float32, end-len(values))...)
}

func (b *batch) masks() column.Column {
	var corners []float64
	var counts [][]byte
	var sizes []int64
	polygonEnds, objectEnds := []int64{0}, []int64{0}
	for _, a := range b.objects.all {
		packed, size := b.arena.at(a.mask), b.images[a.image].size[:]
		if a.isRuns && packed != nil {
			size, packed = unpackNumbers[float64](nil, packed)
		}
		for !a.isRuns && len(packed) > 0 {
			corners, packed = unpackNumbers(corners, packed)
			polygonEnds = append(polygonEnds, int64(len(corners)))
		}
		objectEnds, counts, sizes = append(objectEnds, int64(len(polygonEnds)-1)), append(counts, packed), appendSize(sizes, size)
	}
	return column.Column{Type: maskType, Len: len(counts), Children: []column.Column{
		b.lists(b.lists(column.FromValues(b.account, column.Float64, corners), polygonEnds), objectEnds),
		column.FromStrings(b.account, column.String, counts),
		numbers(b.account, sizeType, sizes),
	}}
}
