package core

import "io"

// A Stream is one step of one run. One goroutine at a time uses it.
type Stream interface {
	// Next returns a chunk of at least one element, which the caller must release, or io.EOF.
	// Any other error ends the run. After an error, it is not called again.
	Next() (*Chunk, error)

	// Close frees the stream and its inputs, and waits for their goroutines.
	Close()
}

// Emit consumes a finished chunk.
type Emit func(*Chunk)

// Each returns the stream of whatever step emits for each of input's chunks, which it consumes.
func Each(input Stream, step func(*Chunk, Emit) error) Stream {
	return &eachStream{input: input, step: step}
}

type eachStream struct {
	input Stream
	step  func(*Chunk, Emit) error
	ready []*Chunk
	err   error
}

func (s *eachStream) Next() (*Chunk, error) {
	for len(s.ready) == 0 {
		if s.err != nil {
			return nil, s.err
		}
		var c *Chunk
		if c, s.err = s.input.Next(); s.err == nil {
			s.err = s.step(c, func(out *Chunk) { s.ready = append(s.ready, out) })
		}
	}
	return shift(&s.ready), nil
}

func (s *eachStream) Close() {
	s.input.Close()
	ReleaseAll(s.ready)
}

// shift removes the head of a queue, and leaves no pointer to it behind.
func shift[T any](queue *[]T) T {
	head := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	return head
}

// Lazy returns a stream that calls open at its first Next, on that caller's goroutine.
func Lazy(open func() (Stream, error)) Stream { return &lazyStream{open: open} }

type lazyStream struct {
	open   func() (Stream, error)
	opened Stream
}

// start opens the stream, unless it is open.
func (s *lazyStream) start() error {
	if s.opened != nil {
		return nil
	}
	opened, err := s.open()
	if err == nil {
		s.opened = opened
	}
	return err
}

func (s *lazyStream) Next() (*Chunk, error) {
	if err := s.start(); err != nil {
		return nil, err
	}
	return s.opened.Next()
}

func (s *lazyStream) Close() {
	if s.opened != nil {
		s.opened.Close()
	}
}

// StreamOf consumes chunks, and returns their stream.
func StreamOf(chunks ...*Chunk) Stream { return &sliceStream{chunks} }

type sliceStream struct{ chunks []*Chunk }

func (s *sliceStream) Next() (*Chunk, error) {
	if len(s.chunks) == 0 {
		return nil, io.EOF
	}
	return shift(&s.chunks), nil
}

func (s *sliceStream) Close() { ReleaseAll(s.chunks) }

// OnClose returns input with a function that runs after it has closed.
func OnClose(input Stream, after func()) Stream { return &closingStream{input, after} }

type closingStream struct {
	Stream
	after func()
}

func (s *closingStream) Close() {
	s.Stream.Close()
	s.after()
}
