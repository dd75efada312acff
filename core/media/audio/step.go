// Package audio defines the expressions on sound. Audio is float32 of the shape (samples,) or (channels, samples), and its
// type carries its sample rate.
//
// Neighbouring steps compile to one chain of signals, in which each asks the one before it only for the samples that it
// needs. A chain gives the same bytes as its steps run one at a time, except that a crop of Opus may differ slightly.
package audio

import (
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/audio/planar"
)

// A step is an expression from audio to audio. It embeds inChain, and is added by register.
type step interface {
	expr.Op
	// check looks at the arguments alone.
	check() error
	// plan updates what is known of the audio, and returns the work for each clip.
	plan(l *layout) (action, error)
}

// An action returns what a step makes of one clip. g is the clip's generator if the step is random.
type action func(w *workspace, in signal, g expr.Generator) (signal, error)

// A layout is what is known of every clip before any is seen.
type layout struct {
	rate  int
	shape []int
}

func (l *layout) samples() *int { return &l.shape[len(l.shape)-1] }

// An origin returns the signal at which a row's chain begins.
type origin func(w *workspace, in *column.Column, row int) (signal, error)

// A chain is a compiled run of steps.
type chain struct {
	layout
	origin     origin
	actions    []action
	draws      []*expr.Draws // Of each action, or nil.
	maxSamples int
}

func register(d expr.Definition) {
	d.Operands, d.Fuses = 1, true
	expr.Register(d)
}

// inChain gives a step its Check and Compile.
type inChain struct{}

// Check implements expr.Checker.
func (inChain) Check(n *expr.Node) error {
	if err := n.Op.(step).check(); err != nil {
		return n.Blame(err)
	}
	return nil
}

// Compile makes one chain of the call and the steps before it.
func (inChain) Compile(c *expr.Call) (*expr.Value, error) { return compileChain(c) }

func compileChain(c *expr.Call) (*expr.Value, error) {
	var steps []*expr.Node
	n := c.Node
	for ; isStep(n); n = n.Operands[0] {
		steps = append(steps, n)
	}
	slices.Reverse(steps)
	decoding, decodes := n.Op.(*decodeAudio)
	first, begin := n, decoding.begin
	if decodes {
		n = n.Operands[0]
	} else {
		first, begin = steps[0], beginAtSamples
	}
	source, err := c.Compile(n)
	if err == nil && decodes {
		source, err = source.Files()
	}
	if err != nil {
		return nil, err
	}
	p, err := begin(source)
	if err != nil {
		return nil, first.Blame(err)
	}
	for _, s := range steps {
		act, err := s.Op.(step).plan(&p.layout)
		if err == nil {
			err = kernel.CheckSize(p.shape)
		}
		if err != nil {
			return nil, s.Blame(err)
		}
		p.actions, p.draws = append(p.actions, act), append(p.draws, s.Draws())
	}
	t := column.TensorOf(column.Scalar(column.Float32).WithSampleRate(p.rate), p.shape...)
	return source.Derive(t, func(r *expr.Run, in *column.Column, dst mem.Buffer) (column.Column, error) {
		return p.run(r, in, t, dst)
	}), nil
}

func isStep(n *expr.Node) bool {
	_, ok := n.Op.(step)
	return ok
}

// run first learns each row's length, so that the result is claimed and taken once, and no row is moved.
func (p *chain) run(r *expr.Run, in *column.Column, t *column.Type, dst mem.Buffer) (column.Column, error) {
	w := &workspace{account: r.Account, maxSamples: p.maxSamples}
	signals, shapes, total := make([]signal, in.Len), kernel.ShapeList{Type: t}, 0
	for row := range signals {
		s, err := p.signal(w, r, in, row)
		if err != nil {
			return column.Column{}, blameRow(row, err)
		}
		shapes.Add([]int{s.channels, s.length}[2-len(p.shape):])
		signals[row], total = s, total+s.channels*s.length
	}
	if err := kernel.ClaimItems(r.Account, t.Elem, total, dst); err != nil {
		return column.Column{}, err
	}
	out := column.Column{Type: t, Len: in.Len, Children: []column.Column{kernel.Allocate(r.Account, t.Elem, total, dst)}}
	rest := mem.View[float32](out.Children[0].Data)
	for row, s := range signals {
		if err := s.readPadded(0, planar.Over(rest, s.channels, s.length)); err != nil {
			out.Release()
			return column.Column{}, blameRow(row, err)
		}
		rest = rest[s.channels*s.length:]
	}
	shapes.Describe(r.Account, &out)
	return out, nil
}

func (p *chain) signal(w *workspace, r *expr.Run, in *column.Column, row int) (signal, error) {
	if in.IsNull(row) {
		return signal{}, errNull
	}
	s, err := p.origin(w, in, row)
	for i := 0; i < len(p.actions) && err == nil; i++ {
		var g expr.Generator
		if p.draws[i] != nil {
			g = p.draws[i].Generator(r, row)
		}
		s, err = p.actions[i](w, s, g)
	}
	if err == nil {
		err = w.checkSize(s.channels, s.length)
	}
	return s, err
}

var errNull = errors.New(`is null, where audio is expected. If a Hugging Face column holds only paths, decode its ["path"].read_file(root)`)

// blameRow makes a row's error of any that is the data's fault.
func blameRow(row int, err error) error {
	if refused := (*refusal)(nil); errors.As(err, &refused) {
		return refused.cause
	} else if errors.As(err, new(*expr.PlanError)) {
		return err
	}
	return kernel.RowErrorf(row, "%s", err)
}

func checkRate(hz int) error {
	if hz < 1 || hz > column.MaxSampleRate {
		return fmt.Errorf("sample_rate is %d; it must be a rate in Hz from 1 to %d, such as 16000", hz, column.MaxSampleRate)
	}
	return nil
}
