// Package coco reads a file of annotations in COCO's format, and the pictures that it names.
//
// The JSON is parsed once, as a stream, into an index that is smaller than its text. Any picture's record can then be
// made from that and the picture's file.
package coco

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"headrace/arrowio/formats/text"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/filelist"
)

// Options are the arguments of read_coco that decide what is kept of the JSON.
type Options struct {
	text.Options
	Crowds           bool `json:"crowds"`
	ContiguousLabels bool `json:"contiguous_labels"`
}

// An Index is what is kept of a file of annotations. It is safe for concurrent use.
type Index struct {
	JSON     storage.File
	Checksum uint32   // Of the JSON's text.
	Classes  []string // By label.
	Orphans  int      // Annotations of images that the file does not list, which are left out.

	images      []image
	annotations pages   // In the order of the file.
	order       []int32 // The annotations that are kept, by image.
	starts      []int32 // Where each image's begin in order, and then the end.
	arena       arena
	categories  map[int64]string
	limit       storage.Limit

	textIDs                           bool
	hasObjects, hasMasks, hasCaptions bool
	keypoints                         int // The most that any object has.
}

type image struct {
	id, name string
	size     [2]float64   // Height and width, or zeros.
	file     storage.File // Set by FindImages, unless that sets missing.
	missing  error
	fault    error // Of its annotations.
}

type annotation struct {
	category                      int64 // Its id, and then its label.
	image                         int32 // The parser's number for it, and then its place in images, or -1 if it is left out.
	box                           [4]float32
	area                          float32
	mask, keypoints, caption      place
	crowd, isRuns, isCaption, bad bool
}

// pages is a list of annotations that grows without being copied, which would double its memory.
type pages struct {
	all [][]annotation
	len int32
}

const pageSize = 1 << 10

func (p *pages) add(a annotation) {
	if p.len%pageSize == 0 {
		p.all = append(p.all, make([]annotation, pageSize))
	}
	*p.at(p.len) = a
	p.len++
}

func (p *pages) at(i int32) *annotation { return &p.all[i/pageSize][i%pageSize] }

// Open parses the file at a path or URL. Without masks, it keeps no segmentations. Its errors name the file.
func Open(location string, o Options, masks bool) (*Index, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	files, err := filelist.Expand([]string{location}, text.Named(".json"))
	if err != nil {
		return nil, err
	} else if len(files) != 1 {
		return nil, fmt.Errorf("json must name one file, and names %d, such as %s. Read each, and concatenate the datasets", len(files), files[0].Path)
	}
	x := &Index{JSON: files[0], categories: map[int64]string{}, limit: o.MaxRecordBytes}
	if err := x.parse(o, masks); err != nil {
		return nil, fmt.Errorf("%s: %w", x.JSON.Path, err)
	}
	return x, nil
}

func (x *Index) parse(o Options, masks bool) error {
	in, err := o.OpenFile(context.Background(), new(mem.Account), x.JSON)
	if err != nil {
		return err
	}
	defer in.Close()
	p := &parser{lexer: lexer{in: in}, Index: x, keepsMasks: masks, numbered: map[string]int32{}, faults: map[int32]error{}}
	p.document()
	if x.Checksum = p.finish(); p.err != nil {
		return p.err
	} else if !p.hasImages {
		return errors.New(`the JSON has no "images". Give a file in COCO's format, such as instances_train2017.json`)
	}
	for number, fault := range p.faults {
		if at := p.listed[number]; at >= 0 {
			x.images[at].fault = fault
		}
	}
	x.group(p.listed, o.Crowds)
	return x.label(o.ContiguousLabels)
}

// group sorts the annotations by image, and keeps each image's in the order of the file.
func (x *Index) group(listed []int32, crowds bool) {
	x.starts = make([]int32, len(x.images)+1)
	for i := range x.annotations.len {
		a := x.annotations.at(i)
		if a.image = listed[a.image]; a.image < 0 {
			x.Orphans++
		} else if a.bad || a.crowd && !crowds {
			a.image = -1
		} else {
			x.starts[a.image+1]++
		}
	}
	for i := range x.images {
		x.starts[i+1] += x.starts[i]
	}
	next := slices.Clone(x.starts)
	x.order = make([]int32, x.starts[len(x.images)])
	for i := range x.annotations.len {
		if at := x.annotations.at(i).image; at >= 0 {
			x.order[next[at]] = i
			next[at]++
		}
	}
}

const (
	// unusedID names the ids that no category has, as torchvision's weights do.
	unusedID = "N/A"
	mostIDs  = 1 << 20
)

// label names the classes, and gives each object its label.
func (x *Index) label(contiguous bool) error {
	labels := map[int64]int64{}
	for _, id := range slices.Sorted(maps.Keys(x.categories)) {
		if !contiguous && (id < 0 || id >= mostIDs) {
			return fmt.Errorf("the category %q has the id %d, which cannot be a label. Pass contiguous_labels=True", x.categories[id], id)
		}
		for !contiguous && int64(len(x.Classes)) < id {
			x.Classes = append(x.Classes, unusedID)
		}
		labels[id], x.Classes = int64(len(x.Classes)), append(x.Classes, x.categories[id])
	}
	for _, i := range x.order {
		a := x.annotations.at(i)
		if label, known := labels[a.category]; known {
			a.category = label
		} else if !a.isCaption && (contiguous || len(labels) > 0) {
			return fmt.Errorf(`annotation %d, counting from 0, has the category_id %d, which is not in "categories". Add it there`, i, a.category)
		}
	}
	return nil
}

// Len counts the images.
func (x *Index) Len() int { return len(x.images) }

// Name returns an image's "file_name".
func (x *Index) Name(row int) string { return x.images[row].name }
