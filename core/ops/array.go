package ops

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
)

// An Array is an argument that has a number for each row of a dataset. In a plan it is a list or, which is
// far quicker to read, a string that holds the numbers' little-endian bytes in base64.
type Array[T int32 | float64] []T

// UnmarshalJSON implements json.Unmarshaler.
func (a *Array[T]) UnmarshalJSON(text []byte) error {
	if !bytes.HasPrefix(text, []byte(`"`)) {
		return json.Unmarshal(text, (*[]T)(a))
	}
	var packed []byte
	width := binary.Size(T(0))
	if json.Unmarshal(text, &packed) != nil || len(packed)%width != 0 {
		return fmt.Errorf("a string in the place of a list of numbers must be base64, with %d bytes for each", width)
	}
	*a = make([]T, len(packed)/width)
	_, err := binary.Decode(packed, binary.LittleEndian, []T(*a))
	return err
}

// String words the array for a step's identity.
func (a Array[T]) String() string {
	hash := fnv.New64a()
	_ = binary.Write(hash, binary.LittleEndian, []T(a))
	return fmt.Sprintf("%d of #%016x", len(a), hash.Sum64())
}

// ErrArrayAfterRanks refuses an Array for rows that differ between the ranks.
var ErrArrayAfterRanks = errors.New("it has a value for each row, but follows split_by_rank(), which gives each rank other rows. " +
	"Move split_by_rank() after it")
