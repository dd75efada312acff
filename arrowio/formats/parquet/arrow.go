package parquet

import (
	"encoding/base64"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/fromarrow"
	"headrace/arrowio/formats/ipc"
)

// adoptArrowTypes gives columns the types that Arrow's writers keep in the footer: time zones,
// durations, fixed-size lists and tensors. Other tools copy that entry to files that it no longer
// describes, so it counts only where it agrees with what is stored.
func adoptArrowTypes(columns []*node, encoded string) {
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) == 0 {
		return
	}
	fields, err := ipc.Fields(message)
	if err != nil || len(fields) != len(columns) {
		return
	}
	for i, n := range columns {
		layout, err := fromarrow.LayoutOf(fields[i])
		entry, ours := fields[i].Metadata.GetValue(fromarrow.EntryKey)
		n.inTuple = entry == fromarrow.TupleEntry
		if err == nil && fields[i].Name == n.name && n.adopt(layout) && n.typ != layout.Type && (ours || exceedsParquet(layout.Type)) {
			n.layout = layout
		}
	}
}

// adopt gives n's leaves their zones and units, and reports whether n can be restored to l.
func (n *node) adopt(l *fromarrow.Layout) (fits bool) {
	if n.leaf == nil {
		if fits = len(n.children) == len(l.Children) && (n.typ.Kind == column.Struct || l.Type.Elem != nil); fits {
			for i, child := range n.children {
				fits = child.adopt(l.Children[i]) && fits
			}
		}
		n.retype(n.typ.Kind)
		return fits
	}
	switch stored, t := n.typ, l.Type; {
	case stored.Kind == column.Int64 && t.Kind == column.Timedelta:
		n.leaf.typ = t
	case stored.Zone != "" && t.Zone != "":
		n.leaf.typ = column.ZonedTime(stored.Unit, t.Zone)
	}
	n.typ = n.leaf.typ
	return n.typ.Kind == l.Type.Kind || n.typ.Kind == column.Int8 && l.Type.Kind == column.Bool ||
		n.typ.Kind == column.Uint16 && l.Type.Kind == column.BFloat16
}

// exceedsParquet reports whether any part of t may be a type that Parquet cannot spell.
func exceedsParquet(t *column.Type) bool {
	return t.Kind == column.Tensor || t.Kind == column.BFloat16 || t.Kind == column.Bool ||
		t.Elem != nil && exceedsParquet(t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f column.Field) bool { return exceedsParquet(f.Type) })
}

// asWritten returns the type of all the files' columns as a tuple, if write_parquet was given tuples.
func asWritten(record *column.Type, files []*fileEntry) *column.Type {
	for _, f := range firstOfEachSchema(files) {
		if len(f.schema.columns) == 0 || slices.ContainsFunc(f.schema.columns, func(n *node) bool { return !n.inTuple }) {
			return record
		}
	}
	return column.StructOf(record.Fields, fromarrow.IsNumbered(record.Fields))
}

// restoredType returns the type of a column once its layout is applied.
func (n *node) restoredType() *column.Type {
	if n.layout != nil {
		return n.layout.Type
	}
	return n.typ
}
