package fromarrow

import (
	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
)

var errOffsets = formats.Damaged("its offsets go backwards, or beyond its values")

// runBytes is charged for each row that becomes a run or a pick of its own.
const runBytes = 32

func (l *Layout) fillOffsets(s *selection, out *column.Column) error {
	withEnds := make([]indexed.Run, len(s.runs))
	for i, run := range s.runs {
		withEnds[i] = run
		withEnds[i].To++
	}
	buffer, stored, err := s.integers(1, l.width, false, withEnds)
	if err != nil {
		return err
	}
	defer buffer.Release()
	offsets, err := s.makeOffsets(out)
	if err != nil {
		return err
	}
	values := withEnds[:0]
	for _, run := range s.runs {
		a, n := s.arrays[run.Source], run.Len()
		var held int
		if l.form == list {
			held = a.Children[0].Len
		} else {
			held = a.Buffers[2].Size()
		}
		first, shift := stored[0], offsets[0]-stored[0]
		for i := 1; i <= n; i++ {
			if offsets[i] = stored[i] + shift; stored[i] < stored[i-1] {
				return errOffsets
			}
		}
		if first < 0 || stored[n] > int64(held) || offsets[n] > indexed.MaxRows {
			return errOffsets
		}
		values = indexed.Append(values, run.Source, int(first), int(stored[n]))
		stored, offsets = stored[n+1:], offsets[n:]
	}
	if l.form == list {
		return l.addChild(0, s.child(0, values), out)
	}
	regions := make([]indexed.Region, len(s.arrays))
	for i, a := range s.arrays {
		regions[i] = a.Buffers[2]
	}
	out.Data, err = s.Gather(regions, values, 1)
	return err
}

// A view is a string of up to 12 bytes itself, or else says where the string is.
type view struct{ size, _, buffer, at int32 }

const maxInline = 12

func fillViews(s *selection, out *column.Column) error {
	buffer, err := s.gather(1, 16, s.runs)
	if err != nil {
		return err
	}
	defer buffer.Release()
	offsets, err := s.makeOffsets(out)
	if err != nil {
		return err
	}
	var regions []indexed.Region
	firsts := make([]int, len(s.arrays))
	for i, a := range s.arrays {
		firsts[i], regions = len(regions), append(regions, a.Buffers[2:]...)
	}
	var long []indexed.Run
	views, row := mem.View[view](buffer), 0
	for _, run := range s.runs {
		for end := row + run.Len(); row < end; row++ {
			v := views[row]
			switch {
			case out.IsNull(row):
				v.size = 0
			case v.size < 0, v.size > maxInline && (v.at < 0 || v.buffer < 0 || int(v.buffer) >= len(s.arrays[run.Source].Buffers)-2):
				return formats.Damaged("a string's view points outside its buffers")
			case v.size > maxInline:
				long = indexed.Append(long, firsts[run.Source]+int(v.buffer), int(v.at), int(v.at)+int(v.size))
			}
			offsets[row+1] = offsets[row] + int64(v.size)
		}
	}
	apart, err := s.Gather(regions, long, 1)
	if err != nil {
		return err
	}
	defer apart.Release()
	out.Data = s.Memory.Alloc(int(offsets[s.n]))
	rest := apart.Bytes
	for row := range s.n {
		if dst := out.Data.Bytes[offsets[row]:offsets[row+1]]; len(dst) > maxInline {
			rest = rest[copy(dst, rest):]
		} else {
			copy(dst, buffer.Bytes[16*row+4:])
		}
	}
	return nil
}

func (l *Layout) fillListViews(s *selection, out *column.Column) error {
	if err := s.Charge(s.n, runBytes); err != nil {
		return err
	}
	first, starts, err := s.integers(1, l.width, false, s.runs)
	if err != nil {
		return err
	}
	defer first.Release()
	second, sizes, err := s.integers(2, l.width, false, s.runs)
	if err != nil {
		return err
	}
	defer second.Release()
	offsets, err := s.makeOffsets(out)
	if err != nil {
		return err
	}
	var items []indexed.Run
	row := 0
	for _, run := range s.runs {
		held := int64(s.arrays[run.Source].Children[0].Len)
		for end := row + run.Len(); row < end; row++ {
			start, size := starts[row], sizes[row]
			if out.IsNull(row) || size == 0 {
				start, size = 0, 0
			}
			if offsets[row+1] = offsets[row] + size; start < 0 || size < 0 || size > held-start || offsets[row+1] > indexed.MaxRows {
				return errOffsets
			}
			items = indexed.Append(items, run.Source, int(start), int(start+size))
		}
	}
	return l.addChild(0, s.child(0, items), out)
}
