package core

// flowControl decides when a parallel stage's next job may start, and tells the tuner who waits for whom.
// The stage's lock guards it.
type flowControl struct {
	unasked       bool // The stage starts slowly, and the consumer has not asked yet.
	wanted        bool // The consumer has asked, and nothing is ready.
	full          bool // The feeder waits for room in the window.
	shortOfMemory bool // It waits for the run's memory.
	wasFull       bool // It has waited for room since the consumer last waited.
	ready         int  // How many jobs at the head of the window have finished.
	depth         int  // How many the window had when it was last full.
	mostRunning   int  // The most jobs that have run at once.
	open, stalled bool // As the tunable has been told.
}

// awaitRoom returns the slot of the next job, or nil if this worker is to end.
func (p *Parallel) awaitRoom() *slot {
	for p.scope.Context.Err() == nil {
		if next, over := p.nextSlot(); next != nil || over {
			return next
		}
		_ = await(p.scope.Context, p.room, nil)
	}
	return nil
}

func (p *Parallel) nextSlot() (next *slot, over bool) {
	p.mu.Lock()
	defer p.unlock()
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
	next = &slot{takesCore: p.limits.takesCore}
	granted := p.expected()
	if p.work.claims && !p.scope.Affords(granted, p.wanted) {
		granted = 0 // The job starts only because it must, so it has to ask for all that it claims.
	}
	next.memory = JobMemory{stage: p, slot: next, grant: p.scope.NewGrant(granted, p.work.fetches)}
	p.mostRunning = max(p.mostRunning, p.started-p.idle+1)
	return next, false
}

// endSlowStart opens the whole window. That it was full says nothing of how deep it should be.
func (p *Parallel) endSlowStart() {
	if p.unasked {
		p.unasked, p.full, p.wasFull = false, false, false
		p.wakesFeeder = true
	}
}

func (p *Parallel) hasRoom() bool {
	return len(p.window) == 0 && p.wanted || !p.windowFull() && p.withinStreamBytes() && p.scope.Affords(p.expected(), p.wanted)
}

// withinStreamBytes keeps the first of many streams from reading ahead into the memory that the others
// will need in order to give anything at all.
func (p *Parallel) withinStreamBytes() bool {
	if p.scope.Streams <= 1 || !p.work.Native && p.jobBytes.Load() == 0 {
		return true
	}
	return int64(p.bytes)+int64(p.started-p.idle+1)*p.expected() <= p.scope.StreamBytes()/2
}

func (p *Parallel) windowFull() bool {
	l, jobs := &p.limits, len(p.window)
	return jobs >= l.jobs || p.unasked && jobs > 0 || p.work.Elements > 0 && p.elements >= p.work.Elements ||
		l.bytes > 0 && p.bytes >= l.bytes && jobs > l.workers
}

// expected returns how much memory the next job will need.
func (p *Parallel) expected() int64 {
	if known := p.jobBytes.Load(); known > 0 {
		if p.started-p.idle < p.mostRunning && known < LargestKept {
			return known // It will reuse the host's memory that an earlier job left behind.
		}
		return known * p.work.copies()
	}
	if p.work.Native {
		return min(int64(p.work.GuessBytes), p.scope.MemoryLimit/8)
	}
	return int64(p.work.GuessBytes) * p.work.copies()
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
	if p.work.tunable != nil {
		p.work.tunable.Open.Add(flip(&p.open, open))
	}
}

func (p *Parallel) setWanted(wanted bool) {
	change := flip(&p.wanted, wanted)
	if change == 0 {
		return
	}
	if p.work.delivers {
		p.scope.tuner.ConsumerWaiting.Add(change)
		p.scope.SetConsumerWaiting(wanted)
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
		p.work.tunable.Stalled.Add(change)
	}
}
