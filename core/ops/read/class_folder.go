package read

import (
	"slices"
	"strings"

	"headrace/arrowio/formats/classfolder"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/random"
	"headrace/core/state"
	"headrace/core/traits"
)

// ClassFolder yields the images or sounds under a folder that has a subfolder for each class.
// It is read by index.
type ClassFolder struct {
	Root    string        `json:"root" plan:"required"`
	Classes []string      `json:"class_names"`
	Limit   storage.Limit `json:"max_record_bytes"`

	medium     *classfolder.Medium
	folder     *classfolder.Folder
	labelsOnly bool // A select has left the files' contents out.
}

// NewImageFolder returns read_image_folder with its defaults.
func NewImageFolder() core.Op {
	return &ClassFolder{medium: classfolder.Images, Limit: storage.DefaultLimit}
}

// NewAudioFolder returns read_audio_folder with its defaults.
func NewAudioFolder() core.Op {
	return &ClassFolder{medium: classfolder.Audio, Limit: storage.DefaultLimit}
}

// Traits implements core.Op.
func (*ClassFolder) Traits() traits.Set { return traits.Set{Flow: traits.Source, Paths: "root"} }

// Describe implements core.Op.
func (r *ClassFolder) Describe(n *core.Node) (err error) {
	if r.labelsOnly {
		n.Listing = state.NewListing(r.folder.Files)
		n.Element, n.Length, n.Indexed = classfolder.LabelsType, int64(len(r.folder.Files)), true
		return nil
	}
	if err = r.list(); err != nil {
		return err
	}
	if r.Classes != nil {
		n.Identify("class_names=%x", random.HashText(strings.Join(r.Classes, "/")))
	}
	r.warn(n)
	n.Listing = state.NewListing(r.folder.Files)
	n.Element, n.Length, n.Indexed = r.folder.Type(), int64(len(r.folder.Files)), true
	n.ClassNames = r.folder.Classes
	n.Identify("%d classes", len(n.ClassNames))
	return nil
}

func (r *ClassFolder) warn(n *core.Node) {
	switch out := r.folder.LeftOut; {
	case len(out) == 0:
	case r.medium == classfolder.Images:
		n.Warn("read_image_folder: %d images, such as %s, are left out, as torchvision leaves them out. Each must lie in a "+
			"class's folder, and be named .jpg, .jpeg, .png, .webp, .bmp, .tif, .tiff, .ppm or .pgm.", len(out), slices.Min(out))
	default:
		n.Warn("%s: %d %s, such as %s, are left out. Each must lie in a class's folder, and end in one of %s.",
			n.Name, len(out), r.medium.Plural, slices.Min(out), strings.Join(r.medium.Extensions, ", "))
	}
	if table := r.folder.Metadata; table != "" {
		n.Warn("%s: the labels are the folders' names, and %s is not read. To read the files that it lists, pass metadata=%q.",
			n.Name, table, table)
	}
}

// Project implements rewrite.Projector.
func (r *ClassFolder) Project(names []string) core.Op {
	narrowed := *r
	if narrowed.labelsOnly = !slices.Contains(names, r.medium.Column); !narrowed.labelsOnly {
		return nil
	}
	return &narrowed
}

func (r *ClassFolder) list() (err error) {
	if r.folder != nil { // A copy keeps its listing.
		return nil
	}
	if r.folder, err = classfolder.List(r.medium, r.Root, r.Limit); err != nil || r.Classes == nil {
		return err
	}
	return r.folder.Renumber(r.Classes)
}

// Index implements core.Indexer.
func (r *ClassFolder) Index(s *core.Scope) core.Index {
	tag := tagFiles(s)
	if r.labelsOnly {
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
func (r *ClassFolder) Open(s *core.Scope, at *core.Position) (core.Stream, error) {
	return ops.ReadByIndex(s, r.Index(s), at)
}
