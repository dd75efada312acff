package transform

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core"
	"headrace/core/expr"
	"headrace/core/media/image/mix"
	"headrace/core/ops"
	"headrace/core/ragged"
	"headrace/core/random"
)

// Mixing is what MixUp, CutMix and MixUpOrCutMix share: their common arguments, and the stream that mixes each batch.
type Mixing struct {
	NumClasses     *int             `json:"num_classes"`
	P              float64          `json:"p"`
	LabelSmoothing float64          `json:"label_smoothing"`
	Image          ragged.ColumnRef `json:"image"`
	Label          ragged.ColumnRef `json:"label"`
	Seed           *int64           `json:"seed"`

	mixupAlpha, cutmixAlpha, cutmixChance float64
	layout                                string
	pairing                               mix.Pairing
}

var errNotOneBatch = errors.New("it mixes the examples of a batch, so it must follow exactly one batch()")

func (m *Mixing) describe(n *core.Node) error {
	switch err := cmp.Or(checkShare("p", m.P), checkShare("label_smoothing", m.LabelSmoothing)); {
	case err != nil:
		return err
	case m.NumClasses != nil && (*m.NumClasses < 1 || *m.NumClasses > math.MaxInt32):
		return fmt.Errorf("num_classes is %d; it must be from 1 to 2^31 - 1", *m.NumClasses)
	case m.layout != "" && m.layout != "HWC" && m.layout != "CHW":
		return fmt.Errorf(`layout is %q; it must be "HWC" or "CHW"`, m.layout)
	case n.Depth == 0 || n.Depth > 1 && n.Element != nil: // A function may have made a plain element of a batch.
		return errNotOneBatch
	}
	n.AddDraw(m.Seed)
	n.Identify("num_classes=%s, p=%v, label_smoothing=%v, image=%s, label=%s, seed=%s",
		ops.OrNone(m.NumClasses), m.P, m.LabelSmoothing, m.Image, m.Label, ops.OrNone(m.Seed))
	if n.Element == nil {
		return nil
	}
	found, err := m.findColumns(n.Example())
	if err != nil {
		return err
	}
	n.Element = batchedLike(n, found.result)
	if shape := found.result.Fields[found.image].Type.Shape; !slices.Contains(shape, column.Unknown) {
		_, err = m.layoutOf(shape)
	}
	return err
}

// layoutOf returns the layout of an image, where a box may be cut from it.
func (m *Mixing) layoutOf(shape []int) (mix.Layout, error) {
	if m.cutmixChance == 0 {
		return mix.Layout{}, nil
	}
	return mix.LayoutOf(shape, m.layout)
}

// mixedColumns are the places of the two columns in an example, and its type once its label is soft.
type mixedColumns struct {
	image, label int
	result       *column.Type
}

func (m *Mixing) findColumns(example *column.Type) (found mixedColumns, err error) {
	if example.Kind != column.Struct {
		return found, fmt.Errorf("each example is a bare %s; it must be a dict or a tuple that has an image and a label", example)
	}
	if found.image, err = findColumn(example, m.Image, "image", 0); err != nil {
		return found, err
	} else if found.label, err = findColumn(example, m.Label, "label", 1); err != nil {
		return found, err
	}
	fields := slices.Clone(example.Fields)
	switch image, name := fields[found.image].Type, example.FieldLabel(found.image); {
	case found.image == found.label:
		return found, fmt.Errorf("image= and label= are both the column %s; name two columns", name)
	case image.IsMask():
		return found, fmt.Errorf("column %s is a mask, whose class numbers cannot be mixed. Name the picture with image=", name)
	case image.Kind != column.Tensor || !mix.Blends(image.Elem.Kind) || len(image.Shape) < 2 && m.cutmixChance > 0:
		return found, fmt.Errorf("column %s is %s; it must be an image of uint8 or floats, as decode_image() gives", name, image)
	}
	if fields[found.label].Type, err = softLabelType(fields[found.label].Type, m.NumClasses); err != nil {
		return found, fmt.Errorf("column %s %w", example.FieldLabel(found.label), err)
	}
	found.result = column.StructOf(fields, example.Tuple)
	return found, nil
}

// findColumn returns the place of the chosen column. By default, that has the argument's name or its usual position.
func findColumn(example *column.Type, choice ragged.ColumnRef, argument string, usual int) (int, error) {
	name := choice.Name()
	switch chosen := choice != (ragged.ColumnRef{}); {
	case !chosen && example.Tuple:
		name = strconv.Itoa(usual)
	case !chosen:
		name = argument
	case name == "":
		name = choice.String()
	}
	if place := example.FieldIndex(name); place >= 0 {
		return place, nil
	}
	return 0, fmt.Errorf("there is no column %q; the columns are %s. Name one with %s=", name, column.ListNames(example.Fields), argument)
}

// Open implements core.Op.
func (m *Mixing) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	seed, batches := s.PassSeed(m.Seed, 0), core.NewCursor(input, at)
	return s.Start(s.ClaimingWork(func(memory *core.JobMemory) (core.Job, error) {
		c, err := batches.Take(1)
		if err != nil || c.Fault != nil {
			return core.PassThrough(c), err
		}
		return func(emit core.Emit) error {
			err := m.mixBatch(s.Memory.Sub(memory), c, expr.Generator(random.Hash(seed, c.Lead.Key)))
			if err == nil {
				emit(c)
				return nil
			}
			defer c.Release()
			if bad := (*column.RowError)(nil); errors.As(err, &bad) {
				emit(c.Failed(0, s.Blame(ops.OriginOfRow(c, bad.Row), err.Error())))
				return nil
			}
			return cmp.Or(memory.Err(), error(misused(s, err)))
		}, nil
	}, batches.Close)), nil
}

// mixBatch replaces a batch's images and labels. It writes over the images, unless others can see them.
func (m *Mixing) mixBatch(a *mem.Account, c *core.Chunk, g expr.Generator) error {
	if c.Depth != 1 {
		return errNotOneBatch
	}
	found, err := m.findColumns(c.Data.Type)
	if err != nil {
		return err
	}
	images, labels := &c.Data.Children[found.image], &c.Data.Children[found.label]
	inField := func(place int, bad *column.RowError) error {
		bad.Field = "[" + c.Data.Type.FieldLabel(place) + "]"
		return bad
	}
	var layout mix.Layout
	if images.Len > 0 {
		if layout, err = m.layoutOf(images.ShapeAt(0, nil)); err != nil {
			return err
		} else if bad := firstWithNull(images); bad != nil {
			return inField(found.image, bad)
		}
	}
	soft, err := softLabels(a, labels, found.result.Fields[found.label].Type, m.LabelSmoothing)
	if bad := (*column.RowError)(nil); errors.As(err, &bad) {
		return inField(found.label, bad)
	} else if err != nil {
		return err
	}
	labels.Release()
	*labels, c.Data.Type = soft, found.result
	if !images.Children[0].Data.Exclusive() {
		if err := a.Claim(images.Size()); err != nil {
			return err
		}
	}
	*images = column.Own(a, *images)
	weight := m.mixImages(g, m.batchOf(images), layout)
	m.batchOf(labels).Blend(weight)
	return nil
}

func (m *Mixing) batchOf(tensors *column.Column) mix.Batch {
	return mix.Batch{Data: tensors.Children[0].Data.Bytes, Kind: tensors.Type.Elem.Kind, Len: tensors.Len, Pairing: m.pairing}
}
