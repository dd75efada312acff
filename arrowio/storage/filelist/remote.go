package filelist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
)

// maxListRequests is how many requests a listing makes at once.
const maxListRequests = 32

// inParallel returns the results of f in order, or the error of the first item that has one.
func inParallel[T, R any](items []T, f func(T) ([]R, error)) ([]R, error) {
	var all []R
	// A batch at a time, so that an error does not wait for a thousand more of its kind.
	for batch := range slices.Chunk(items, 4*maxListRequests) {
		results := make([][]R, len(batch))
		errs := parallel.Errors(len(batch), maxListRequests, func(i int) (err error) {
			results[i], err = f(batch[i])
			return err
		})
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		all = append(all, slices.Concat(results...)...)
	}
	return all, nil
}

func isFolder(o *objectstore.Object) bool { return o.Key == "" || strings.HasSuffix(o.Key, "/") }

func folderOf(o *objectstore.Object) *objectstore.Object {
	if isFolder(o) {
		return o
	}
	return o.At(o.Key + "/")
}

func list(prefix *objectstore.Object, deep bool) ([]objectstore.Object, error) {
	objects, err := prefix.List(context.Background(), deep)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be listed: %w", prefix, err)
	}
	return slices.DeleteFunc(objects, func(o objectstore.Object) bool {
		// The second is how Hadoop marks a folder.
		return !strings.HasPrefix(o.Key, prefix.Key) || strings.HasSuffix(o.Key, "_$folder$") || isFolder(&o) && o.Key == prefix.Key
	}), nil
}

// entryOf describes the last part of a key.
func entryOf(o *objectstore.Object) Entry { return Entry{path.Base(o.Key), isFolder(o)} }

// maxBranches bounds the folders that are listed apart. Beyond it, each would cost a request for
// what is probably a handful of objects.
const maxBranches = 4096

// descendants lists the objects at any depth beneath a folder, but none behind an entry that keep
// refuses. It also returns the kept folders that are directly in it. The pages of one listing come
// one after another, so each of those folders gets its own.
func descendants(top *objectstore.Object, keep func(Entry) bool) (objects, folders []objectstore.Object, _ error) {
	entries, err := list(top, false)
	if err != nil {
		return nil, nil, err
	}
	var branches []*objectstore.Object
	for i, o := range entries {
		if isFolder(&o) && keep(entryOf(&o)) {
			folders, branches = append(folders, o), append(branches, &entries[i])
		}
	}
	if len(branches) > maxBranches {
		branches, entries = []*objectstore.Object{top}, nil
	}
	deeper, err := inParallel(branches, func(folder *objectstore.Object) ([]objectstore.Object, error) { return list(folder, true) })
	return slices.DeleteFunc(append(entries, deeper...), func(o objectstore.Object) bool {
		names := strings.Split(o.Key[len(top.Key):], "/")
		last := len(names) - 1
		return isFolder(&o) || slices.ContainsFunc(names[:last], func(name string) bool { return !keep(Entry{name, true}) }) ||
			!keep(Entry{names[last], false})
	}), folders, err
}

// remoteTree is Tree for a URL.
func remoteTree(location string, keep func(Entry) bool) (files []storage.File, names []string, _ error) {
	root, err := objectstore.Parse(location)
	if err != nil {
		return nil, nil, err
	}
	root = folderOf(root)
	objects, folders, err := descendants(root, keep)
	if err != nil {
		return nil, nil, err
	}
	files = make([]storage.File, len(objects))
	prefix := len(root.String())
	for i := range objects {
		files[i] = storage.FileOf(&objects[i])
		files[i].Name = files[i].Path[prefix:]
	}
	for i := range folders {
		names = append(names, entryOf(&folders[i]).Name)
	}
	slices.Sort(names)
	return files, slices.Compact(names), nil
}

