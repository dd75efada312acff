package column

// Frames is the mark on the floats of a spectrogram, whose last two axes are its features and its frames in either
// order. It has the number of features, and not an axis, so that it stays true when the two are swapped.
type Frames struct {
	SampleRate int
	Hop        int // In samples.
	Features   int
}

// Framing returns the mark on the floats beneath t's lists and tensors, which is zero if they have none.
func (t *Type) Framing() Frames {
	for t.Elem != nil {
		t = t.Elem
	}
	return t.Frames
}

// IsFrames reports whether t is marked as a spectrogram.
func (t *Type) IsFrames() bool { return t.Framing() != Frames{} }

// AsFrames returns t with the floats beneath its lists and tensors marked as a spectrogram's, or with the zero Frames as
// not. A type that holds anything else is returned as it is.
func (t *Type) AsFrames(f Frames) *Type {
	switch {
	case t.Framing() == f:
		return t
	case t.Elem != nil:
		return t.around(t.Elem.AsFrames(f))
	case t.Kind.Float():
		return intern(Type{Kind: t.Kind, Frames: f})
	}
	return t
}

// TimeAxis returns the axis along which time runs in audio or in a spectrogram, and how many of its steps make a
// second. It fails for any other type, and for a spectrogram that always has as many frames as features.
func (t *Type) TimeAxis() (axis int, perSecond float64, ok bool) {
	if t.Elem == nil {
		return 0, 0, false
	}
	last, f := max(len(t.Shape), 1)-1, t.Elem.Frames
	switch {
	case t.Elem.Rate != 0:
		return last, float64(t.Elem.Rate), true
	case f.Hop == 0 || last == 0 || (t.Shape[last] == f.Features) == (t.Shape[last-1] == f.Features):
		return 0, 0, false
	case t.Shape[last] == f.Features:
		last--
	}
	return last, float64(f.SampleRate) / float64(f.Hop), true
}
