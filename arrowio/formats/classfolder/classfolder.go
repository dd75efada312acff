// Package classfolder reads a folder that holds one folder of images or sounds for each class, in the order
// and with the labels that torchvision's ImageFolder gives.
package classfolder

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/filelist"
	"headrace/arrowio/storage/objectstore"
)

func hasExtension(name string, among []string) bool {
	return slices.Contains(among, strings.ToLower(path.Ext(name)))
}

// A Folder is a listing of files. It is safe for concurrent use.
type Folder struct {
	Classes  []string       // Sorted, unless they were given. A class without files keeps its place.
	Files    []storage.File // With Names relative to the root.
	Labels   []int64        // For each file, an index into Classes.
	LeftOut  []string       // The files that have no class, or one of the medium's other extensions.
	Metadata string         // The name of a table that describes the files, if there is one.

	medium *Medium
	limit  storage.Limit
}

// List finds a medium's files beneath root's folders. Hidden entries are left out, and so are files that
// lie in root itself, which have no class.
func List(m *Medium, root string, limit storage.Limit) (*Folder, error) {
	if err := limit.Check(); err != nil {
		return nil, err
	}
	files, classes, err := filelist.Tree(root, func(e filelist.Entry) bool {
		return !filelist.Hidden(e.Name) && (e.Folder || hasExtension(e.Name, m.Extensions) || hasExtension(e.Name, m.otherExtensions) || m.isMetadata(e.Name))
	})
	if err != nil {
		return nil, err
	}
	var leftOut []string
	var metadata string
	files = slices.DeleteFunc(files, func(file storage.File) bool {
		if m.isMetadata(file.Name) {
			metadata = max(metadata, file.Name)
			return true
		}
		listed := hasExtension(file.Name, m.Extensions)
		if !listed || !strings.Contains(file.Name, "/") {
			leftOut = append(leftOut, file.Name)
		}
		return !listed
	})
	byClass := make(map[string][]storage.File, len(classes))
	for _, file := range files {
		if class, _, inFolder := strings.Cut(file.Name, "/"); inFolder {
			byClass[class] = append(byClass[class], file)
		}
	}
	switch root = objectstore.Public(root); {
	case len(files) == 0:
		return nil, fmt.Errorf("%s has no %s: no file beneath it ends in %s. "+
			"Give a folder laid out as ROOT/CLASS/%s", root, m.Plural, strings.Join(m.Extensions, ", "), m.example)
	case len(byClass) == 0 && metadata != "":
		return nil, fmt.Errorf("%s has no class folders, and has %s. To read the files that it lists, pass metadata=%q", root, metadata, metadata)
	case len(byClass) == 0:
		return nil, fmt.Errorf("%s holds %s, but none in a class folder. "+
			"Move them into one folder for each class, as in ROOT/CLASS/%s, or give the folder above", root, m.Plural, m.example)
	}
	f := &Folder{medium: m, limit: limit, Classes: classes, LeftOut: leftOut, Metadata: metadata,
		Files: make([]storage.File, 0, len(files)), Labels: make([]int64, 0, len(files))}
	for label, class := range classes {
		slices.SortFunc(byClass[class], byFolderThenName)
		for _, file := range byClass[class] {
			f.Files, f.Labels = append(f.Files, file), append(f.Labels, int64(label))
		}
	}
	return f, nil
}

// Renumber gives each file the place of its folder's name among some classes. The files keep their order.
func (f *Folder) Renumber(classes []string) error {
	places := make(map[string]int64, len(classes))
	for i, class := range classes {
		if _, twice := places[class]; twice {
			return fmt.Errorf("class_names has %q twice; name each class once", class)
		}
		places[class] = int64(i)
	}
	for i, label := range f.Labels {
		var known bool
		if f.Labels[i], known = places[strings.ToValidUTF8(f.Classes[label], "\uFFFD")]; !known {
			return fmt.Errorf("the folder %q has %s, and is not in class_names. Add it there, or move it out of the root", f.Classes[label], f.medium.Plural)
		}
	}
	f.Classes = classes
	return nil
}

// byFolderThenName puts a folder's own files before those of the folders in it.
func byFolderThenName(a, b storage.File) int {
	i, j := strings.LastIndexByte(a.Name, '/'), strings.LastIndexByte(b.Name, '/')
	return cmp.Or(strings.Compare(a.Name[:i], b.Name[:j]), strings.Compare(a.Name[i:], b.Name[j:]))
}

// Type returns the type of a record. Its path is the file's Name, which stays the same when the
// folder moves.
func (f *Folder) Type() *column.Type { return f.medium.record }

// Read passes out the given rows, in order. A file that cannot be read fails in its place, with an
// error that does not name it.
func (f *Folder) Read(ctx context.Context, a *mem.Account, rows []int, out formats.Sink) {
	files := make([]storage.File, len(rows))
	for i, row := range rows {
		files[i] = f.Files[row]
	}
	errs := make([]error, len(rows))
	contents := formats.ReadWhole(ctx, a, files, f.limit, errs)
	columns := append([]column.Column{contents}, f.ReadLabels(a, rows).Children...)
	formats.Deliver(out, column.Column{Type: f.Type(), Len: len(rows), Children: columns}, formats.Failures(errs))
}

// LabelsType is that of a record without its file's contents.
var LabelsType = column.StructOf([]column.Field{
	{Name: "label", Type: column.Scalar(column.Int64)},
	{Name: "path", Type: column.Scalar(column.String)},
}, false)

// ReadLabels returns the given rows without their contents, and opens no file.
func (f *Folder) ReadLabels(a *mem.Account, rows []int) column.Column {
	labels, names := make([]int64, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		labels[i], names[i] = f.Labels[row], strings.ToValidUTF8(f.Files[row].Name, "\uFFFD")
	}
	return column.Column{Type: LabelsType, Len: len(rows), Children: []column.Column{
		column.FromValues(a, column.Int64, labels), column.FromStrings(a, column.String, names),
	}}
}
