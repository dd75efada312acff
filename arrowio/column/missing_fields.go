package column

import (
	"slices"

	"headrace/arrowio/mem"
)

// WidenFiles is Widen for files that may have gained fields as their table grew. A dict gets the fields
// of both versions, if they share one. AddMissingFields must then come before Convert.
func WidenFiles(x, y *Type) *Type { return Widen(x.withFieldsOf(y), y.withFieldsOf(x)) }

// withFieldsOf returns t with the fields that only other has, after its own and at any depth.
func (t *Type) withFieldsOf(other *Type) *Type {
	shared := func(f Field) bool { return other.FieldIndex(f.Name) >= 0 }
	switch {
	case t == other:
		return t
	case t.Kind == List && other.Kind == List:
		return ListOf(t.Elem.withFieldsOf(other.Elem))
	case t.Kind != Struct || t.Tuple || other.Tuple || !slices.ContainsFunc(t.Fields, shared):
		return t
	}
	fields := slices.Clone(t.Fields)
	for _, f := range other.Fields {
		if i := t.FieldIndex(f.Name); i >= 0 {
			fields[i].Type = fields[i].Type.withFieldsOf(f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return StructOf(fields, false)
}

// AddMissingFields returns c with nulls for each field of t that it lacks, at any depth.
func AddMissingFields(a *mem.Account, c *Column, t *Type) Column {
	out := Column{Len: c.Len}
	switch from := c.Type; {
	case from == t:
		return c.Retain()
	case from.Kind == List && t.Kind == List:
		out.Offsets, out.Children = c.Offsets.Retain(), []Column{AddMissingFields(a, &c.Children[0], t.Elem)}
		out.Type = ListOf(out.Children[0].Type)
	case from.Kind == Struct && t.Kind == Struct && !from.Tuple && !t.Tuple:
		fields := slices.Clone(t.Fields)
		for j, f := range fields {
			if i := from.FieldIndex(f.Name); i >= 0 {
				out.Children = append(out.Children, AddMissingFields(a, &c.Children[i], f.Type))
			} else {
				out.Children = append(out.Children, Nulls(a, f.Type, c.Len))
			}
			fields[j].Type = out.Children[j].Type
		}
		out.Type = StructOf(fields, false)
	default:
		return c.Retain()
	}
	out.Valid = c.Valid.Retain()
	return out
}
