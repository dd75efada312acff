package coco

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"headrace/arrowio/storage"
	"headrace/arrowio/storage/filelist"
	"headrace/arrowio/storage/objectstore"
)

var errLeavesRoot = errors.New(`its "file_name" leaves root, so it is not read. Make it a path beneath root`)

// beneath returns a file name in the form that a listing gives it, unless it leaves the folder. Tools on Windows write
// backslashes.
func beneath(name string) (_ string, ok bool) {
	absolute := strings.Contains(name, "://") || len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/')
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	return name, !absolute && !path.IsAbs(name) && name != ".." && !strings.HasPrefix(name, "../")
}

// FindImages looks for each image's file beneath root. It returns those that it finds, in order, and the names of the
// others. Only files of the listing are ever opened, so no name can reach beyond root.
func (x *Index) FindImages(root string) (found []storage.File, missing []string, err error) {
	wanted := map[filelist.Entry]bool{}
	for i := range x.images {
		name, _ := beneath(x.images[i].name)
		parts := strings.Split(name, "/")
		for depth, part := range parts {
			wanted[filelist.Entry{Name: part, Folder: depth < len(parts)-1}] = true
		}
	}
	files, _, err := filelist.Tree(root, func(e filelist.Entry) bool { return wanted[e] })
	if err != nil {
		return nil, nil, err
	}
	byName := make(map[string]*storage.File, len(files))
	for i := range files {
		byName[files[i].Name] = &files[i]
	}
	absent := fmt.Errorf("there is no such file in %s. Copy it there, or remove it from the JSON", objectstore.Public(root))
	for i := range x.images {
		entry := &x.images[i]
		if name, ok := beneath(entry.name); !ok {
			entry.missing = errLeavesRoot
		} else if file := byName[name]; file == nil {
			entry.missing = absent
		} else {
			entry.file, found = *file, append(found, *file)
			continue
		}
		missing = append(missing, entry.name)
	}
	return found, missing, nil
}

// File returns an image's file, which is the zero File if that has not been found.
func (x *Index) File(row int) storage.File { return x.images[row].file }
