package column

import (
	"slices"

	"headrace/arrowio/mem"
)

// A Pick names one row of one of several columns.
type Pick uint64

const rowBits = 40

// PickOf returns the pick of a row. For source 0 that is the row's number.
func PickOf(source, row int) Pick { return Pick(source)<<rowBits | Pick(row) }

// Source returns which of the columns the row is in.
func (p Pick) Source() int { return int(p >> rowBits) }

// Row returns the row's number in its column.
func (p Pick) Row() int { return int(p & (1<<rowBits - 1)) }

// A run is rows from to to of one source.
type run struct{ source, from, to int }

// Gather copies the picked rows of sources, which have one type, into a new column.
func Gather(a *mem.Account, sources []*Column, picks []Pick) Column {
	t := sources[0].Type
	switch {
	case slices.ContainsFunc(sources, nullable):
	case t.Kind == Struct:
		out := Column{Type: t, Len: len(picks), Children: make([]Column, len(t.Fields))}
		fields := make([]*Column, len(sources))
		for f := range out.Children {
			out.Children[f] = Gather(a, childOf(sources, f, fields), picks)
		}
		return out
	case t.RowWidth() > 0:
		out := Make(a, t, len(picks))
		gatherFixed(out.Flat().Data, sources, picks, t.RowWidth())
		return out
	}
	runs := make([]run, len(picks))
	for i, p := range picks {
		runs[i] = run{p.Source(), p.Row(), p.Row() + 1}
	}
	return copyRuns(a, sources, runs)
}

func nullable(c *Column) bool { return c.Valid.Present() || c.Flat().Valid.Present() }

func childOf(sources []*Column, child int, into []*Column) []*Column {
	for i, s := range sources {
		into[i] = &s.Children[child]
	}
	return into
}

func gatherFixed(dst mem.Buffer, sources []*Column, picks []Pick, width int) {
	switch width {
	case 1:
		gatherValues[uint8](dst, sources, picks)
	case 2:
		gatherValues[uint16](dst, sources, picks)
	case 4:
		gatherValues[uint32](dst, sources, picks)
	case 8:
		gatherValues[uint64](dst, sources, picks)
	case 16:
		gatherValues[[2]uint64](dst, sources, picks)
	default:
		var joined mem.Joiner
		joined.Into(dst)
		for _, p := range picks {
			joined.Add(&sources[p.Source()].Flat().Data, p.Row()*width, (p.Row()+1)*width)
		}
		joined.Finish()
	}
}

func viewAll[T any](sources []*Column) [][]T {
	views := make([][]T, len(sources))
	for i, s := range sources {
		views[i] = mem.View[T](s.Flat().Data)
	}
	return views
}

func gatherValues[T any](dst mem.Buffer, sources []*Column, picks []Pick) {
	out, views := mem.View[T](dst)[:len(picks)], viewAll[T](sources)
	if len(views) == 1 {
		only := views[0]
		for i, p := range picks {
			out[i] = only[p]
		}
		return
	}
	for i, p := range picks {
		out[i] = views[p.Source()][p.Row()]
	}
}

// Concat joins columns of one type. Fields whose parts lie side by side in one block, as they do
// when a producer wrote into a batch's buffer, are joined without a copy.
func Concat(a *mem.Account, parts []*Column) Column {
	if len(parts) == 1 {
		return parts[0].Retain()
	}
	out := Column{Type: parts[0].Type}
	runs := make([]run, len(parts))
	plain := true
	for i, p := range parts {
		runs[i] = run{i, 0, p.Len}
		out.Len += p.Len
		plain = plain && !p.Valid.Present()
	}
	if plain && out.Type.VariableShape() {
		return concatShaped(a, parts, runs, out.Len)
	} else if !plain || parts[0].Offsets.Present() {
		return copyRuns(a, parts, runs)
	}
	out.Data = parts[0].Data
	for i := 1; i < len(parts) && out.Data.Present(); i++ {
		var adjacent bool
		if out.Data, adjacent = out.Data.Extend(parts[i].Data); !adjacent {
			return copyRuns(a, parts, runs)
		}
	}
	out.Data.Retain()
	fields := make([]*Column, len(parts))
	for f := range parts[0].Children {
		out.Children = append(out.Children, Concat(a, childOf(parts, f, fields)))
	}
	return out
}

// concatShaped is Concat for tensors that each have their own shape, and of which none is null.
func concatShaped(a *mem.Account, parts []*Column, runs []run, rows int) Column {
	items := make([]*Column, len(parts))
	for i, part := range parts {
		items[i] = new(part.Values())
		defer items[i].Release()
	}
	return Column{Type: parts[0].Type, Len: rows, Offsets: copyOffsets(a, parts, runs, rows), Children: []Column{Concat(a, items)},
		Dims: copyBytes(a, runs, 4*len(parts[0].Type.Shape), func(s int) *mem.Buffer { return &parts[s].Dims })}
}

// copyRuns is the copy that serves every type.
func copyRuns(a *mem.Account, sources []*Column, runs []run) Column {
	first := sources[0]
	out := Column{Type: first.Type}
	spans := make([]run, len(runs))
	for i, r := range runs {
		out.Len += r.to - r.from
		spans[i].source = r.source
		spans[i].from, spans[i].to = sources[r.source].Span(r.from, r.to)
	}
	out.Valid = copyValidity(a, sources, runs, out.Len)
	if first.Offsets.Present() {
		out.Offsets = copyOffsets(a, sources, runs, out.Len)
	}
	if first.Dims.Present() {
		out.Dims = copyBytes(a, runs, 4*len(first.Type.Shape), func(s int) *mem.Buffer { return &sources[s].Dims })
	}
	if first.Type.Kind <= Bytes {
		out.Data = copyBytes(a, spans, 1, func(s int) *mem.Buffer { return &sources[s].Data })
	}
	fields := make([]*Column, len(sources))
	for f := range first.Children {
		out.Children = append(out.Children, copyRuns(a, childOf(sources, f, fields), spans))
	}
	return out
}

func copyBytes(a *mem.Account, runs []run, width int, bufferOf func(source int) *mem.Buffer) mem.Buffer {
	size := 0
	for _, r := range runs {
		size += (r.to - r.from) * width
	}
	out := a.Alloc(size)
	var joined mem.Joiner
	joined.Into(out)
	for _, r := range runs {
		joined.Add(bufferOf(r.source), r.from*width, r.to*width)
	}
	joined.Finish()
	return out
}

func copyOffsets(a *mem.Account, sources []*Column, runs []run, rows int) mem.Buffer {
	buffer, out := mem.Make[int64](a, rows+1)
	out[0] = 0
	for _, r := range runs {
		bounds := sources[r.source].Bounds()[r.from : r.to+1]
		shift := out[0] - bounds[0]
		for i, b := range bounds {
			out[i] = b + shift
		}
		out = out[r.to-r.from:]
	}
	return buffer
}

func copyValidity(a *mem.Account, sources []*Column, runs []run, rows int) mem.Buffer {
	if !slices.ContainsFunc(sources, func(c *Column) bool { return c.Valid.Present() }) {
		return mem.Buffer{}
	}
	out := a.Alloc(rows)
	rest := out.Bytes
	for _, r := range runs {
		part := rest[:r.to-r.from]
		if valid := sources[r.source].Valid; valid.Present() {
			copy(part, valid.Bytes[r.from:])
		} else {
			setValid(part)
		}
		rest = rest[len(part):]
	}
	return out
}

func setValid(valid []byte) {
	for i := range valid {
		valid[i] = 1
	}
}
