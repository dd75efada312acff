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

// ratesClash reports whether two types of number are audio at different rates, or the features of such audio.
func ratesClash(x, y *Type) bool {
	differ := func(a, b int) bool { return a != b && a != 0 && b != 0 }
	return differ(x.Rate, y.Rate) || differ(x.Frames.SampleRate, y.Frames.SampleRate)
}

// RatesDiffer reports whether two types have such numbers in the same place.
func RatesDiffer(x, y *Type) bool {
	if x.Elem != nil && y.Elem != nil {
		return RatesDiffer(x.Elem, y.Elem)
	}
	for i, f := range x.Fields {
		if !x.Tuple {
			i = y.FieldIndex(f.Name)
		}
		if 0 <= i && i < len(y.Fields) && RatesDiffer(f.Type, y.Fields[i].Type) {
			return true
		}
	}
	return ratesClash(x, y)
}
