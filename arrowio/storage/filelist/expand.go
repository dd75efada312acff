// Package filelist turns the paths that a user gives into files, by the same rules for folders and URLs.
//
// Saved positions and ranks count files, so Expand's order depends on the names alone. A listing that
// would lose data is an error: a pattern with no match, a missing member of braces, or an unfinished
// download beside the data. Every error names the path.
package filelist

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/objectstore"
)

// Expand lists the files that patterns stand for. A pattern is a path, a URL, a glob (with
// ** for any depth) or a folder, and may start with ~ and hold braces: {000..127} or {a,b}.
//
// Patterns, and the members of braces, stay in the order given. The matches of each are sorted, and
// each must match something. A folder is searched at every depth for the files whose base names
// wanted accepts (all, if it is nil), leaving out hidden entries and markers such as _SUCCESS.
func Expand(patterns []string, wanted func(name string) bool) ([]storage.File, error) {
	if len(patterns) == 0 {
		return nil, errors.New("the list of paths is empty. Give at least one file, folder or pattern")
	}
	l := listing{wanted: wanted}
	for len(patterns) > 0 {
		urls := 0
		for urls < len(patterns) && objectstore.IsURL(patterns[urls]) {
			urls++
		}
		var err error
		if urls > 0 {
			err = l.addURLs(patterns[:urls])
		} else {
			err = l.addPattern(patterns[0])
		}
		if err != nil {
			return nil, err
		}
		patterns = patterns[max(urls, 1):]
	}
	if err := sealWritten(l.files); err != nil {
		return nil, err
	}
	storage.AssignNames(l.files)
	return l.files, nil
}

type listing struct {
	wanted  func(name string) bool
	files   []storage.File
	working string // The working folder, once a relative pattern has needed it.
}

func (l *listing) addPattern(pattern string) (err error) {
	if pattern, err = localfs.Resolve(pattern); err != nil {
		return err
	}
	if !filepath.IsAbs(pattern) && l.working == "" {
		if l.working, err = os.Getwd(); err != nil {
			return fmt.Errorf("%s is relative, and the working folder is unknown: %w", pattern, err)
		}
	}
	if !strings.Contains(pattern, "{") || localfs.Exists(pattern) {
		return l.add(pattern)
	}
	for member := range expandBraces(pattern) {
		if err := l.add(member); err != nil && member != pattern {
			return missingMember(err, pattern)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func missingMember(err error, pattern string) error {
	return fmt.Errorf("%w. Every member of the braces in %s must exist: "+
		"correct them, or use * to take the files that are there", err, pattern)
}

// base returns the folder at which a pattern starts.
func (l *listing) base(pattern string) string {
	if filepath.IsAbs(pattern) {
		return "/"
	}
	return l.working
}

// add lists one pattern that has no braces.
func (l *listing) add(pattern string) error {
	path := filepath.Join(l.base(pattern), pattern)
	if slices.Contains(strings.Split(pattern, "/"), "..") {
		// After a link, .. is not the folder that the text suggests.
		if resolved, err := filepath.EvalSymlinks(join(l.base(pattern), pattern)); err == nil && !sameFile(path, resolved) {
			path = resolved
		}
	}
	switch s, err := localfs.Stat(path); {
	case err == nil && s.IsRegular():
		file := storage.File{Path: path}
		file.SetStatus(&s)
		l.files = append(l.files, file)
		return nil
	case err == nil && s.IsFolder():
		return l.addMatches(nil, []string{path})
	case err == nil:
		return fmt.Errorf("%s: %w", path, localfs.ErrIrregular)
	case !localfs.IsAbsent(err):
		return fmt.Errorf("%s cannot be read: %w", path, localfs.WithAdvice(err))
	case !hasWildcard(pattern):
		return fmt.Errorf("%s does not exist. %s", pattern, l.advice(pattern))
	}
	var files, folders []string
	err := glob(l.base(pattern), strings.Split(filepath.Clean(pattern), "/"), func(path string, folder bool) {
		if folder {
			folders = append(folders, path)
		} else {
			files = append(files, path)
		}
	})
	if err == nil && len(files)+len(folders) == 0 {
		err = fmt.Errorf("no file matches %s. %s", pattern, l.advice(pattern))
	}
	if err != nil {
		return err
	}
	return l.addMatches(files, folders)
}

func sameFile(a, b string) bool {
	s, errA := localfs.Stat(a)
	t, errB := localfs.Stat(b)
	return errA == nil && errB == nil && s.Dev == t.Dev && s.Ino == t.Ino
}

func (l *listing) addMatches(paths, folders []string) error {
	rejected, skipped, written := "", []string(nil), []string(nil)
	for _, top := range folders {
		err := walk(top, nil, func(folder string, e Entry) bool {
			switch {
			case e.Name == ManifestName || e.Name == UnfinishedName:
				written = append(written, folder)
			case isBookkeeping(e):
				return false
			case e.Folder:
			case l.accepts(e.Name, &rejected):
				paths = append(paths, join(folder, e.Name))
			default:
				skipped = append(skipped, join(folder, e.Name))
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	for _, folder := range written {
		if err := checkWhole(folder, l.wanted); err != nil {
			return err
		}
	}
	switch {
	case len(paths) == 0 && rejected != "":
		return errOnlyOtherNames(folders[0], rejected)
	case len(paths) == 0:
		return fmt.Errorf("the folder %s has no data files. Check the path", folders[0])
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if err := checkSkipped(skipped, paths, l.wanted); err != nil {
		return err
	}
	start := len(l.files)
	l.files = slices.Grow(l.files, len(paths))
	for _, path := range paths {
		l.files = append(l.files, storage.File{Path: path})
	}
	return statAll(l.files[start:], localfs.Stat)
}

// accepts reports whether a file in a folder is wanted. rejected keeps the first name that is not.
func (l *listing) accepts(name string, rejected *string) bool {
	if l.wanted == nil || l.wanted(name) {
		return true
	} else if *rejected == "" || name < *rejected {
		*rejected = name
	}
	return false
}

func errOnlyOtherNames(folder, rejected string) error {
	return fmt.Errorf("the folder %s has no file with the usual name for this format, only others such as %q. "+
		"To read those, give a pattern such as %s", folder, rejected, join(folder, "**/*"+filepath.Ext(rejected)))
}

// advice says how far a pattern that matched nothing was right.
func (l *listing) advice(pattern string) string {
	folder := filepath.Join(l.base(pattern), pattern)
	for s, err := localfs.Stat(folder); folder != "/" && (err != nil || !s.IsFolder()); s, err = localfs.Stat(folder) {
		folder = filepath.Dir(folder)
	}
	entries, _ := readFolder(folder)
	var names []string
	for _, e := range entries {
		if !Hidden(e.Name) {
			names = append(names, e.Name)
		}
	}
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return fmt.Sprintf("Check the path: nothing is visible in %s", folder)
	case len(names) > 4:
		names = []string{names[0], names[1], "...", names[len(names)-1]}
	}
	return fmt.Sprintf("Check the path: %s holds %s", folder, strings.Join(names, ", "))
}
