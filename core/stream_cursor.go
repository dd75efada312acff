package core

import (
	"errors"
	"time"
)

// A Cursor reads a stream in pieces of the caller's choosing, and knows where it stands.
type Cursor struct {
	input Stream
	head  *Chunk
	used  int
	point Point
	err   error
}

// NewCursor takes over a stream that was opened at a position.
func NewCursor(input Stream, at *Position) *Cursor { return &Cursor{input: input, point: PointAt(at)} }

// Point returns the point after the last element taken.
func (c *Cursor) Point() Point { return c.point }

// Peek waits for an element, and returns it as a borrowed chunk and a place in that chunk.
// An error is returned again by every later call.
func (c *Cursor) Peek() (head *Chunk, first int, err error) {
	if c.head == nil && c.err == nil {
		c.head, c.err = c.input.Next()
	}
	return c.head, c.used, c.err
}

// Buffered is Peek without the wait: head is nil if no element is in hand.
func (c *Cursor) Buffered() (head *Chunk, first int) { return c.head, c.used }

// Ready is Buffered, but also takes a chunk that a parallel stage has finished.
func (c *Cursor) Ready() *Chunk { return c.ReadyWithin(0) }

// ReadyWithin is Ready, but gives the stage some time.
func (c *Cursor) ReadyWithin(timeout time.Duration) *Chunk {
	stage, ok := c.input.(*Parallel)
	switch {
	case !ok || c.head != nil || c.err != nil:
	case timeout <= 0:
		c.head, c.err = stage.poll()
	default:
		if c.head, c.err = stage.NextWithin(timeout); errors.Is(c.err, ErrTimeout) {
			c.err = nil
		}
	}
	return c.head
}

// Take returns 1 to most elements. It never waits for more once it has one.
func (c *Cursor) Take(most int) (*Chunk, error) {
	head, first, err := c.Peek()
	if err != nil {
		return nil, err
	}
	if first == 0 && head.Len() <= most {
		c.head, c.point = nil, head.Mark.After(head.Len()-1)
		return head, nil
	}
	n := min(most, head.Len()-first)
	part := head.Slice(first, first+n)
	c.Advance(n)
	return part, nil
}

// Advance passes over n of the elements in hand.
func (c *Cursor) Advance(n int) {
	c.used += n
	c.point = c.head.Mark.After(c.used - 1)
	if c.used == c.head.Len() {
		c.head.Release()
		c.head, c.used = nil, 0
	}
}

// Skip passes over n elements, or returns the error that came first.
func (c *Cursor) Skip(n int64) error {
	for n > 0 {
		head, first, err := c.Peek()
		if err != nil {
			return err
		}
		step := min(n, int64(head.Len()-first))
		c.Advance(int(step))
		n -= step
	}
	return nil
}

// Close closes the stream.
func (c *Cursor) Close() {
	c.input.Close()
	if c.head != nil {
		c.head.Release()
	}
}
