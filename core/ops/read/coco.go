package read

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/formats/coco"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/objectstore"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/state"
	"headrace/core/traits"
)

// COCO yields each image that a file in COCO's format lists, with its annotations. It is read by index.
type COCO struct {
	Paths   []string `json:"paths" plan:"required"` // The JSON, and the folder of the images.
	Columns []string `json:"columns"`
	coco.Options

	index   *coco.Index
	listing *state.Listing // The images that were found, and then the JSON.
}

// Traits implements core.Op.
func (*COCO) Traits() traits.Set { return traits.Set{Flow: traits.Source, Paths: "paths"} }

func (r *COCO) wants(name string) bool { return r.Columns == nil || slices.Contains(r.Columns, name) }

// Describe implements core.Op.
func (r *COCO) Describe(n *core.Node) (err error) {
	if r.index == nil { // A reader that select narrows is described again, and keeps its index.
		if err := r.load(n); err != nil {
			return err
		}
	}
	if n.Element, err = r.index.Type(r.Columns); err != nil {
		return err
	}
	n.Listing, n.Length, n.Indexed, n.ClassNames = r.listing, int64(r.index.Len()), true, r.index.Classes
	// A state only samples its files, and one label can change between the samples.
	n.Identify("annotations %08x, crowds=%t, contiguous_labels=%t, %s", r.index.Checksum, r.Crowds, r.ContiguousLabels, n.Element)
	return nil
}

func (r *COCO) load(n *core.Node) (err error) {
	if len(r.Paths) != 2 {
		return errors.New("paths must be the file of annotations, and then the folder of the images")
	}
	if r.index, err = coco.Open(r.Paths[0], r.Options, r.wants(coco.MasksColumn)); err != nil {
		return err
	}
	if r.index.Orphans > 0 {
		n.Warn(`read_coco: %d annotations are left out, since "images" does not list their image_id.`, r.index.Orphans)
	}
	var found []storage.File
	var missing []string
	if r.wants(coco.ImageColumn) {
		if found, missing, err = r.index.FindImages(r.Paths[1]); err != nil {
			return err
		}
	}
	if root := objectstore.Public(r.Paths[1]); len(missing) > 0 && len(found) == 0 {
		return fmt.Errorf(`none of the images, such as %q, is beneath %s. Give the folder from which each "file_name" `+
			`is a path; one that leaves root is refused`, missing[0], root)
	} else if len(missing) > 0 {
		n.Warn("read_coco: %d images, such as %q, are not beneath %s. Each is an error when it is reached, unless "+
			"ignore_errors() skips it.", len(missing), missing[0], root)
	}
	r.listing = state.NewListing(append(found, r.index.JSON))
	return nil
}

// Project implements rewrite.Projector.
func (r *COCO) Project(names []string) core.Op {
	narrowed := *r
	narrowed.Columns = names
	return &narrowed
}

// Index implements core.Indexer.
func (r *COCO) Index(s *core.Scope) core.Index {
	x, element := r.index, s.Node.Element
	describe := func(row int64) string {
		return cmp.Or(x.File(int(row)).Path, fmt.Sprintf("%s, image %q", x.JSON.Path, x.Name(int(row))))
	}
	first := s.Locations.Add(core.Location{
		ID:       x.JSON.Path + "\x00" + r.listing.Summary.Hash,
		Describe: describe,
		File:     func(row int64) (string, int64) { return cmp.Or(x.File(int(row)).Path, x.JSON.Path), 0 },
	})
	tag := func(row int64) core.Tag {
		return core.Tag{Key: random.Hash(random.HashText(x.Name(int(row))), uint64(row)), Origin: first.Record(row)}
	}
	const annotationBytes = 4 << 10
	index := core.Index{Len: s.Node.Length, Table: core.Table{RowBytes: annotationBytes, Fetch: func(rows []int64, emit core.Emit) {
		x.Read(s.Context, s.Memory, element, asInts(rows), &rowSink{s, rows, tag, emit})
	}}}
	if images := r.listing.Summary.Count - 1; r.wants(coco.ImageColumn) && images > 0 {
		index.RowBytes += int(r.listing.Summary.Bytes-x.JSON.Size) / images
		index.SizeOf = func(row int64) int { return annotationBytes + int(min(x.File(int(row)).Size, int64(r.MaxRecordBytes))) }
		fetchesFiles(s, &index.Table, r.listing.Files[0])
	}
	return index
}

// Open implements core.Op.
func (r *COCO) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, r.Index(s), at)
}
