package column

import (
	"slices"

	"headrace/arrowio/mem"
)

// A Route gathers the same rows from many columns, in two passes that both stay in the CPU's own
// cache. The first puts each source's picked rows in the order in which they are wanted, and the
// second merges those sequences.
type Route struct {
	// Distant says that the output is more than a cache holds, so it is best written past it.
	Distant bool

	starts []int      // Where each source's sequence begins, and where the last ends.
	sort   mem.Buffer // For each place in the sequences, a row of its source.
	merge  mem.Buffer // For each pick, a place in the sequences.
}

// NewRoute prepares picks, which like the rows of each source must be fewer than 2^32.
// The route must be released.
func NewRoute(a *mem.Account, sources int, picks []Pick) *Route {
	r := &Route{starts: make([]int, sources+1)}
	for _, p := range picks {
		r.starts[p.Source()+1]++
	}
	for s := range sources {
		r.starts[s+1] += r.starts[s]
	}
	var sort, merge []uint32
	r.sort, sort = mem.Make[uint32](a, len(picks))
	r.merge, merge = mem.Make[uint32](a, len(picks))
	next := slices.Clone(r.starts)
	for i, p := range picks {
		place := next[p.Source()]
		sort[place], merge[i], next[p.Source()] = uint32(p.Row()), uint32(place), place+1
	}
	return r
}

// Release frees the route.
func (r *Route) Release() {
	r.sort.Release()
	r.merge.Release()
}

// A Transit takes one column along a route. It is given each source in turn, and must be released.
type Transit struct {
	route   *Route
	account *mem.Account
	typ     *Type
	added   int
	lanes   []lane   // If the rows have one width.
	sources []Column // If not.
}

// A lane holds the sequences of one of a column's buffers, from when a source first has that buffer.
type lane struct {
	of        func(*Column) *mem.Buffer
	width     int
	sequences mem.Buffer
}

// Begin starts on a column of type t.
func (r *Route) Begin(a *mem.Account, t *Type) *Transit {
	x := &Transit{route: r, account: a, typ: t}
	if width := t.RowWidth(); width > 0 {
		x.lanes = []lane{
			{of: func(c *Column) *mem.Buffer { return &c.Flat().Data }, width: width},
			{of: func(c *Column) *mem.Buffer { return &c.Valid }, width: 1},
		}
		if t.FixedShape() {
			x.lanes = append(x.lanes, lane{of: func(c *Column) *mem.Buffer { return &c.Flat().Valid }, width: Product(t.Shape)})
		}
	}
	return x
}

// Add consumes the next source. If coming, the one after it, is not nil, it is fetched into the cache.
func (x *Transit) Add(source Column, coming *Column) {
	if x.lanes == nil {
		x.sources = append(x.sources, source)
		return
	}
	defer source.Release()
	all := mem.View[uint32](x.route.sort)
	first, end := x.route.starts[x.added], x.route.starts[x.added+1]
	x.added++
	for i := range x.lanes {
		l := &x.lanes[i]
		values := l.of(&source)
		if values.Present() && !l.sequences.Present() {
			l.sequences = x.account.Alloc(len(all) * l.width)
			setValid(l.sequences.Bytes[:first*l.width])
		}
		var next []byte
		if coming != nil {
			next = l.of(coming).Bytes
		}
		if values.Present() {
			takeValues(l.sequences.Bytes[first*l.width:], values.Bytes, all[first:end], next, false, l.width)
		} else if l.sequences.Present() {
			setValid(l.sequences.Bytes[first*l.width : end*l.width])
		}
	}
}

// Finish returns what the function Gather would, cut into columns of the given lengths.
func (x *Transit) Finish(lengths []int) []Column {
	if x.lanes == nil {
		return x.finishJoined(lengths)
	}
	out, places := make([]Column, len(lengths)), mem.View[uint32](x.route.merge)
	for i, n := range lengths {
		out[i] = Make(x.account, x.typ, n)
		for _, l := range x.lanes {
			if into := l.of(&out[i]); l.sequences.Present() {
				*into = into.Resize(x.account, n*l.width)
				takeValues(into.Bytes, l.sequences.Bytes, places[:n], nil, x.route.Distant, l.width)
			}
		}
		places = places[n:]
	}
	return out
}

// finishJoined serves every type. Joining reads the sources in order, which is the cheapest way to
// bring them into cache.
func (x *Transit) finishJoined(lengths []int) []Column {
	sort, places := mem.View[uint32](x.route.sort), mem.View[uint32](x.route.merge)
	buffer, rows := mem.Make[Pick](x.account, len(sort))
	defer buffer.Release()
	sources, first := make([]*Column, len(x.sources)), 0
	for s := range sources {
		sources[s] = &x.sources[s]
		for place := x.route.starts[s]; place < x.route.starts[s+1]; place++ {
			rows[place] = PickOf(0, first+int(sort[place]))
		}
		first += sources[s].Len
	}
	whole := Concat(x.account, sources)
	defer whole.Release()
	x.Release()
	out, picks := make([]Column, len(lengths)), make([]Pick, slices.Max(lengths))
	for i, n := range lengths {
		for k, place := range places[:n] {
			picks[k] = rows[place]
		}
		out[i], places = Gather(x.account, []*Column{&whole}, picks[:n]), places[n:]
	}
	return out
}

// Release frees what the transit holds. It may be called again.
func (x *Transit) Release() {
	for _, l := range x.lanes {
		l.sequences.Release()
	}
	ReleaseAll(x.sources)
	x.lanes, x.sources = nil, nil
}
