package filelist

import (
	"slices"
	"strings"

	"headrace/arrowio/storage/objectstore"
)

func isData(e Entry) bool { return !isBookkeeping(e) }

// globObjects returns the objects and folders beneath folder whose keys match the segments. It asks
// the store for no more than the fixed start of each segment allows.
func globObjects(folder *objectstore.Object, segments []string) ([]objectstore.Object, error) {
	for len(segments) > 1 && !hasWildcard(segments[0]) {
		folder, segments = folder.At(folder.Key+segments[0]+"/"), segments[1:]
	}
	segment, rest := segments[0], segments[1:]
	switch {
	case segment == "", segment == "**" && len(rest) == 0:
		return []objectstore.Object{*folder}, nil
	case segment == "**":
		return globObjectsAtAnyDepth(folder, rest)
	}
	fixed := segment
	if at := strings.IndexAny(segment, `*?[\`); at >= 0 {
		fixed = segment[:at]
	}
	entries, err := list(folder.At(folder.Key+fixed), false)
	if err != nil {
		return nil, err
	}
	matches := matcher(segment)
	if slices.ContainsFunc(entries, func(o objectstore.Object) bool { return entryOf(&o).Name == segment }) {
		matches = func(e Entry) bool { return e.Name == segment }
	}
	entries = slices.DeleteFunc(entries, func(o objectstore.Object) bool { return !matches(entryOf(&o)) || len(rest) > 0 && !isFolder(&o) })
	if len(rest) == 0 {
		return entries, nil
	}
	return inParallel(entries, func(inner objectstore.Object) ([]objectstore.Object, error) { return globObjects(&inner, rest) })
}

// globObjectsAtAnyDepth lists everything once, and then matches the keys.
func globObjectsAtAnyDepth(top *objectstore.Object, rest []string) (found []objectstore.Object, _ error) {
	objects, _, err := descendants(top, func(Entry) bool { return true })
	matchers := make([]func(Entry) bool, len(rest))
	for i, segment := range rest {
		if segment != "**" {
			matchers[i] = matcher(segment)
		}
	}
	// As among local files, the usual **/*.ext matches no folder.
	filesOnly := len(rest) == 1 && hasWildcard(rest[0])
	var match func(o *objectstore.Object, done, next int)
	match = func(o *objectstore.Object, done, next int) {
		name, _, inFolder := strings.Cut(o.Key[done:], "/")
		e, after := Entry{name, inFolder}, done+len(name)+1
		switch {
		case next == len(rest) || next >= 0 && rest[next] == "":
			if n := len(found); n == 0 || found[n-1].Key != o.Key[:done] {
				found = append(found, *o.At(o.Key[:done]))
			}
		case next < 0 || matchers[next] == nil:
			if match(o, done, next+1); inFolder && isData(e) {
				match(o, after, next)
			}
		case name != rest[next] && !matchers[next](e):
		case inFolder && !filesOnly:
			match(o, after, next+1)
		case !inFolder && next == len(rest)-1:
			found = append(found, *o)
		}
	}
	for i := range objects {
		match(&objects[i], len(top.Key), -1)
	}
	slices.SortFunc(found, func(a, b objectstore.Object) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(found, func(a, b objectstore.Object) bool { return a.Key == b.Key }), err
}
