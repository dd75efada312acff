package write

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage/fileset"
	"headrace/arrowio/storage/localfs"
	"headrace/arrowio/storage/objectstore"
	"headrace/arrowio/writers"
	"headrace/core"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Files is what every writer shares. A writer embeds it, and calls describe and open with its format.
type Files struct {
	Folder      string `json:"folder" plan:"required"`
	RowsPerFile *int64 `json:"rows_per_file"`
	Overwrite   bool   `json:"overwrite"`
	Progress    *bool  `json:"progress"`

	spec fileset.Spec
}

// A target is what a writer says of its format.
type target interface {
	// format returns the format for examples of a type.
	format(s *core.Scope, example *column.Type) (writers.Format, error)
}

// A selector is a target that writes one column of each example, which it returns without taking a reference.
type selector interface {
	selected(examples *column.Column) *column.Column
}

// An indexer is a target with an index of its own. index does the slow part, and returns what stores the result.
type indexer interface {
	index(s *core.Scope, paths []string) (store func() error, err error)
}

var writtenType = column.StructOf([]column.Field{
	{Name: "file", Type: column.Scalar(column.String)}, {Name: "records", Type: column.Scalar(column.Int64)},
}, false)

// Traits implements core.Op.
func (*Files) Traits() traits.Set { return traits.Set{} }

func (f *Files) describe(n *core.Node, isData func(string) bool, extensions ...string) (err error) {
	switch {
	case n.Length == core.Infinite:
		return errors.New("its input never ends, so it would fill the disk. Add take(n), or leave repeat() out")
	case f.Folder == "" || objectstore.IsURL(f.Folder):
		return fmt.Errorf("folder is %q; it must be on a local or mounted disk. Upload the folder once it is written", objectstore.Public(f.Folder))
	case f.RowsPerFile != nil && *f.RowsPerFile < 1:
		return fmt.Errorf("rows_per_file is %d; it must be 1 or more", *f.RowsPerFile)
	}
	f.spec = fileset.Spec{World: 1, Overwrite: f.Overwrite, Extensions: extensions, IsData: isData}
	if f.spec.Folder, err = localfs.Resolve(f.Folder); err != nil {
		return err
	} else if f.spec.Folder, err = filepath.Abs(f.spec.Folder); err != nil {
		return err
	} else if err = f.describeRanks(n); err != nil {
		return err
	}
	n.Element, n.Depth, n.Length = writtenType, 0, core.UnknownLength
	return nil
}

// describeRanks finds the share that this process writes.
func (f *Files) describeRanks(n *core.Node) error {
	for _, step := range n.Steps() {
		split, ok := step.Op.(core.RankSplitter)
		if !ok || split.RankShare().World == 1 {
			continue
		}
		switch share := split.RankShare(); {
		case share.Even:
			return errors.New("split_by_rank() leaves elements out to give all ranks as many, and the files would lack them. Pass even=False, and no lanes")
		case f.spec.World > 1 && (share.World != f.spec.World || share.Rank != f.spec.Rank):
			return errors.New("its input is split among ranks in two ways. Give every split_by_rank() the same rank and world_size")
		default:
			f.spec.Rank, f.spec.World = share.Rank, share.World
		}
	}
	for _, source := range ops.SourcesOfFiles(n) {
		for i := 0; i < len(source.Listing.Files) && f.spec.World > 1; i++ {
			if path := source.Listing.Files[i].Path; strings.HasPrefix(path, f.spec.Folder+"/") && f.spec.IsData(filepath.Base(path)) {
				return fmt.Errorf("its input reads %s, which the first rank to finish would replace. Write to another folder", path)
			}
		}
	}
	return nil
}

func (f *Files) open(s *core.Scope, at *core.Position, to target) (core.Stream, error) {
	if at != nil {
		return nil, core.Errorf(core.StateError, "%s cannot be resumed. Run it again with overwrite=True.", s.Node.Name)
	}
	location := core.Location{ID: s.Node.Name, Describe: func(i int64) string { return fmt.Sprint("written file ", i) }}
	tagger := ops.NewTagger(s, "", location)
	return ops.Renumbered(ops.Produce(func(emit core.Emit) error {
		set, err := f.write(s, to)
		if err != nil {
			return f.explain(s, err)
		} else if len(set.Files) > 0 {
			emit(tagger.LabelFrom(s, listOf(s.Memory, set), 0))
		}
		return io.EOF
	}, func() {}), 0, 0), nil
}

func listOf(a *mem.Account, set *fileset.Set) *core.Chunk {
	records := make([]int64, len(set.Files))
	for i, file := range set.Files {
		records[i] = file.Records
	}
	return &core.Chunk{Data: column.Column{Type: writtenType, Len: len(records), Children: []column.Column{
		column.FromStrings(a, column.String, set.Paths()), column.FromValues(a, column.Int64, records),
	}}}
}
