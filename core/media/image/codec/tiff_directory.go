package codec

import "encoding/binary"

// The tags of a TIFF directory that decide its pixels.
const (
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagStripOffsets    = 273
	tagOrientation     = 274
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripByteCounts = 279
	tagPlanar          = 284
	tagGroup3Options   = 292
	tagPredictor       = 317
	tagColourMap       = 320
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileByteCounts  = 325
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagJPEGTables      = 347
	tagDNGVersion      = 50706
)

// tiffIntegerBytes gives the size of each type of field that holds whole numbers or bytes.
var tiffIntegerBytes = map[uint16]int{1: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4, 16: 8, 17: 8}

// A tiffField is a list of whole numbers, as the file has them.
type tiffField struct {
	data  []byte
	size  int // of one
	order binary.ByteOrder
}

func (t tiffField) len() int { return len(t.data) / max(t.size, 1) }

// at caps a number at what no file can reach, so that sums cannot overflow.
func (t tiffField) at(i int) int {
	switch b := t.data[i*t.size:]; t.size {
	case 1:
		return int(b[0])
	case 2:
		return int(t.order.Uint16(b))
	case 4:
		return int(t.order.Uint32(b))
	default:
		return int(min(t.order.Uint64(b), 1<<48))
	}
}

// A tiffDirectory describes one picture. TIFF files, BigTIFF files and EXIF blocks all start with one.
type tiffDirectory struct {
	file       []byte
	order      binary.ByteOrder
	offsetSize int
	entries    []byte
	incomplete bool // the directory, or a field that was asked for, runs past the end of the file
}

func firstTIFFDirectory(file []byte) tiffDirectory {
	t := tiffDirectory{file: file, order: binary.BigEndian, offsetSize: 4, incomplete: true}
	if matches(file, "II") {
		t.order = binary.LittleEndian
	}
	countSize := 2
	if matches(file, "II+") || matches(file, "MM\x00+") {
		t.offsetSize, countSize = 8, 8
	}
	if len(file) < 2*t.offsetSize {
		return t
	}
	at := t.number(file[t.offsetSize:], t.offsetSize)
	if at+countSize > len(file) {
		return t
	}
	size, rest := t.number(file[at:], countSize)*t.entrySize(), file[at+countSize:]
	t.entries, t.incomplete = rest[:min(size, len(rest))], size > len(rest)
	return t
}

func (t *tiffDirectory) number(b []byte, size int) int { return tiffField{b, size, t.order}.at(0) }

// An entry is a tag, a type, a count, and the values or their offset.
func (t *tiffDirectory) entrySize() int { return 4 + 2*t.offsetSize }

// field is empty if the directory lacks the tag.
func (t *tiffDirectory) field(tag uint16) tiffField {
	for rest := t.entries; len(rest) >= t.entrySize(); rest = rest[t.entrySize():] {
		if t.order.Uint16(rest) != tag {
			continue
		}
		size, values := tiffIntegerBytes[t.order.Uint16(rest[2:])], rest[4+t.offsetSize:]
		total := size * t.number(rest[4:], t.offsetSize)
		if total > t.offsetSize {
			values = t.file[min(t.number(values, t.offsetSize), len(t.file)):]
		}
		if total <= len(values) {
			return tiffField{values[:total], size, t.order}
		}
		t.incomplete = true
	}
	return tiffField{}
}

// value is a field's first number.
func (t *tiffDirectory) value(tag uint16, otherwise int) int {
	if field := t.field(tag); field.len() > 0 {
		return field.at(0)
	}
	return otherwise
}
