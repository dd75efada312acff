package fromarrow

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
)

// nullPick stands for a null among the picks of expand.
var nullPick = column.PickOf(1, 0)

// expand reads values, and returns the picked ones.
func (l *Layout) expand(values *selection, picks []column.Pick) (column.Column, error) {
	c, err := l.read(values)
	if err != nil {
		return c, err
	}
	defer c.Release()
	sources := []*column.Column{&c}
	if slices.Contains(picks, nullPick) {
		null, err := nulls(values.Reader, l.Type, 1)
		if err != nil {
			return null, err
		}
		defer null.Release()
		sources = append(sources, &null)
	}
	// One large value may be picked any number of times.
	size := 0
	if l.Type.RowWidth() == 0 {
		for _, p := range picks {
			size += sources[p.Source()].SizeOf(p.Row(), p.Row()+1)
		}
	}
	if err = values.Charge(size, 1); err == nil {
		err = values.Charge(len(picks), minRowBytes(l.Type))
	}
	if err != nil {
		return column.Column{}, err
	}
	return column.Gather(values.Memory, sources, picks), nil
}

func replace(out *column.Column, with column.Column) {
	out.Release()
	*out = with
}

func (l *Layout) fillFromDictionary(s *selection, out *column.Column) error {
	if err := s.Charge(s.n, runBytes); err != nil {
		return err
	}
	buffer, indices, err := s.integers(1, l.width, l.unsigned, s.runs)
	if err != nil {
		return err
	}
	defer buffer.Release()

	// The values of all the dictionaries are numbered as one sequence.
	var all *Dictionary
	firsts, known := make([]int, len(s.arrays)), map[*Dictionary]int{nil: 0}
	for i, a := range s.arrays {
		if _, ok := known[a.Dictionary]; !ok {
			known[a.Dictionary] = all.len()
			for _, part := range a.Dictionary.Parts {
				if all = all.With(part); all.len() > indexed.MaxRows {
					return formats.Damaged("its dictionaries hold more than 2^40 values")
				}
			}
		}
		firsts[i] = known[a.Dictionary]
	}
	picks, row := make([]column.Pick, s.n), 0
	for _, run := range s.runs {
		size := s.arrays[run.Source].Dictionary.len()
		for end := row + run.Len(); row < end; row++ {
			if out.IsNull(row) {
				picks[row] = nullPick
			} else if index := indices[row]; uint64(index) < uint64(size) {
				picks[row] = column.Pick(firsts[run.Source] + int(index))
			} else {
				return formats.Damaged("it has the index %d into a dictionary of %d values", index, size)
			}
		}
	}
	values, err := l.Children[0].expand(all.choose(s.Reader, picks), picks)
	replace(out, values)
	return err
}

// choose returns the values that picks need, and renumbers picks to suit.
func (d *Dictionary) choose(r *indexed.Reader, picks []column.Pick) *selection {
	if d == nil {
		return choose(r, nil, nil)
	}
	var runs []indexed.Run
	if d.len() <= len(picks) && len(picks) > 1 {
		for i, part := range d.Parts {
			runs = indexed.Append(runs, i, 0, part.Len)
		}
		return choose(r, d.Parts, runs)
	}
	used := slices.Compact(slices.Sorted(slices.Values(picks)))
	for i, p := range picks {
		if place, _ := slices.BinarySearch(used, p); p != nullPick {
			picks[i] = column.Pick(place)
		}
	}
	for _, p := range used {
		if p != nullPick {
			part, _ := slices.BinarySearch(d.Ends, p.Row()+1)
			row := p.Row() - (d.Ends[part] - d.Parts[part].Len)
			runs = indexed.Append(runs, part, row, row+1)
		}
	}
	return choose(r, d.Parts, runs)
}

var errRunEnds = formats.Damaged("the ends of its runs are out of order, or too few")

func (l *Layout) fillFromRuns(s *selection, out *column.Column) error {
	if err := s.Charge(s.n, runBytes); err != nil {
		return err
	}
	picks := make([]column.Pick, 0, s.n)
	var values []indexed.Run
	count := 0
	for rest := s.runs; len(rest) > 0; {
		// Neighbouring runs of one array share one search.
		source, n := rest[0].Source, 1
		for n < len(rest) && rest[n].Source == source && uint(rest[n].From-rest[n-1].To) < 1024 {
			n++
		}
		a := s.arrays[source]
		first, ends, err := l.endsAround(s.Reader, a, a.Offset+rest[0].From, a.Offset+rest[n-1].To)
		if err != nil {
			return err
		}
		for _, run := range rest[:n] {
			at, _ := slices.BinarySearch(ends, int64(a.Offset+run.From+1))
			for row := a.Offset + run.From; row < a.Offset+run.To; at, count = at+1, count+1 {
				if at == len(ends) || first+at >= a.Children[1].Len || ends[at] <= int64(row) {
					return errRunEnds
				}
				values = indexed.Append(values, source, first+at, first+at+1)
				for ; row < a.Offset+run.To && int64(row) < ends[at]; row++ {
					picks = append(picks, column.Pick(count))
				}
			}
		}
		rest = rest[n:]
	}
	expanded, err := l.Children[1].expand(s.child(1, values), picks)
	replace(out, expanded)
	return err
}

// endsAround returns the ends of some runs that include those of rows from to to, and the number of
// the first of them. It reads few others, however long the array is.
func (l *Layout) endsAround(r *indexed.Reader, a *Array, from, to int) (first int, ends []int64, err error) {
	s := choose(r, []*Array{&a.Children[0]}, nil)
	read := func(from, to int) ([]int64, error) {
		buffer, values, err := s.integers(1, l.Children[0].width, false, indexed.Append(nil, 0, from, to))
		defer buffer.Release()
		return slices.Clone(values), err
	}
	last := a.Children[0].Len
	for last-first > 64 {
		middle := (first + last) / 2
		if ends, err = read(middle, middle+1); err != nil {
			return 0, nil, err
		} else if ends[0] <= int64(from) {
			first = middle
		} else {
			last = middle
		}
	}
	// A run has at least one row.
	ends, err = read(first, min(last+to-from, a.Children[0].Len))
	return first, ends, err
}

func (l *Layout) fillUnion(s *selection, out *column.Column) error {
	if err := s.Charge(s.n, runBytes*(1+len(l.codes))); err != nil {
		return err
	}
	codes, err := s.gather(0, 1, s.runs)
	if err != nil {
		return err
	}
	defer codes.Release()
	var places []int64
	if l.form == denseUnion {
		buffer, offsets, err := s.integers(1, 4, false, s.runs)
		if places = offsets; err != nil {
			return err
		}
		defer buffer.Release()
	}
	for _, code := range codes.Bytes {
		if !slices.Contains(l.codes, int8(code)) {
			return formats.Damaged("a union has no member with the code %d", int8(code))
		}
	}
	for member, code := range l.codes {
		var runs []indexed.Run
		picks, count := make([]column.Pick, 0, s.n), 0
		for _, run := range s.runs {
			for row := run.From; row < run.To; row++ {
				place := row
				if int8(codes.Bytes[len(picks)]) != code {
					picks = append(picks, nullPick)
					continue
				} else if l.form == denseUnion {
					place = int(places[len(picks)])
				}
				if place < 0 || place >= s.arrays[run.Source].Children[member].Len {
					return errShortChild
				}
				runs, picks, count = indexed.Append(runs, run.Source, place, place+1), append(picks, column.Pick(count)), count+1
			}
		}
		values, err := l.Children[member].expand(s.child(member, runs), picks)
		if out.Children = append(out.Children, values); err != nil {
			return err
		}
	}
	return nil
}
