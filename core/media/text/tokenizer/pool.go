package tokenizer

import (
	"sync"

	"headrace/arrowio/mem"
	"headrace/core/media/text/wordcache"
)

// A pool keeps a tokenizer's encoders from one chunk to the next, and between runs, so their word caches stay warm.
//
//  1. Each run that has the tokenizer open is charged for all the encoders, once however many of its steps use it.
//  2. Together they stay within the smallest budget of those runs. An encoder that does not fit is dropped.
type pool struct {
	mu    sync.Mutex
	idle  []*Encoder
	bytes int
	runs  map[*mem.Account]*run
}

type run struct{ steps, budget, threads int }

// partOfLimit gives the encoders an eighth of the memory limit.
const partOfLimit = 8

// Open charges the tokenizer's encoders to a run's account, and bounds them by its memory limit, until done is called.
func (t *Tokenizer) Open(a *mem.Account, threads int) (done func()) {
	p := &t.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs[a] == nil {
		a.Charge(int64(p.bytes))
		p.runs[a] = &run{budget: int(a.MemoryLimit / partOfLimit), threads: max(threads, 1)}
		p.shrink()
	}
	p.runs[a].steps++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.runs[a].steps--; p.runs[a].steps == 0 {
			delete(p.runs, a)
			a.Charge(-int64(p.bytes))
		}
	}
}

// Borrow returns an encoder for one thread, which must pass it to Return.
func (t *Tokenizer) Borrow() (e *Encoder) {
	p := &t.pool
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		e, p.idle[last], p.idle = p.idle[last], nil, p.idle[:last]
	}
	limit := wordcache.BestLimit
	for _, r := range p.runs {
		limit = min(limit, r.budget/r.threads/4*3) // The rest is for its scratch.
	}
	p.mu.Unlock()
	if e == nil {
		e = t.newEncoder()
	}
	e.cache.SetLimit(limit)
	return e
}

// Return takes back an encoder.
func (t *Tokenizer) Return(e *Encoder) {
	e.dropLargeScratch()
	p := &t.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count(e, e.bytes())
	p.idle = append(p.idle, e)
	p.shrink()
}

// count records what an encoder holds now.
func (p *pool) count(e *Encoder, bytes int) {
	if change := bytes - e.counted; change != 0 {
		p.bytes, e.counted = p.bytes+change, bytes
		for a := range p.runs {
			a.Charge(int64(change))
		}
	}
}

// shrink drops the encoders that have been idle longest, until the rest fit.
func (p *pool) shrink() {
	for _, r := range p.runs {
		for p.bytes > r.budget && len(p.idle) > 0 {
			p.idle[0].cache.Release()
			p.count(p.idle[0], 0)
			p.idle[0], p.idle = nil, p.idle[1:]
		}
	}
}
