package filelist

import (
	"fmt"
	"path"
	"strings"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
)

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// isBookkeeping reports whether an entry is hidden, or is one that Spark, Hadoop and the like leave
// among the data: _SUCCESS, _metadata, _temporary/, x.crc. A file such as _train.tar is data, and
// so is a partition such as _day=3/.
func isBookkeeping(e Entry) bool {
	marker := strings.HasPrefix(e.Name, "_") && !strings.ContainsAny(e.Name, ".=")
	return Hidden(e.Name) || marker || !e.Folder && strings.HasSuffix(e.Name, ".crc")
}

// glob passes found each file and folder beneath folder whose path matches the segments.
// A segment that names an entry exactly is taken literally.
func glob(folder string, segments []string, found func(path string, folder bool)) error {
	if len(segments) == 0 {
		found(folder, true)
		return nil
	}
	segment, rest := segments[0], segments[1:]
	descend := func(name string, isFolder bool) error {
		if isFolder {
			return glob(path.Join(folder, name), rest, found)
		}
		if len(rest) == 0 {
			found(join(folder, name), false)
		}
		return nil
	}
	if s, err := localfs.Stat(join(folder, segment)); err == nil {
		return descend(segment, s.IsFolder())
	} else if storage.IsOutage(err) && !hasWildcard(segment) {
		return fmt.Errorf("%s cannot be read: %w", join(folder, segment), localfs.WithAdvice(err))
	}
	switch {
	case !hasWildcard(segment):
		return nil
	case segment == "**":
		return globAtAnyDepth(folder, rest, found)
	}
	entries, err := readFolder(folder)
	if err != nil {
		return err
	}
	matches := matcher(segment)
	for _, e := range entries {
		if matches(e) {
			if err := descend(e.Name, e.Folder); err != nil {
				return err
			}
		}
	}
	return nil
}

func globAtAnyDepth(top string, rest []string, found func(path string, folder bool)) error {
	if len(rest) == 0 {
		found(top, true)
		return nil
	}
	if len(rest) == 1 && hasWildcard(rest[0]) {
		// The usual **/*.ext reads each folder once, and matches files alone: a matching folder
		// is being searched already.
		matches := matcher(rest[0])
		return walk(top, nil, func(folder string, e Entry) bool {
			if !e.Folder && matches(e) {
				found(join(folder, e.Name), false)
			}
			return !isBookkeeping(e)
		})
	}
	var folders []string
	err := walk(top, nil, func(folder string, e Entry) bool {
		// A folder counts once it has shown an entry, which a link that loops never does.
		if len(folders) == 0 || folders[len(folders)-1] != folder {
			folders = append(folders, folder)
		}
		return !isBookkeeping(e)
	})
	searched := map[string]bool{}
	for _, folder := range folders {
		if err == nil && !searched[folder] {
			searched[folder] = true
			err = glob(folder, rest, found)
		}
	}
	return err
}

// matcher compiles one segment. A wildcard matches bookkeeping only where the segment asks for it.
func matcher(segment string) func(Entry) bool {
	explicit := isBookkeeping(Entry{Name: segment}) || strings.HasPrefix(segment, "_")
	segment = strings.ReplaceAll(segment, "[!", "[^")
	return func(e Entry) bool {
		matched, _ := path.Match(segment, e.Name) // A malformed pattern matches nothing.
		return matched && (explicit || !isBookkeeping(e))
	}
}
