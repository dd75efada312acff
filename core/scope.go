package core

import (
	"context"
	"time"

	"headrace/core/admission"
	"headrace/core/launcher"
	"headrace/core/random"
	"headrace/core/tune"
)

// A Run is what all the stages of one iterator share.
type Run struct {
	admission.Controller // Its Memory and MemoryLimit, and the accounting.

	Threads   int
	Optimize  bool
	Seeded    bool  // The pipeline's seed was given, not drawn.
	Ranks     Ranks // Of the whole plan.
	Locations Locations
	Host      Host
	Notices   Notices

	local       launcher.Local
	chunkRows   int
	tuner       *tune.Tuner
	cores       chan struct{} // Holds a token for each native job that is running.
	abort       context.CancelCauseFunc
	stages      map[*Node]*tune.Stage
	resultTypes map[*Node]*ResultType
}

// A Scope is the setting in which one step is open. A step changes a copy to affect its inputs.
type Scope struct {
	*Run
	Context context.Context // Ends when the step is closed.
	Node    *Node
	Stage   *tune.Stage

	Seed, Epoch uint64
	Pass        uint64 // A hash of the passes of the enclosing repeats and interleaves.

	Ahead          bool // The step may work before it is asked, and in parallel.
	BatchRows      int  // The size of the batches that these elements are going into, or 0.
	Streams        int  // How many streams like this one are open at once, as in a mixture. See DivideMemory.
	Decoding       bool // The elements are going into decode_image, which makes them many times larger.
	Inner          bool // The step belongs to a dataset that a function returned.
	Splitting      bool // The elements are going into random_split, so their order must not be random.
	Sharding       bool // They are going into shard, so every process must draw the same order.
	IgnoringErrors bool // They are going into ignore_errors, so a failed one will not be raised.

	Hints      InputHints
	RankShare  *RankShare      // The part of its records that the next reader of files is to give.
	Corruption *CorruptionFlag // nil if no later step watches.

	ordinals ordinals
}

// DivideMemory says that the step keeps n streams open at once, which divide its part of the memory limit.
func (s *Scope) DivideMemory(n int) { s.Streams = min(max(s.Streams, 1)*n, 1<<30) }

// StreamOverhead is about what an open file takes that no account shows: goroutines, a parser and a
// decompressor in Go's heap.
const StreamOverhead = 160 << 10

// StreamBytes returns what each of the open streams may hold between its elements. Half of the limit is
// left for the jobs that are running, and the steps that follow.
func (s *Scope) StreamBytes() int64 {
	share := s.MemoryLimit / 2 / int64(max(s.Streams, 1))
	return max(share-StreamOverhead, share/4)
}

// OpenInput opens the step's first input.
func (s *Scope) OpenInput(at *Position) (Stream, error) { return s.Open(s.Node.Inputs[0], at) }

// ReadInput opens the step's first input under a cursor.
func (s *Scope) ReadInput(at *Position) (*Cursor, error) {
	input, err := s.OpenInput(at)
	if err != nil {
		return nil, err
	}
	return NewCursor(input, at), nil
}

// Open opens a dataset that feeds s's step, with its own cancellation and statistics.
func (s *Scope) Open(n *Node, at *Position) (Stream, error) {
	var counted []*tune.Stage
	stage := s.Stage
	if !s.Inner {
		// Steps that act on row numbers are one stage with their source, which does the work.
		for step := n; ; step = step.Inputs[0] {
			stage = s.stages[step]
			counted = append(counted, stage)
			if !step.Indexed || len(step.Inputs) != 1 {
				break
			}
		}
		// Such a step has already counted them, if it opens its input rather than its index.
		if s.Node != nil && s.Node.Indexed && len(s.Node.Inputs) == 1 {
			counted = nil
		}
	}
	stream, err := s.Branch(func(child *Scope) (Stream, error) {
		child.Node, child.Stage = n, stage
		if child.ordinals == nil {
			child.ordinals = numberRandomSteps(n)
		}
		return n.Op.Open(child, at)
	})
	if err != nil {
		return nil, err
	}
	if s.chunkRows > 0 {
		stream = &cutStream{NewCursor(stream, at), s.chunkRows}
	}
	return &measuredStream{stream, stage, s.Stage, counted}, nil
}

// Branch opens a stream in a copy of s whose context ends as soon as that stream is closed.
func (s *Scope) Branch(open func(*Scope) (Stream, error)) (Stream, error) {
	child := *s
	var cancel context.CancelCauseFunc
	child.Context, cancel = context.WithCancelCause(s.Context)
	stream, err := open(&child)
	if err != nil {
		cancel(ErrClosed)
		return nil, err
	}
	return &branchStream{stream, child.Context, cancel}, nil
}

type branchStream struct {
	input   Stream
	context context.Context
	cancel  context.CancelCauseFunc
}

func (s *branchStream) Next() (*Chunk, error) {
	select {
	case <-s.context.Done():
		return nil, context.Cause(s.context)
	default:
		return s.input.Next()
	}
}

func (s *branchStream) Close() {
	s.cancel(ErrClosed)
	s.input.Close()
}

// measuredStream moves the time of each call from the caller's stage to its own.
type measuredStream struct {
	Stream
	stage, caller *tune.Stage
	counted       []*tune.Stage
}

func (s *measuredStream) Next() (*Chunk, error) {
	start := tune.Now()
	c, err := s.Stream.Next()
	if s.stage != s.caller {
		spent := time.Since(start)
		s.stage.Worked(start, spent)
		s.caller.Waited(start, spent)
	}
	if err == nil && len(s.counted) > 0 {
		bytes := max(c.Size()-c.Tags.Len*TagBytes, 0)
		for _, stage := range s.counted {
			stage.AddElements(c.Len())
			stage.AddBytes(bytes)
		}
	}
	return c, err
}

type cutStream struct {
	*Cursor
	rows int
}

func (s *cutStream) Next() (*Chunk, error) { return s.Take(s.rows) }

// StepSeed returns the seed of the i-th of the node's random steps.
func (s *Scope) StepSeed(explicit *int64, i int) uint64 {
	if explicit != nil {
		return random.HashAll(uint64(*explicit))
	}
	return random.HashAll(s.Seed, uint64(s.ordinals[s.Node.original]+i))
}

// PassSeed returns StepSeed for this epoch and pass.
func (s *Scope) PassSeed(explicit *int64, i int) uint64 {
	return random.HashAll(s.StepSeed(explicit, i), s.Epoch, s.Pass)
}

// Blame returns the fault of a bad record.
func (s *Scope) Blame(origin Origin, cause string) *Error {
	return Errorf(DataError, "%s: %s", s.Locations.Describe(origin), sentence(cause))
}

func sentence(text string) string {
	if text == "" || text[len(text)-1] == '.' {
		return text
	}
	return text + "."
}
