package coco

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A parser fills an index from the document, whose lists may come in any order.
type parser struct {
	lexer
	*Index
	keepsMasks bool

	numbered   map[string]int32 // Each picture's id, as text, has a number from the time that it is first met.
	listed     []int32          // By that number, the picture's place in images, or -1.
	faults     map[int32]error  // By that number, what is wrong with the picture's first bad annotation.
	hasImages  bool
	scratch    []float64
	packed, id []byte
}

func (p *parser) document() {
	if p.peek() == '[' {
		p.failf(`the JSON is a list, as a model's results are. Give a file of annotations, which is an object with "images"`)
	}
	p.object(func(name []byte) {
		switch string(name) {
		case "images":
			p.hasImages = true
			p.array(p.image)
		case "annotations":
			p.array(p.annotation)
		case "categories":
			p.array(p.category)
		default:
			p.skip(0)
		}
	})
}

// readID returns an id as text that is valid until the next call, and whether it is a whole number. 7, 7.0 and "7" are
// one id.
func (p *parser) readID() (id []byte, whole int64, isWhole bool) {
	if p.peek() == '"' {
		p.id = append(p.id[:0], p.text()...)
	} else if word := p.nextWord(); len(word) > 0 && (word[0] == '-' || word[0]-'0' <= 9) {
		p.id, p.at = append(p.id[:0], strings.TrimSuffix(string(word), ".0")...), p.at+len(word)
	} else {
		p.expected("an id")
	}
	whole, err := strconv.ParseInt(string(p.id), 10, 64)
	return p.id, whole, err == nil && (len(p.id) == 1 || p.id[0] != '0' && p.id[0] != '+')
}

func (p *parser) numberOf(id []byte) int32 {
	number, known := p.numbered[string(id)]
	if !known {
		number, p.listed = int32(len(p.listed)), append(p.listed, -1)
		p.numbered[string(id)] = number
	}
	return number
}

func (p *parser) image() {
	var entry image
	var url string
	number := int32(-1)
	p.object(func(name []byte) {
		switch string(name) {
		case "id":
			id, _, isWhole := p.readID()
			entry.id, number, p.textIDs = string(id), p.numberOf(id), p.textIDs || !isWhole
		case "file_name":
			entry.name = string(p.text())
		case "height":
			entry.size[0] = p.number()
		case "width":
			entry.size[1] = p.number()
		case "coco_url":
			if !p.null() {
				url = string(p.text())
			}
		default:
			p.skip(0)
		}
	})
	if parts := strings.Split(url, "/"); entry.name == "" && len(parts) > 2 { // LVIS gives only this.
		entry.name = strings.Join(parts[len(parts)-2:], "/")
	}
	switch {
	case p.err != nil:
	case number < 0 || entry.name == "":
		p.failf(`image %d needs an "id" and a "file_name"`, len(p.images))
	case p.listed[number] >= 0:
		p.failf("the images %q and %q both have the id %s, so their annotations cannot be told apart. Give each its own",
			p.images[p.listed[number]].name, entry.name, entry.id)
	default:
		p.listed[number], p.images = int32(len(p.images)), append(p.images, entry)
	}
}

func (p *parser) categoryID() int64 {
	id, whole, isWhole := p.readID()
	if !isWhole {
		p.failf("a category has the id %q; it must be a whole number", id)
	}
	return whole
}

func (p *parser) category() {
	var id *int64
	var label string
	p.object(func(name []byte) {
		switch string(name) {
		case "id":
			id = new(p.categoryID())
		case "name":
			if p.peek() == '"' {
				label = string(p.text())
			} else if !p.null() {
				label = fmt.Sprint(p.number())
			}
		default:
			p.skip(0)
		}
	})
	if id == nil {
		p.failf(`the category %q needs an "id"`, label)
	} else if other, known := p.categories[*id]; known && other != label {
		p.failf("the categories %q and %q both have the id %d. Give each its own", other, label, *id)
	} else {
		p.categories[*id] = label
	}
}

