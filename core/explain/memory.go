package explain

import (
	"fmt"
	"slices"

	"headrace/core/traits"
	"headrace/core/tune"
)

const (
	// What it costs to read a byte from a local disk.
	diskPerByte = 0.7e-9
	// A move that saves less than this is not worth making, unless memory is that short.
	notableBytes = 32 << 20
)

// count returns how many elements a stage gives in one pass, if that is known.
func (r *Report) count(stage int) (_ int64, known bool) {
	if s := &r.Stages[stage]; s.Length >= 0 {
		return s.Length, true
	}
	return r.Stages[stage].Elements, r.Finished && !r.has(r.after(stage), traits.Repeat, traits.Prefix, traits.Zip, traits.Mix, traits.Choose, traits.Unknown)
}

// cutShort reports whether a later step may stop before a stage ends, so that a cache there would never
// fill. take(n) does not count, since it is the usual way to measure a part of a longer run.
func (r *Report) cutShort(stage int) bool {
	return slices.ContainsFunc(r.after(stage), func(i int) bool {
		return r.Stages[i].EndsByValue() && !r.has(r.upTo(i), traits.Repeat)
	})
}

// total returns the size of so many elements, which a long range could take past any integer.
func total(bytesEach float64, count int64) int64 { return int64(min(bytesEach*float64(count), 1<<60)) }

// cacheCure puts a cache after the bottleneck, and after the slow steps that follow it directly.
func (f forecast) cacheCure(bottleneck int) []Cure {
	if s := &f.Stages[bottleneck]; s.Drawn || s.Elements == 0 ||
		s.Flow == traits.Replay || s.Flow == traits.Reorder || s.stacks() || f.has(f.after(bottleneck), traits.Replay) {
		return nil
	}
	last := bottleneck
	for i, ok := f.next(last); ok && !f.Stages[i].Drawn && (f.Stages[i].maps() || f.Stages[i].ChoosesByValue()); i, ok = f.next(i) {
		if (f.costs[i].seconds() > 0.02*f.measured || f.Stages[i].EndsByValue()) && f.Stages[i].Elements > 0 {
			last = i
		}
	}
	skipped := f.upTo(last)
	if f.has(skipped, traits.Repeat) || f.Stages[last].Endless || f.cutShort(last) {
		return nil
	}
	s, name, limit := &f.Stages[last], f.label(last), tune.FormatBytes(f.MemoryLimit)
	count, known := f.count(last)
	cure, perByte := Cure{Kind: CacheInMemory, Stage: last}, copyPerByte
	if known {
		cure.Bytes = total(s.heldEach(), count)
	}
	var advice string
	switch size := tune.FormatBytes(cure.Bytes); {
	case !known:
		advice = fmt.Sprintf("Add cache() after %s. At %s each, %s elements fit in the memory limit of %s; for more, use cache(path).",
			name, tune.FormatBytes(int64(s.heldEach())), number(int64(ratio(float64(f.MemoryLimit), s.heldEach()))), limit)
	case cure.Bytes+f.PeakBytes <= f.MemoryLimit:
		advice = fmt.Sprintf("Add cache() after %s. It would hold %s, which fits in the memory limit of %s.", name, size, limit)
	default:
		cure.Kind, perByte = CacheOnDisk, diskPerByte
		advice = fmt.Sprintf("Add cache(path) after %s. It would hold %s, which does not fit in the memory limit of %s.", name, size, limit)
	}
	if slices.ContainsFunc(skipped, func(i int) bool { return f.Stages[i].callsHost() }) {
		advice += " What is random in your functions must come after it."
	}
	if s.Shuffled {
		advice += " Shuffle after the cache, which keeps the first epoch's order."
	}
	changed := f
	changed.fixed = 0 // A warm cache needs no start-up.
	for _, i := range skipped {
		changed = changed.with(i, cost{width: 1})
	}
	replay := perByte * float64(s.Bytes)
	return f.cure(changed.with(last, cost{service: replay, cpu: replay, native: true, width: 1}), cure, "%s", advice)
}

// memoryCures moves each shuffle or cache before the steps that enlarge its elements.
func (f forecast) memoryCures() (cures []Cure) {
	for i := range f.Stages {
		if s := &f.Stages[i]; s.Flow == traits.Reorder && !s.Indexed || s.Flow == traits.Replay && !s.OnDisk {
			cures = append(cures, f.moveCure(i)...)
		}
	}
	return cures
}

func (f forecast) moveCure(holder int) []Cure {
	s := &f.Stages[holder]
	input := s.Inputs[0]
	large := f.Stages[input].bytesEach()
	small, enlarger := large, -1
	for i := input; f.Stages[i].maps(); i = f.Stages[i].Inputs[0] {
		if each := f.Stages[f.Stages[i].Inputs[0]].bytesEach(); each > 0 && each <= small/2 {
			small, enlarger = each, i
		}
	}
	held, known := f.count(input)
	if s.Size > 0 && (s.Size < held || !known) {
		held = s.Size
	}
	tags := float64(f.Stages[input].TagBytes)
	before, after := total(large+tags, held), total(small+tags, held)
	// A cache saves the enlarging step's time, so it is best left where it is while there is room.
	if enlarger < 0 || before-after < min(notableBytes, f.MemoryLimit/4) || s.Flow == traits.Replay && before < f.MemoryLimit/2 {
		return nil
	}
	cure := Cure{Kind: CacheFirst, Stage: enlarger, Speedup: 1, Bytes: before - after}
	cure.Advice = fmt.Sprintf("Move %s before %s, which enlarges an element from %s to %s. Predicted: it holds %s in the place of %s",
		f.label(holder), f.label(enlarger), tune.FormatBytes(int64(small)), tune.FormatBytes(int64(large)), tune.FormatBytes(after), tune.FormatBytes(before))
	if s.Flow == traits.Replay {
		cure.Advice += ", but that step runs in every epoch."
		return []Cure{cure}
	}
	cure.Kind, cure.Advice = ShuffleFirst, cure.Advice+"."
	return []Cure{cure}
}
