package core

import (
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// Where an example is made of several records, as a packed row is, the Tags column has extra origins: it is a
// pair of the plain tags and a list of each example's further origins. Slices and gathers carry it
// as they do any column, and other pipelines pay nothing.
var (
	originsType     = column.ListOf(column.Scalar(column.Uint64))
	multiOriginType = column.StructOf([]column.Field{{Name: "tag", Type: tagType}, {Name: "more", Type: originsType}}, false)
)

// WithExtraOrigins consumes plain tags, and returns them with the further origins of each.
func WithExtraOrigins(a *mem.Account, tags column.Column, more func(example int) []Origin) column.Column {
	lists := column.Column{Type: originsType, Len: tags.Len}
	var bounds []int64
	lists.Offsets, bounds = mem.Make[int64](a, tags.Len+1)
	bounds[0] = 0
	for i := range tags.Len {
		bounds[i+1] = bounds[i] + int64(len(more(i)))
	}
	lists.Children = []column.Column{column.Make(a, originsType.Elem, int(bounds[tags.Len]))}
	for i := range tags.Len {
		copy(mem.View[Origin](lists.Children[0].Data)[bounds[i]:], more(i))
	}
	return column.Column{Type: multiOriginType, Len: tags.Len, Children: []column.Column{tags, lists}}
}

// tagsIn returns the tags of a Tags column of either form.
func tagsIn(tags *column.Column) []Tag {
	if tags.Type == multiOriginType {
		tags = &tags.Children[0]
	}
	return mem.View[Tag](tags.Flat().Data)
}

// extraOriginsIn returns the further origins of one of the examples.
func extraOriginsIn(tags *column.Column, example int) []Origin {
	if tags.Type != multiOriginType {
		return nil
	}
	from, to := tags.Children[1].Span(example, example+1)
	return mem.View[Origin](tags.Children[1].Children[0].Data)[from:to]
}

// JoinTags returns the picked rows of some Tags columns, or all their rows if picks is nil.
func JoinTags(a *mem.Account, tags []*column.Column, picks []column.Pick) column.Column {
	if slices.ContainsFunc(tags, func(t *column.Column) bool { return t.Type != tags[0].Type }) {
		tags = slices.Clone(tags)
		for i, plain := range tags {
			if plain.Type != multiOriginType {
				extended := WithExtraOrigins(a, plain.Retain(), func(int) []Origin { return nil })
				defer extended.Release()
				tags[i] = &extended
			}
		}
	}
	if picks == nil {
		return column.Concat(a, tags)
	}
	return column.Gather(a, tags, picks)
}

// mapExtraOrigins consumes tags, which replace old's, and returns them with old's extra origins changed.
func mapExtraOrigins(a *mem.Account, tags column.Column, old *column.Column, change func(Tag) Tag) column.Column {
	extended := WithExtraOrigins(a, tags, func(i int) []Origin { return extraOriginsIn(old, i) })
	origins := mem.View[Origin](extended.Children[1].Children[0].Data)
	for i, origin := range origins {
		origins[i] = change(Tag{Origin: origin}).Origin
	}
	return extended
}