func (p *parser) annotation() {
	a := annotation{image: -1, area: float32(math.NaN())}
	var hasBox, hasCategory bool
	var fault string
	p.object(func(name []byte) {
		switch string(name) {
		case "image_id":
			id, _, _ := p.readID()
			a.image = p.numberOf(id)
		case "category_id":
			a.category, hasCategory = p.categoryID(), true
		case "bbox":
			if p.scratch = p.numbers(p.scratch[:0]); len(p.scratch) == 4 {
				b := p.scratch
				sum := b[0] + b[1] + b[2] + b[3]
				a.box, hasBox = [4]float32{float32(b[0]), float32(b[1]), float32(b[0] + b[2]), float32(b[1] + b[3])}, !math.IsNaN(sum) && !math.IsInf(sum, 0)
			}
		case "area":
			a.area = float32(p.number())
		case "iscrowd":
			a.crowd = p.number() > 0
		case "segmentation":
			p.segmentation(&a)
		case "keypoints":
			if p.scratch = p.numbers(p.scratch[:0]); len(p.scratch)%3 != 0 {
				fault = `"keypoints" that are not triples of x, y and visibility`
			} else if len(p.scratch) > 0 {
				p.packed, p.keypoints = packNumbers(p.packed[:0], p.scratch), max(p.keypoints, len(p.scratch)/3)
				a.keypoints = p.arena.keep(p.packed)
			}
		case "caption":
			if !p.null() {
				a.isCaption, a.caption = true, p.arena.keep(p.text())
			}
		case "segments_info":
			p.failf("the file is panoptic, and its labels are in PNGs. Give the instances file, or read the PNGs with read_file")
		default:
			p.skip(0)
		}
	})
	if hasBox && hasCategory {
		a.isCaption = false
	} else if !a.isCaption {
		fault = `no "bbox" of four numbers, or no "category_id"`
	}
	switch {
	case a.image < 0:
		p.failf(`an annotation has no "image_id"`)
	case fault != "" && p.faults[a.image] == nil:
		p.faults[a.image] = fmt.Errorf("annotation %d of the JSON, counting from 0, has %s. Correct it, or remove it", p.annotations.len, fault)
	}
	if math.IsNaN(float64(a.area)) {
		a.area = (a.box[2] - a.box[0]) * (a.box[3] - a.box[1])
	}
	a.bad = fault != ""
	p.hasCaptions, p.hasObjects = p.hasCaptions || a.isCaption, p.hasObjects || !a.isCaption
	p.annotations.add(a)
}

// segmentation reads polygons, one polygon without a list around it, or run lengths.
func (p *parser) segmentation(a *annotation) {
	p.packed = p.packed[:0]
	switch {
	case !p.keepsMasks:
		p.skip(0)
		return
	case p.peek() == '{':
		a.isRuns = true
		p.runs()
	default:
		var bare []float64
		p.array(func() {
			if p.peek() != '[' {
				bare = append(bare, p.number())
			} else if p.scratch = p.numbers(p.scratch[:0]); len(p.scratch) > 0 {
				p.packed = packNumbers(p.packed, p.scratch)
			}
		})
		if bare != nil {
			p.packed = packNumbers(p.packed, bare)
		}
	}
	a.mask, p.hasMasks = p.arena.keep(p.packed), p.hasMasks || len(p.packed) > 0
}

// runs packs the size of a mask, and then its counts as text.
func (p *parser) runs() {
	var size []float64
	var counts []byte
	p.object(func(name []byte) {
		switch {
		case string(name) == "size":
			size = p.numbers(nil)
		case string(name) != "counts":
			p.skip(0)
		case p.peek() == '"':
			counts = slices.Clone(p.text())
		default:
			p.scratch = p.numbers(p.scratch[:0])
			counts = packRuns(nil, p.scratch)
		}
	})
	if len(counts) > 0 && len(size) != 2 {
		p.failf(`a segmentation has "counts", but no "size" of a height and a width`)
	} else if len(counts) > 0 {
		p.packed = append(packNumbers(p.packed, size), counts...)
	}
}