// addURLs lists patterns that are all URLs. Each costs a request at least, so many go at once.
func (l *listing) addURLs(patterns []string) error {
	type member struct{ text, pattern string }
	var pending []member
	flush := func() error {
		files, err := inParallel(pending, func(m member) ([]storage.File, error) {
			files, err := l.matchURL(m.text)
			if errors.Is(err, fs.ErrNotExist) && m.text != m.pattern {
				err = missingMember(err, objectstore.Public(m.pattern))
			}
			return files, err
		})
		l.files, pending = append(l.files, files...), nil
		return err
	}
	for _, pattern := range patterns {
		if o := namedWithBraces(pattern); o != nil {
			if err := flush(); err != nil {
				return err
			}
			l.files = append(l.files, storage.FileOf(o))
			continue
		}
		for text := range expandBraces(pattern) {
			if pending = append(pending, member{text, pattern}); len(pending) == 4*maxListRequests {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}

// namedWithBraces returns the object whose key is a pattern, braces and all, or nil. A web server is
// not asked, since its URLs encode such a name, and some servers answer for any.
func namedWithBraces(pattern string) *objectstore.Object {
	if !strings.Contains(pattern, "{") {
		return nil
	}
	o, err := objectstore.Parse(pattern)
	if err != nil || o.Root.Web || isFolder(o) || o.Stat(context.Background()) != nil {
		return nil
	}
	return o
}

// matchURL lists one pattern that has no braces. As among local files, a name that exists is taken
// literally.
func (l *listing) matchURL(pattern string) ([]storage.File, error) {
	o, err := objectstore.Parse(pattern)
	if err != nil {
		return nil, err
	}
	wild, found := hasWildcard(o.Key), false
	var absence error
	if !isFolder(o) && !strings.Contains(o.Key, "*") {
		switch err := o.Stat(context.Background()); {
		case err == nil && (o.Size > 0 || o.Root.Web):
			return []storage.File{storage.FileOf(o)}, nil
		case err == nil:
			found = true // Unless it only marks a folder.
		case !wild && (o.Root.Web || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission)):
			return nil, fmt.Errorf("%s: %w", o, err)
		default: // A right may be for the keys in a folder, and not for the folder's own name.
			absence = fmt.Errorf("%s: %w", o, err)
		}
	}
	files, err := l.matchObjects(o, wild && !found)
	switch nothing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission); {
	case found && nothing:
		return []storage.File{storage.FileOf(o)}, nil
	case absence != nil && nothing && !wild:
		return nil, absence
	}
	return files, err
}

// unmatched is the error of a pattern that finds no object at all.
type unmatched struct{ error }

func (unmatched) Is(target error) bool { return target == fs.ErrNotExist }

func (l *listing) matchObjects(pattern *objectstore.Object, wild bool) (files []storage.File, err error) {
	matches := []objectstore.Object{*folderOf(pattern)}
	if wild {
		if matches, err = globObjects(pattern.At(""), strings.Split(pattern.Key, "/")); err != nil {
			return nil, err
		}
	}
	var folders []*objectstore.Object
	for i := range matches {
		if isFolder(&matches[i]) {
			folders = append(folders, &matches[i])
		} else {
			files = append(files, storage.FileOf(&matches[i]))
		}
	}
	inside, err := inParallel(folders, func(folder *objectstore.Object) ([]objectstore.Object, error) {
		objects, _, err := descendants(folder, isData)
		return objects, err
	})
	if err != nil {
		return nil, err
	}
	rejected, skipped := "", []string(nil)
	for i := range inside {
		if name := entryOf(&inside[i]).Name; l.accepts(name, &rejected) {
			files = append(files, storage.FileOf(&inside[i]))
		} else {
			skipped = append(skipped, storage.FileOf(&inside[i]).Path)
		}
	}
	if len(files) == 0 && rejected != "" {
		return nil, errOnlyOtherNames(folders[0].String(), rejected)
	} else if len(files) == 0 {
		return nil, unmatched{fmt.Errorf("no object matches %s. Check the URL", pattern)}
	}
	slices.SortFunc(files, func(a, b storage.File) int { return strings.Compare(a.Path, b.Path) })
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return slices.CompactFunc(files, func(a, b storage.File) bool { return a.Path == b.Path }), checkSkipped(skipped, paths, l.wanted)
}
