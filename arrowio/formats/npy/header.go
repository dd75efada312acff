package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/text/encoding/charmap"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage"
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 1 << 24 // Enough for a structured dtype of half a million fields.
)

// An array is where and how the rows of one array are stored.
type array struct {
	item    *dtype
	shape   []int // Of a row.
	rows    int   // Or -1, if it takes a pass to know.
	fortran bool  // The first axis varies fastest. Never set where that makes no difference.
	start   int   // The size of the header.
	scalar  bool  // It has no axis, and counts as one row.
}

func (a *array) rowBytes() int { return column.Product(a.shape) * a.item.size }

func (a *array) rowType() *column.Type { return a.item.shaped(a.shape) }

func fill(r io.Reader, p []byte, where string) error {
	_, err := io.ReadFull(r, p)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return storage.CutShort(where)
	}
	return err
}

// readHeader leaves r at the array's first value.
func readHeader(r io.Reader) (*array, error) {
	prefix := make([]byte, 12)
	if err := fill(r, prefix[:10], "inside its header"); err != nil {
		return nil, err
	} else if string(prefix[:6]) != magic {
		return nil, errors.New("it is not a file that numpy.save wrote. For flat binary values, use read_tokens")
	}
	switch version := prefix[6]; version {
	case 1:
	case 2, 3:
		if err := fill(r, prefix[10:], "inside its header"); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("it has version %d of NumPy's format, and only 1 to 3 are known. Upgrade Headrace", version)
	}
	size := int(binary.LittleEndian.Uint32(prefix[8:]))
	if size > maxHeader {
		return nil, errHeader
	}
	text := make([]byte, size)
	if err := fill(r, text, "inside its header"); err != nil {
		return nil, err
	}
	if prefix[6] < 3 {
		text, _ = charmap.ISO8859_1.NewDecoder().Bytes(text)
	}
	a, err := parseHeader(string(text))
	if err == nil {
		a.start = size + 8 + 2*int(min(prefix[6], 2))
	}
	return a, err
}

func parseHeader(text string) (*array, error) {
	value, err := (&literal{rest: text}).value()
	entries, _ := value.(map[string]any)
	fortran, hasOrder := entries["fortran_order"].(bool)
	shape, hasShape := dimensions(entries["shape"])
	if err != nil || !hasOrder || !hasShape {
		return nil, errHeader
	}
	a := &array{rows: 1, scalar: len(shape) == 0}
	if len(shape) > 0 {
		a.rows, a.shape = shape[0], shape[1:]
	}
	if a.item, err = parseDtype(entries["descr"]); err != nil {
		return nil, err
	} else if err := a.item.checkShape(a.shape); err != nil {
		return nil, err
	} else if a.rows > indexed.MaxRows || float64(a.rows)*float64(a.rowBytes()) > 1<<60 {
		return nil, errHeader
	}
	a.fortran = fortran && column.Product(a.shape) > 1
	return a, nil
}

func dimensions(value any) (shape []int, ok bool) {
	items, ok := value.([]any)
	for _, item := range items {
		d, isNumber := item.(int)
		shape, ok = append(shape, d), ok && isNumber
	}
	return shape, ok
}

// maxRank leaves room, within NumPy's 32 dimensions, for that of a batch.
const maxRank = 31

// checkShape refuses an array of d that no tensor can hold.
func (d *dtype) checkShape(shape []int) error {
	values := float64(d.values)
	for _, size := range shape {
		values *= float64(max(size, 1))
	}
	if values > math.MaxInt32 || len(shape)+d.rank > maxRank {
		return fmt.Errorf("a row has the shape %s, and a tensor holds fewer than 2^31 values in at most %d dimensions. "+
			"Save the array with more rows", column.FormatShape(shape), maxRank)
	}
	return nil
}
