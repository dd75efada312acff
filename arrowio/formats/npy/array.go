package npy

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// An Array is all of one .npy file in memory, as one value rather than as rows.
type Array struct {
	Item  *column.Type
	Shape []int // A complex number adds a last axis, of its two parts.

	whole array // Of one row.
	data  []byte
}

// OpenArray reads a file's header, and checks its size against it. The array borrows the file.
func OpenArray(file []byte) (*Array, error) {
	if !bytes.HasPrefix(file, []byte(magic)) {
		return nil, errors.New("it is not a file that numpy.save wrote. Check that this is the column of .npy files")
	}
	stored, err := readHeader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	} else if stored.item.t == nil {
		return nil, errors.New("it has a structured dtype. Save each field as an array of its own")
	}
	a := &Array{Item: stored.item.t, whole: *stored, data: file[stored.start:]}
	if !stored.scalar {
		a.whole.shape = slices.Concat([]int{stored.rows}, stored.shape)
	}
	if a.Shape = slices.Concat(a.whole.shape, a.Item.Shape); a.Item.Elem != nil {
		a.Item = a.Item.Elem
	}
	switch err := stored.item.checkShape(a.whole.shape); {
	case err != nil:
		return nil, err
	case len(a.data) < a.whole.rowBytes():
		return nil, storage.CutShort(fmt.Sprintf("at byte %d of the %d that its header promises", len(file), stored.start+a.whole.rowBytes()))
	case len(a.data) > a.whole.rowBytes():
		return nil, errMore
	}
	return a, nil
}

// Values returns the array's items, in C's order.
func (a *Array) Values(account *mem.Account) (column.Column, error) {
	item, n := a.whole.item, column.Product(a.whole.shape)
	if item.size == 0 { // Empty strings take no room in the file, and have offsets all the same.
		if err := account.Claim(8 * n); err != nil {
			return column.Column{}, err
		}
	}
	stored := account.Alloc(len(a.data))
	if !a.whole.fortran {
		copy(stored.Bytes, a.data)
	}
	for place := 0; place < n && a.whole.fortran; place++ {
		copy(stored.Bytes[a.whole.inCOrder(place)*item.size:][:item.size], a.data[place*item.size:])
	}
	return item.leaves(indexed.NewReader(account, nil, indexed.DefaultLimit), stored, n)
}
