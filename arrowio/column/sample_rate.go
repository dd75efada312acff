package column

// Audio is floats that carry their sample rate. As with a mask, the mark is on the type of the numbers, so batching and
// padding keep it. Time runs along the last axis.

// MaxSampleRate is the highest rate that a type can carry, in Hz.
const MaxSampleRate = 1 << 24

// SampleRate returns the rate of the audio beneath t's lists and tensors in Hz, or 0 if there is none.
func (t *Type) SampleRate() int {
	for t.Elem != nil {
		t = t.Elem
	}
	return t.Rate
}

// WithSampleRate returns t with the floats beneath its lists and tensors marked as audio, or with 0 as plain numbers.
// A type that holds anything else is returned as it is.
func (t *Type) WithSampleRate(hz int) *Type {
	switch {
	case t.SampleRate() == hz:
		return t
	case t.Elem != nil:
		return t.around(t.Elem.WithSampleRate(hz))
	case t.Kind.Float():
		return intern(Type{Kind: t.Kind, Rate: hz})
	}
	return t
}

// ratesClash reports whether two types of number are audio at different rates.
func ratesClash(x, y *Type) bool { return x.Rate != y.Rate && x.Rate != 0 && y.Rate != 0 }
