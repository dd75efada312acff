package transform

import (
	"errors"
	"io"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/admission"
	"headrace/core/ops"
	"headrace/core/traits"
	"headrace/core/tune"
)

// Unique keeps the first element with each value, or with each value of some columns. Its position is the count
// of its input's elements so far. A restore reads those again, so no state holds the values.
type Unique struct {
	By ops.KeyColumns `json:"by"`
}

// Traits implements core.Op. It is no Subset, since the position of one is taken to be its input's.
func (*Unique) Traits() traits.Set { return traits.Set{Remembers: true} }

// Describe implements core.Op.
func (u *Unique) Describe(n *core.Node) error {
	if n.Length != 0 {
		n.Length = core.UnknownLength
	}
	n.Identify("by=%s", u.By)
	return u.By.Check(n.Element)
}

// Open implements core.Op.
func (u *Unique) Open(s *core.Scope, at *core.Position) (_ core.Stream, err error) {
	r := &uniqueRun{Unique: u, scope: s, held: s.Reserve(), short: map[shortKey]struct{}{}, long: map[string]struct{}{}}
	if err := at.Read(&r.replayed); err != nil {
		return nil, err
	}
	s.BatchRows = 0
	r.input, err = ops.OpenAhead(s, nil)
	return ops.Produce(r.next, r.close), err
}

// A shortKey is padded with zeros. That makes no two equal, since no key of a type begins with another.
// Its map has no pointers for Go's collector to follow.
type shortKey [16]byte

// What an entry takes in a map that has just grown, beside the bytes of a long key.
const (
	shortEntryBytes = 42
	longEntryBytes  = 72
)

type uniqueRun struct {
	*Unique
	scope          *core.Scope
	input          core.Stream
	read, replayed int64

	short map[shortKey]struct{}
	long  map[string]struct{}
	key   []byte
	held  admission.Reservation
	bytes int
}

func (r *uniqueRun) next(emit core.Emit) error {
	c, err := r.input.Next()
	if errors.Is(err, io.EOF) && r.read < r.replayed {
		return core.ErrPosition
	} else if err != nil {
		return err
	}
	defer c.Release()
	before := r.read
	c.Mark, r.read = core.Counting(before), before+int64(c.Len())
	if c.Fault != nil {
		if before >= r.replayed {
			emit(c.Retain())
		}
		return nil
	}
	rows := c.Rows(r.scope.Memory)
	defer rows.Release()
	keys, err := r.By.Of(&rows)
	if err != nil {
		return misused(r.scope, err)
	}
	var kept []column.Pick
	grown := 0
	for row := range rows.Len {
		r.key = keys.Append(r.key[:0], row)
		bytes := r.add(r.key)
		if grown += bytes; bytes > 0 && before+int64(row) >= r.replayed {
			kept = append(kept, column.Pick(row))
		}
	}
	r.bytes += grown
	if r.scope.Memory.Charge(int64(grown)); !r.held.Grow(grown) {
		return core.Errorf(core.MemoryError, "unique: the values that it has seen passed the memory limit of %s at %d. "+
			"Compare a short column, such as an id or a hash, with by=, or raise memory_limit.",
			tune.FormatBytes(r.scope.MemoryLimit), len(r.short)+len(r.long))
	}
	ops.EmitKept(r.scope, c, kept, emit)
	return nil
}

// add returns the bytes that a key takes from now on, or 0 if it has been seen.
func (r *uniqueRun) add(key []byte) int {
	var short shortKey
	if len(key) <= len(short) {
		copy(short[:], key)
		before := len(r.short)
		r.short[short] = struct{}{}
		return (len(r.short) - before) * shortEntryBytes
	}
	if _, seen := r.long[string(key)]; seen {
		return 0
	}
	r.long[string(key)] = struct{}{}
	return longEntryBytes + len(key)
}

func (r *uniqueRun) close() {
	r.input.Close()
	r.held.Clear()
	r.scope.Memory.Charge(-int64(r.bytes))
	r.short, r.long = nil, nil
}
