package read

import (
	"slices"
	"strings"

	"headrace/arrowio/formats/imagefolder"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/state"
	"headrace/core/traits"
)

// ImageFolder yields the images under a folder that has a subfolder for each class.
// It is read by index.
type ImageFolder struct {
	Root    string        `json:"root" plan:"required"`
	Classes []string      `json:"class_names"`
	Limit   storage.Limit `json:"max_record_bytes"`

	folder        *imagefolder.Folder
	withoutImages bool // A select has left them out.
}

// Traits implements core.Op.
func (*ImageFolder) Traits() traits.Set { return traits.Set{Flow: traits.Source, Paths: "root"} }

// Describe implements core.Op.
func (r *ImageFolder) Describe(n *core.Node) (err error) {
	if r.withoutImages {
		n.Listing = state.NewListing(r.folder.Files)
		n.Element, n.Length, n.Indexed = imagefolder.LabelsType, int64(len(r.folder.Files)), true
		return nil
	}
	if err = r.list(); err != nil {
		return err
	}
	if r.Classes != nil {
		n.Identify("class_names=%x", random.HashText(strings.Join(r.Classes, "/")))
	}
	if out := r.folder.LeftOut; len(out) > 0 {
		n.Warn("read_image_folder: %d images, such as %s, are left out, as torchvision leaves them out. Each must lie in a "+
			"class's folder, and be named .jpg, .jpeg, .png, .webp, .bmp, .tif, .tiff, .ppm or .pgm.", len(out), slices.Min(out))
	}
	n.Listing = state.NewListing(r.folder.Files)
	n.Element, n.Length, n.Indexed = r.folder.Type(), int64(len(r.folder.Files)), true
	n.ClassNames = r.folder.Classes
	n.Identify("%d classes", len(n.ClassNames))
	return nil
}

// Project implements rewrite.Projector.
func (r *ImageFolder) Project(names []string) core.Op {
	narrowed := *r
	if narrowed.withoutImages = !slices.Contains(names, "image"); !narrowed.withoutImages {
		return nil
	}
	return &narrowed
}

func (r *ImageFolder) list() (err error) {
	if r.folder != nil { // A copy keeps its listing.
		return nil
	}
	if r.folder, err = imagefolder.List(r.Root, r.Limit); err != nil || r.Classes == nil {
		return err
	}
	return r.folder.Renumber(r.Classes)
}

// Index implements core.Indexer.
func (r *ImageFolder) Index(s *core.Scope) core.Index {
	tag := tagFiles(s)
	if r.withoutImages {
		return core.Index{Len: s.Node.Length, Table: core.Table{RowBytes: 64, Fetch: func(rows []int64, emit core.Emit) {
			(&rowSink{s, rows, tag, emit}).Rows(r.folder.ReadLabels(s.Memory, asInts(rows)))
		}}}
	}
	index := core.Index{Len: s.Node.Length, Table: core.Table{
		RowBytes: int(s.Node.Listing.Summary.Bytes / s.Node.Length),
		SizeOf:   func(row int64) int { return int(min(r.folder.Files[row].Size, int64(r.Limit))) },
		Fetch: func(rows []int64, emit core.Emit) {
			r.folder.Read(s.Context, s.Memory, asInts(rows), &rowSink{s, rows, tag, emit})
		},
	}}
	fetchesFiles(s, &index.Table, r.folder.Files[0])
	return index
}

// Open implements core.Op.
func (r *ImageFolder) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, r.Index(s), at)
}
