// Package describe has the step that reads a whole dataset, and yields its statistics.
package describe

import (
	"errors"
	"fmt"
	"sync"

	"headrace/arrowio/column"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/summary"
	"headrace/core/traits"
)

// Describe yields one string: the JSON of a summary.Summary of its input's examples. Its position is the count so far.
type Describe struct {
	MaxVocabulary int `json:"max_vocabulary"`
}

// DefaultVocabulary is the default of MaxVocabulary. A column of so many integers takes 4 MiB.
const DefaultVocabulary = 100_000

const largestVocabulary = 1 << 31

// Traits implements core.Op.
func (*Describe) Traits() traits.Set { return traits.Set{} }

// Describe implements core.Op.
func (d *Describe) Describe(n *core.Node) error {
	if d.MaxVocabulary < 0 || d.MaxVocabulary > largestVocabulary {
		return fmt.Errorf("max_vocabulary is %d; it must be from 0 to 2^31", d.MaxVocabulary)
	} else if n.Length == core.Infinite {
		return errors.New("the dataset repeats for ever. Describe it before repeat(), or after take(n)")
	}
	n.Identify("%d", d.MaxVocabulary)
	n.Element, n.Depth, n.Length, n.Ranks = column.Scalar(column.String), 0, 1, core.Ranks{}
	return nil
}

// Open implements core.Op.
func (d *Describe) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	var done int64
	if at.Read(&done) != nil || done > 1 {
		return nil, core.ErrPosition
	} else if done == 1 {
		return core.StreamOf(), nil
	}
	return core.Lazy(func() (core.Stream, error) {
		text, err := d.summarize(s)
		if errors.Is(err, summary.ErrMemory) {
			return nil, core.Errorf(core.MemoryError, "describe: %s. Lower max_vocabulary, select() fewer columns, "+
				"or raise with_options(memory_limit=).", err)
		} else if err != nil {
			return nil, err
		}
		result := &core.Chunk{Data: column.FromStrings(s.Memory, column.String, [][]byte{text}), Mark: core.Counting(0)}
		return core.StreamOf(ops.NewTagger(s, "", ops.ElementsOf(s.Node.Name)).LabelFrom(s, result, 0)), nil
	}), nil
}

func (d *Describe) summarize(s *core.Scope) ([]byte, error) {
	var mu sync.Mutex
	held := s.Reserve()
	total := summary.New(s.Memory, d.MaxVocabulary, func(bytes int) bool {
		mu.Lock()
		defer mu.Unlock()
		return held.Grow(bytes)
	})
	defer total.Release()
	if t := s.Node.Inputs[0].Example(); t != nil {
		if err := total.Declare(t); err != nil {
			return nil, blame(err)
		}
	}
	pass, err := s.Branch(func(s *core.Scope) (core.Stream, error) {
		s.BatchRows, s.IgnoringErrors = 0, false
		input, err := ops.OpenAhead(s, nil)
		if err != nil {
			return nil, err
		}
		return s.Start(s.NativeWork(func() (core.Job, error) {
			c, err := input.Next()
			if err != nil {
				return nil, err
			} else if c.Fault != nil {
				return nil, c.Fault
			}
			return func(core.Emit) error {
				defer c.Release()
				return blame(addExamples(s, total, &c.Data, c.Depth))
			}, nil
		}, input.Close)), nil
	})
	if err == nil {
		err = ops.Drain(pass)
	}
	if err != nil {
		return nil, err
	}
	return total.JSON(), nil
}

// addExamples takes batches of batches apart. The rows of a plain batch are its examples already.
func addExamples(s *core.Scope, to *summary.Summary, rows *column.Column, depth int) error {
	if depth <= 1 {
		return to.Add(rows)
	}
	members, _, err := column.Unstack(s.Memory, rows)
	if err != nil {
		return err
	}
	defer members.Release()
	return addExamples(s, to, &members, depth-1)
}

func blame(err error) error {
	if err == nil || errors.Is(err, summary.ErrMemory) {
		return err
	}
	return core.Errorf(core.PlanError, "describe: %s", err)
}
