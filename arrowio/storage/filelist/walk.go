package filelist

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/objectstore"
)

// An Entry is a name in a folder.
type Entry struct {
	Name   string
	Folder bool // It is a folder, or a link to one.
}

// Hidden reports whether a file manager would hide a name, or made it for its own use.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

// Tree lists the files beneath root, at any depth and in no order, with Names relative to root.
// It enters only the folders, and lists only the files, that keep accepts. A link to nothing is
// listed with Size 0, so that reading it fails in its place.
//
// It also returns the accepted folders that are directly in root, sorted.
func Tree(root string, keep func(Entry) bool) (files []storage.File, folders []string, err error) {
	if objectstore.IsURL(root) {
		return remoteTree(root, keep)
	}
	if root, err = localfs.Resolve(root); err != nil {
		return nil, nil, err
	}
	if root, err = filepath.Abs(root); err != nil {
		return nil, nil, err
	}
	switch s, err := localfs.Stat(root); {
	case localfs.IsAbsent(err):
		return nil, nil, fmt.Errorf("the folder %s does not exist. Check the path", root)
	case err == nil && !s.IsFolder():
		return nil, nil, fmt.Errorf("%s is not a folder. Give the folder that holds the data", root)
	}
	prefix := len(join(root, ""))
	err = walk(root, nil, func(folder string, e Entry) bool {
		kept := keep(e)
		switch {
		case kept && !e.Folder:
			path := join(folder, e.Name)
			files = append(files, storage.File{Path: path, Name: path[prefix:]})
		case kept && folder == root:
			folders = append(folders, e.Name)
		}
		return kept
	})
	if err != nil {
		return nil, nil, err
	}
	slices.Sort(folders)
	return files, folders, statAll(files, localfs.Stat)
}

func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

type identity struct{ device, inode uint64 }

// walk shows visit each entry beneath folder, and enters the folders for which it returns true.
// A link back to a folder that is being walked is left out, since it would never end.
func walk(folder string, ancestors []identity, visit func(folder string, e Entry) bool) error {
	if s, err := localfs.Stat(folder); err == nil {
		id := identity{uint64(s.Dev), s.Ino}
		if slices.Contains(ancestors, id) {
			return nil
		}
		ancestors = append(ancestors, id)
	}
	entries, err := readFolder(folder)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if visit(folder, e) && e.Folder {
			if err := walk(join(folder, e.Name), ancestors, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func readFolder(folder string) ([]Entry, error) {
	var listed []fs.DirEntry
	f, err := os.Open(folder)
	if err == nil {
		listed, err = f.ReadDir(-1)
		_ = f.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("the folder %s cannot be listed: %w", folder, localfs.WithAdvice(err))
	}
	entries := make([]Entry, len(listed))
	for i, e := range listed {
		entries[i] = Entry{e.Name(), e.IsDir()}
		if e.Type()&fs.ModeSymlink != 0 {
			s, err := localfs.Stat(join(folder, e.Name()))
			if storage.IsOutage(err) {
				return nil, fmt.Errorf("%s cannot be read: %w", join(folder, e.Name()), localfs.WithAdvice(err))
			}
			entries[i].Folder = err == nil && s.IsFolder()
		}
	}
	return entries, nil
}

// statAll fills in sizes. On a cold disk or a network file system each stat is a wait, so there are
// more workers than cores.
func statAll(files []storage.File, stat func(string) (localfs.Status, error)) error {
	const filesPerJob = 512
	parts := slices.Collect(slices.Chunk(files, filesPerJob))
	return parallel.For(context.Background(), len(parts), 8, func(_ context.Context, job int) error {
		part := parts[job]
		for i := range part {
			switch s, err := stat(part[i].Path); {
			case storage.IsOutage(err):
				return fmt.Errorf("%s cannot be read: %w", part[i].Path, localfs.WithAdvice(err))
			case err != nil: // Open reports it, where it can be skipped.
			case s.IsRegular():
				part[i].SetStatus(&s)
			default:
				return fmt.Errorf("%s: %w", part[i].Path, localfs.ErrIrregular)
			}
		}
		return nil
	})
}
