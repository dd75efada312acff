package cache

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"weak"

	"headrace/arrowio/storage/rooted"
	"headrace/core"
	"headrace/core/diskcache"
)

// A fingerprint holds what is known when cache(path) is called. The rest of what the elements depend on
// is kept in their entry, and this file checks it. So one fingerprint can have several entries, as when
// ranks read different environment variables, and none is ever overwritten beneath a reader.

// checked is what a dataset remembers of the entry that it last used.
type checked struct {
	mu      sync.Mutex
	folder  string
	variant int
	run     weak.Pointer[core.Run]
	began   map[string]string // The values that it took the entry to be made with,
	values  map[string]string // and those from when it last ran its functions.
}

func (c *checked) set(p *diskPass, values map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.folder, c.variant, c.run = p.entry.Folder, p.entry.Variant, weak.Make(p.scope.Run)
	c.began, c.values = p.dependencies.Values, values
}

// of returns nil unless the entry is that one. One that was empty may since have been filled by a
// process with other values.
func (c *checked) of(p *diskPass) (values map[string]string, inThisRun bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folder != p.entry.Folder || !maps.Equal(c.began, p.entry.Values) {
		return nil, false
	}
	return c.values, c.run.Value() == p.scope.Run
}

// candidates returns the variants to try, beginning with the one that the dataset last used.
func (d *diskCache) candidates(fingerprint diskcache.Fingerprint) []int {
	variants := diskcache.Variants(d.root, fingerprint)
	d.checked.mu.Lock()
	defer d.checked.mu.Unlock()
	if i := slices.Index(variants, d.checked.variant); i > 0 {
		variants[0], variants[i] = variants[i], variants[0]
	}
	return variants
}

// findEntry opens an entry that is up to date, which may be a new one.
func (p *diskPass) findEntry(fingerprint diskcache.Fingerprint) error {
	var change *diskcache.Change
	for variants, i := p.disk.candidates(fingerprint), 0; ; i++ {
		for free := 0; i == len(variants); free++ {
			if !slices.Contains(variants, free) {
				variants = append(variants, free)
			}
		}
		if err := p.openEntry(fingerprint, variants[i], change); err != nil {
			return err
		}
		found, err := p.check()
		if p.scope.Context.Err() != nil {
			err = context.Cause(p.scope.Context)
		}
		if found == nil && err == nil {
			return nil
		}
		if p.entry.Close(); err != nil {
			return err
		} else if change == nil {
			change = found
		}
	}
}

// openEntry finds what is stored and, if that is not everything, tries to become the writer.
func (p *diskPass) openEntry(fingerprint diskcache.Fingerprint, variant int, change *diskcache.Change) (err error) {
	if p.entry, err = diskcache.Open(p.disk.root, fingerprint, variant, p.scope.Notices.Log); err != nil {
		return err
	}
	p.entry.Reason = change
	p.disk.keep(p.entry.Hold())
	if p.adopt(); !p.finished {
		if err := p.entry.Claim(); err != nil {
			p.entry.Close()
			return err
		}
		if p.adopt(); p.finished {
			p.entry.Unclaim()
		}
	}
	return nil
}

// check returns why the stored elements are out of date, or nil.
func (p *diskPass) check() (*diskcache.Change, error) {
	empty := len(p.segments) == 0 && !p.finished
	before, inThisRun := p.disk.checked.of(p)
	if p.dependencies = p.entry.Dependencies; inThisRun && !empty && !p.reads.Nested() {
		return nil, nil
	}
	now, err := p.survey(false)
	if err != nil {
		return nil, err
	}
	if p.transparent = !now.Opaque; empty {
		p.dependencies = diskcache.Dependencies{Values: now.Values, Differed: p.differed}
		p.disk.checked.set(p, now.Values)
		return nil, nil
	}
	change, doubtful := p.compare(&now, before)
	if change == nil {
		change = p.checkReads(before != nil)
	}
	if change == nil && before == nil && p.entry.Unrecorded {
		if change = p.checkVersion1(); change == nil {
			now, err = p.survey(false) // The functions may have changed their own values.
		}
	}
	if change == nil && err == nil && p.mayCompute() && (doubtful || before == nil && now.Opaque || p.entry.Unrecorded && !now.Plain) {
		if change = p.compute(&now); change == nil {
			now, err = p.survey(false)
		}
	}
	if change == nil && err == nil {
		p.disk.checked.set(p, now.Values)
	}
	return change, err
}

// compare looks for a value that is not what the entry was made with. before is nil unless the dataset
// has used the entry. If it has, a change may be the functions' own work, such as a model that they
// load at their first call, and is only a reason for doubt.
func (p *diskPass) compare(now *survey, before map[string]string) (_ *diskcache.Change, doubtful bool) {
	for _, name := range slices.Sorted(maps.Keys(now.Values)) {
		digest := now.Values[name]
		was, stored := p.entry.Values[name]
		if !stored { // As when the fill imported its module.
			was = cmp.Or(before[name], digest)
		}
		switch {
		case digest == was:
		case before == nil || now.Constant[name] || stored && p.entry.Finished && !slices.Contains(p.entry.Changing, name):
			return &diskcache.Change{What: name}, false
		case digest != before[name]:
			doubtful = true
		}
	}
	return nil, doubtful
}

// checkReads looks at the files that the functions read, unless they are too many to look at again.
func (p *diskPass) checkReads(again bool) *diskcache.Change {
	total := 0
	for _, list := range p.entry.Reads {
		total += list.Reads
	}
	looks := !again || total <= mostFilesToWatch
	if !looks && !p.reads.Nested() {
		return nil
	}
	var all []diskcache.Read
	var roots []*rooted.Root
	for _, n := range p.scope.Node.Steps() {
		roots = append(roots, n.Roots...)
	}
	for _, list := range p.entry.Reads {
		reads, ok := p.entry.LoadReads(list)
		if !ok {
			return &diskcache.Change{What: "its list " + list.File + ", which is damaged"}
		} else if looks {
			if change := p.entry.Changed(p.scope.Context, reads, roots); change != nil {
				return change
			}
		}
		if p.reads.Nested() {
			all = append(all, reads...)
		}
	}
	p.reads.Inherit(all)
	return nil
}

// noteChanges is called when the input has ended, to learn which values the functions change themselves.
func (p *diskPass) noteChanges() error {
	now, err := p.survey(false)
	if err != nil {
		return err
	}
	p.dependencies.Values, p.dependencies.Changing = maps.Clone(p.dependencies.Values), nil
	for _, name := range slices.Sorted(maps.Keys(p.dependencies.Values)) {
		switch digest, known := now.Values[name]; {
		case digest == p.dependencies.Values[name]:
		case known && now.Constant[name]:
			p.dependencies.Values[name] = "" // The elements are of two values, so no value matches them.
		default:
			p.dependencies.Changing = append(p.dependencies.Changing, name)
		}
	}
	p.disk.checked.set(p, now.Values)
	return nil
}
