package megatron

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/filelist"
	"headrace/arrowio/storage/localfs"
)

const (
	tokensSuffix = ".bin"
	indexSuffix  = ".idx"
)

// A Listing is the files of some datasets.
type Listing struct {
	Files  []storage.File // Of both kinds.
	Tokens []storage.File // One for each dataset, in order.

	indexes map[string]*storage.File // By stem.
}

// wanted reports whether a file is one of a dataset's two.
func wanted(name string) bool { return stemOf(name) != name }

func stemOf(name string) string {
	if suffix := path.Ext(name); suffix == tokensSuffix || suffix == indexSuffix {
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// List finds the datasets that some paths stand for. Each is a folder, or a pattern as filelist.Expand takes
// it, with either suffix or none. A file that lacks its other half is an error, since it would be lost.
func List(paths []string) (*Listing, error) {
	prefixes := withoutRepeatedIndexes(paths)
	var patterns []string
	for _, prefix := range prefixes {
		patterns = append(patterns, bothFiles(prefix)...)
	}
	// Expand asks a store about many paths at once, so folders are looked for only if that fails.
	files, err := filelist.Expand(patterns, wanted)
	if err != nil && !storage.IsOutage(err) {
		if patterns, err = patternsOrFolders(prefixes); err == nil {
			files, err = filelist.Expand(patterns, wanted)
		}
	}
	if err != nil {
		return nil, err
	}
	return Pair(slices.DeleteFunc(files, func(f storage.File) bool { return !wanted(f.Path) }))
}

// withoutRepeatedIndexes keeps a list of all the files in a folder from naming each dataset twice.
func withoutRepeatedIndexes(paths []string) []string {
	given := map[string]bool{}
	for _, p := range paths {
		given[p] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		both := bothFiles(p)
		return p == both[1] && given[both[0]]
	})
}

// bothFiles returns the patterns of a prefix's tokens and of its index.
func bothFiles(prefix string) []string {
	query := ""
	if scheme, _, _ := strings.Cut(strings.ToLower(prefix), "://"); scheme == "http" || scheme == "https" {
		if at := strings.IndexByte(prefix, '?'); at >= 0 {
			prefix, query = prefix[:at], prefix[at:]
		}
	}
	return []string{stemOf(prefix) + tokensSuffix + query, stemOf(prefix) + indexSuffix + query}
}

func patternsOrFolders(prefixes []string) (patterns []string, _ error) {
	for _, prefix := range prefixes {
		both := bothFiles(prefix)
		_, err := filelist.Expand(both, wanted)
		if err == nil {
			patterns = append(patterns, both...)
			continue
		} else if storage.IsOutage(err) || slices.Contains(both, prefix) {
			return nil, err
		}
		found, asFolder := filelist.Expand([]string{prefix}, wanted)
		switch {
		case slices.ContainsFunc(found, func(f storage.File) bool { return wanted(f.Path) }):
			patterns = append(patterns, prefix)
		case asFolder != nil && (storage.IsOutage(asFolder) || isLocalFolder(prefix)):
			return nil, asFolder
		default:
			return nil, err
		}
	}
	return patterns, nil
}

func isLocalFolder(name string) bool {
	status, err := localfs.Stat(name)
	return err == nil && status.IsFolder()
}

// Pair returns the Listing of files that List has found, or of the whole datasets among them.
func Pair(files []storage.File) (*Listing, error) {
	l, stems := &Listing{Files: files, indexes: map[string]*storage.File{}}, map[string]bool{}
	for i, f := range files {
		if stem := stemOf(f.Path); path.Ext(f.Path) == indexSuffix {
			l.indexes[stem] = &files[i]
		} else {
			l.Tokens, stems[stem] = append(l.Tokens, f), true
		}
	}
	for _, f := range files {
		switch stem := stemOf(f.Path); {
		case l.indexes[stem] == nil:
			return nil, fmt.Errorf("%s has no %s beside it. An index is written last, so preprocessing may not have finished. "+
				"Finish it, or name the other prefixes; for tokens that have no index, use read_tokens", f.Path, path.Base(stem)+indexSuffix)
		case !stems[stem]:
			return nil, fmt.Errorf("%s has no %s beside it. Copy that too, or name the other prefixes", f.Path, path.Base(stem)+tokensSuffix)
		}
	}
	return l, nil
}
