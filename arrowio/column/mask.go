package column

import "slices"

// A mask is an image of class numbers, which must never be blended. The mark is on the type of the
// numbers, so whatever only regroups them, as batching and padding do, keeps it.

// IsMask reports whether the items beneath t's lists and tensors are those of a mask.
func (t *Type) IsMask() bool {
	for t.Elem != nil {
		t = t.Elem
	}
	return t.Mask
}

// AsMask returns t with the numbers beneath its lists and tensors marked as a mask's, or as not.
// A type that holds anything else is returned as it is.
func (t *Type) AsMask(mask bool) *Type {
	switch {
	case t.IsMask() == mask:
		return t
	case t.Elem != nil:
		return t.around(t.Elem.AsMask(mask))
	case t.Kind.Numeric():
		return intern(Type{Kind: t.Kind, Mask: mask})
	}
	return t
}

// WithMasksOf returns t with a mask wherever either type has one. Fields are matched by name, and
// shapes and dtypes are ignored. other may be nil.
func (t *Type) WithMasksOf(other *Type) *Type {
	if t == other {
		return t
	}
	for other != nil && other.Elem != nil {
		other = other.Elem
	}
	switch {
	case other == nil:
		return t
	case t.Elem != nil:
		return t.around(t.Elem.WithMasksOf(other))
	case t.Kind != Struct:
		return t.AsMask(t.Mask || other.Mask)
	}
	others := make(map[string]*Type, len(other.Fields))
	for _, f := range other.Fields {
		others[f.Name] = f.Type
	}
	fields := slices.Clone(t.Fields)
	for i, f := range fields {
		fields[i].Type = f.Type.WithMasksOf(others[f.Name])
	}
	return StructOf(fields, t.Tuple)
}

// WithMasksLike returns t with a mask wherever other has one of the same rank in the same place.
func (t *Type) WithMasksLike(other *Type) *Type {
	if t.Kind == Tensor && other.Kind == Tensor && len(t.Shape) == len(other.Shape) && other.IsMask() {
		return t.AsMask(true)
	} else if t.Kind != Struct || other.Kind != Struct {
		return t
	}
	fields := slices.Clone(t.Fields)
	for i, f := range fields {
		if j := other.FieldIndex(f.Name); j >= 0 {
			fields[i].Type = f.Type.WithMasksLike(other.Fields[j].Type)
		}
	}
	return StructOf(fields, t.Tuple)
}

// around returns the list or tensor t with other items.
func (t *Type) around(elem *Type) *Type {
	if elem == t.Elem {
		return t
	}
	return intern(Type{Kind: t.Kind, Elem: elem, Shape: t.Shape})
}

// Retype gives c the type t, which differs from its own only in its marks of masks and audio. No value moves.
func (c *Column) Retype(t *Type) {
	if c.Type == t {
		return
	}
	c.Type, c.Children = t, slices.Clone(c.Children)
	for i := range c.Children {
		if t.Kind == Struct {
			c.Children[i].Retype(t.Fields[i].Type)
		} else {
			c.Children[i].Retype(t.Elem)
		}
	}
}
