package audio

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/expr/kernel"
	"headrace/core/media/audio/codec"
	"headrace/core/media/audio/planar"
)

func init() {
	register(expr.Definition{Name: "decode_audio", Op: &decodeAudio{Mono: true, MaxSamples: defaultMaxSamples}, Decodes: true})
}

type decodeAudio struct {
	SampleRate *int `json:"sample_rate"`
	Mono       bool `json:"mono"`
	MaxSamples int  `json:"max_samples" expr:"neutral"` // It may be raised before a restore, as a reader's limits may.

	rate *atomic.Int64 // Of the result. It is 0 until SampleRate or a first file has told it.
}

func (o *decodeAudio) Check(n *expr.Node) error {
	o.rate = new(atomic.Int64)
	if o.MaxSamples < 1 || o.MaxSamples > math.MaxInt32 {
		return n.Blame(fmt.Errorf("max_samples is %d; it must be from 1 to 2^31 - 1, which is the most that a tensor holds", o.MaxSamples))
	}
	if o.SampleRate != nil {
		if err := checkRate(*o.SampleRate); err != nil {
			return n.Blame(err)
		}
		o.rate.Store(int64(*o.SampleRate))
	}
	return nil
}

// Learns implements expr.Learner.
func (o *decodeAudio) Learns() bool { return o.SampleRate == nil }

// Learned implements expr.Learner.
func (o *decodeAudio) Learned() bool { return o.rate.Load() != 0 }

// LearnedRate implements expr.RateLearner.
func (o *decodeAudio) LearnedRate() int { return int(o.rate.Load()) }

// Learn implements expr.Learner.
func (o *decodeAudio) Learn(files *column.Column) error {
	if files = expr.FileColumn(files.Flat()); files.Type.Kind != column.Bytes || files.Len == 0 {
		return &expr.PlanError{Message: "decode_audio: " + errNotAFile(files.Type, files.Type).Error()}
	} else if files.IsNull(0) {
		return kernel.RowErrorf(0, "%s", errNull)
	}
	file, err := codec.Open(files.BytesAt(0))
	if err != nil {
		return kernel.RowErrorf(0, "%s", err)
	}
	o.rate.CompareAndSwap(0, int64(file.Rate))
	return nil
}

func (o *decodeAudio) Compile(c *expr.Call) (*expr.Value, error) { return compileChain(c) }

func errNotAFile(name fmt.Stringer, t *column.Type) error {
	cure := "it takes the bytes of an audio file"
	if t.Kind == column.String {
		cure += ", which read_file() gives for a path"
	} else if t.FieldIndex("array") >= 0 {
		cure += `. For samples that are decoded already, use ["array"].as_audio(sample_rate)`
	}
	return fmt.Errorf("it cannot be applied to %s; %s", name, cure)
}

// begin starts a chain at files.
func (o *decodeAudio) begin(files *expr.Value) (*chain, error) {
	if files.Type.Kind != column.Bytes {
		return nil, errNotAFile(files, files.Type)
	} else if !o.Learned() {
		return nil, errors.New("the files' rate cannot be learnt here. Pass sample_rate=")
	}
	shape := []int{column.Unknown, column.Unknown}
	if o.Mono {
		shape = shape[1:]
	}
	return &chain{layout: layout{o.LearnedRate(), shape}, origin: o.open, maxSamples: o.MaxSamples}, nil
}

func (o *decodeAudio) open(w *workspace, files *column.Column, row int) (signal, error) {
	file, err := codec.Open(files.BytesAt(row))
	if err != nil {
		return signal{}, err
	}
	rate := o.LearnedRate()
	if file.Rate != rate && o.Learns() {
		return signal{}, &expr.PlanError{Row: new(row), Message: fmt.Sprintf("decode_audio: this file is at %d Hz, and an earlier one "+
			"at %d Hz. Pass sample_rate= to resample them all to one rate", file.Rate, rate)}
	}
	s := signal{file.Channels, file.Length, func(from int, dst planar.Samples) error { return file.Read(w, from, dst) }}
	if o.Mono {
		s.channels = 1
	}
	return resampled(w, s, file.Rate, rate)
}
