package core

// demand is how a parallel stage stands between its feeder and its consumer. It decides when the next
// job may start, and tells the tuner who waits for whom. The stage's lock guards it.
type demand struct {
	unasked       bool // The stage is patient, and the consumer has not asked yet.
	wanted        bool // The consumer has asked, and nothing is ready.
	full          bool // The feeder waits for room in the window.
	shortOfMemory bool // It waits for the run's memory.
	wasFull       bool // It has waited for room since the consumer last waited.
	ready         int  // How many jobs at the head of the window have finished.
	depth         int  // How many the window had when it was last full.
	mostRunning   int  // The most jobs that have run at once.
	open, stalled bool // As the dial has been told.
}

// awaitRoom returns the slot of the next job, or nil if this worker is to end.
func (p *Parallel) awaitRoom() *slot {
	for p.scope.Context.Err() == nil {
		if next, over := p.claim(); next != nil || over {
			return next
		}
		_ = await(p.scope.Context, p.room, nil)
	}
	return nil
}

func (p *Parallel) claim() (next *slot, over bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fed || p.started > p.limits.workers {
		p.started--
		p.idle--
		return nil, true
	}
	p.fullAt = len(p.window)
	room := p.hasRoom()
	p.setFull(!room && p.windowFull())
	if p.shortOfMemory = !room && !p.full; !room {
		return nil, false
	}
	next = &slot{promised: p.expected(), takesCore: p.limits.takesCore}
	p.promise(next.promised)
	p.mostRunning = max(p.mostRunning, p.started-p.idle+1)
	return next, false
}

// endPatience opens the whole window. That it was full says nothing of how deep it should be.
func (p *Parallel) endPatience() {
	if p.unasked {
		p.unasked, p.full, p.wasFull = false, false, false
		p.room.raise()
	}
}

func (p *Parallel) hasRoom() bool {
	return len(p.window) == 0 && p.wanted || !p.windowFull() && p.scope.affords(p.expected(), p.wanted)
}

func (p *Parallel) windowFull() bool {
	l, jobs := &p.limits, len(p.window)
	return jobs >= l.jobs || p.unasked && jobs > 0 || p.work.Elements > 0 && p.elements >= p.work.Elements ||
		l.bytes > 0 && p.bytes >= l.bytes && jobs > l.workers
}

// expected returns how much memory the next job will need.
func (p *Parallel) expected() int64 {
	if known := p.jobBytes.Load(); known > 0 {
		if p.started-p.idle < p.mostRunning {
			return known // It will reuse the host's memory that an earlier job left behind.
		}
		return known * p.work.copies()
	}
	return min(int64(p.work.Guess)*p.work.copies(), p.scope.MemoryLimit/8)
}

func (p *Parallel) promise(bytes int64) {
	if p.work.fetches {
		p.scope.ledger.fetching.Add(bytes)
	} else {
		p.scope.Promise(bytes)
	}
}

// flip sets a flag, and returns the change to a count of such flags.
func flip(flag *bool, to bool) int {
	was := *flag
	switch *flag = to; {
	case was == to:
		return 0
	case to:
		return 1
	}
	return -1
}

func (p *Parallel) setOpen(open bool) {
	if p.work.dial != nil {
		p.work.dial.Open.Add(flip(&p.open, open))
	}
}

func (p *Parallel) setWanted(wanted bool) {
	change := flip(&p.wanted, wanted)
	if change == 0 {
		return
	}
	if p.work.delivers {
		p.scope.tuner.waiting.Add(change)
	}
	p.wasFull = p.wasFull && wanted
	p.updateStall()
}

func (p *Parallel) setFull(full bool) {
	if p.full = full; full {
		p.wasFull, p.depth = true, len(p.window)
	}
	p.updateStall()
}

func (p *Parallel) updateStall() {
	if change := flip(&p.stalled, p.open && p.wanted && (p.full || p.wasFull)); change != 0 {
		p.work.dial.Stalled.Add(change)
	}
}
