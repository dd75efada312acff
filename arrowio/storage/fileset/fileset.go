// Package fileset writes the numbered files of a dataset into a local folder, from one process or from one
// for each rank. Whatever kills a process or fills the disk, these hold:
//
//  1. A file has its name only once it is whole and on the disk. Until then it is in a hidden folder of drafts.
//  2. While the folder has some of the set's files and not all, it also has the marker that filelist refuses.
//  3. Nothing is replaced unless that was asked for, and then only files that are named as this package names them.
//  4. A rank's old files stay until all of its new ones are whole, so a failure on the way loses nothing.
//
// The order of calls is Begin, then Create and Add for each file, then Publish, Finish and Close.
package fileset

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"headrace/arrowio/storage/filelist"
	"headrace/arrowio/storage/localfs"
)

// mostParts is how many numbers sort as their names do.
const mostParts = 1_000_000

var partName = regexp.MustCompile(`^(?:rank-\d{5,}-of-\d{5,}-)?part-\d{6}(\.[a-z]+)$`)

// A Spec says what to write where.
type Spec struct {
	Folder      string
	Rank, World int64
	Overwrite   bool
	Extensions  []string               // A part has a file for each. The first holds its records.
	IsData      func(name string) bool // Whether a reader of the folder would take a file.
}

// An OccupiedError refuses a folder because of what is in it.
type OccupiedError struct{ error }

func occupiedf(format string, args ...any) error { return OccupiedError{fmt.Errorf(format, args...)} }

// A Set is one rank's files. One goroutine at a time uses it.
type Set struct {
	Spec
	Files []filelist.WrittenFile // Those that are whole.

	ctx       context.Context
	locks     *lockFile
	drafts    string
	replacing bool // There are old files, so the new ones wait among the drafts.
	published int  // Of Files.
	marked    bool
}

// Begin takes the folder, which it makes if need be.
func Begin(ctx context.Context, spec Spec) (_ *Set, err error) {
	s := &Set{Spec: spec, ctx: ctx, drafts: filepath.Join(spec.Folder, fmt.Sprint(".headrace-drafts-", spec.Rank))}
	if err := os.MkdirAll(s.Folder, 0o777); err != nil {
		return nil, err
	} else if s.locks, err = lockRank(ctx, s.Folder, s.Rank); err != nil {
		return nil, err
	}
	if err = s.locks.alone(ctx, s.begin); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Set) begin() error {
	old, err := s.oldFiles()
	if err != nil {
		return err
	}
	unfinished := localfs.Exists(s.path(filelist.UnfinishedName))
	switch s.replacing = len(old) > 0; {
	case !s.replacing || s.Overwrite:
	case unfinished:
		return occupiedf("%s has files from a write that did not finish, such as %s. Pass overwrite=True to replace them", s.Folder, old[0])
	default:
		return occupiedf("%s already has files, such as %s. Pass overwrite=True to replace them, or use another folder", s.Folder, old[0])
	}
	if err := os.RemoveAll(s.drafts); err != nil {
		return err
	}
	if err := os.Mkdir(s.drafts, 0o777); err != nil || !unfinished {
		return err
	}
	return s.markUnfinished() // This rank may have finished before, and the others must now wait for it again.
}

// oldFiles lists the files that this rank has to replace, which leaves out those of the other ranks of an unfinished set.
func (s *Set) oldFiles() (names []string, _ error) {
	files, _, err := filelist.Tree(s.Folder, func(e filelist.Entry) bool {
		return !filelist.Hidden(e.Name) && (e.Folder || s.IsData(e.Name) || partName.MatchString(e.Name))
	})
	if err != nil {
		return nil, err
	}
	joining := localfs.Exists(s.path(filelist.UnfinishedName))
	for _, file := range files {
		if match := partName.FindStringSubmatch(file.Name); match == nil || !slices.Contains(s.Extensions, match[1]) {
			return nil, occupiedf("%s has other data, such as %s, which overwrite=True would not replace. Use an empty folder", s.Folder, file.Name)
		} else if !joining || !s.isOtherRanks(file.Name) {
			names = append(names, file.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (s *Set) prefix() string {
	if s.World == 1 {
		return "part-"
	}
	return fmt.Sprintf("rank-%05d-of-%05d-part-", s.Rank, s.World)
}

func (s *Set) isOtherRanks(name string) bool {
	return strings.Contains(name, fmt.Sprintf("-of-%05d-part-", s.World)) && !strings.HasPrefix(name, s.prefix())
}

func (s *Set) path(name string) string { return filepath.Join(s.Folder, name) }

func (s *Set) nameOf(part int, extension string) string {
	return fmt.Sprintf("%s%06d%s", s.prefix(), part, extension)
}

// Paths returns where the files with the records are, once they are published.
func (s *Set) Paths() (paths []string) {
	for _, file := range s.Files {
		paths = append(paths, s.path(file.Name))
	}
	return paths
}

// Create opens the next part. The caller adds it or discards it.
func (s *Set) Create() (*Part, error) {
	if len(s.Files) == mostParts {
		return nil, errors.New("there would be over a million files. Raise rows_per_file")
	}
	p := new(Part)
	for _, extension := range s.Extensions {
		if err := p.open(filepath.Join(s.drafts, s.nameOf(len(s.Files), extension))); err != nil {
			p.Discard()
			return nil, err
		}
	}
	return p, nil
}

// Add closes a part, and gives its files their names unless old ones are in the way.
func (s *Set) Add(p *Part, records int64) error {
	size, err := p.close()
	if err != nil {
		return err
	}
	s.Files = append(s.Files, filelist.WrittenFile{Name: s.nameOf(len(s.Files), s.Extensions[0]), Rank: s.Rank, Records: records, Bytes: size})
	if s.replacing {
		return nil
	} else if s.marked {
		return s.moveDrafts()
	}
	return s.Publish()
}

// Publish puts every part so far in its place, and deletes the old files.
func (s *Set) Publish() error {
	return s.locks.alone(s.ctx, func() error {
		if err := s.markUnfinished(); err != nil {
			return err
		}
		if s.replacing {
			old, err := s.oldFiles()
			for i := 0; i < len(old) && err == nil; i++ {
				err = os.Remove(s.path(old[i]))
			}
			if s.replacing = false; err != nil {
				return err
			}
		}
		return s.moveDrafts()
	})
}

func (s *Set) moveDrafts() error {
	for ; s.published < len(s.Files); s.published++ {
		for _, extension := range slices.Backward(s.Extensions) {
			name := s.nameOf(s.published, extension)
			if err := os.Rename(filepath.Join(s.drafts, name), s.path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close deletes the drafts that are left, and lets others write.
func (s *Set) Close() {
	_ = os.RemoveAll(s.drafts) // The next writer tries again.
	s.locks.close()
}
