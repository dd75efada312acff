package tfrecord

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// GuessFeatures returns the features that a file's first block of records has, by name, or none if those are not
// Examples. A feature is one value if it is in each of them, and otherwise a list.
func GuessFeatures(ctx context.Context, a *mem.Account, file storage.File) (features []Feature) {
	raw, _ := New(nil, storage.DefaultLimit)
	scanner, err := raw.Scan(ctx, a, file, nil)
	if err != nil {
		return nil
	}
	defer scanner.Close()
	block, err := scanner.Next()
	if err != nil {
		return nil
	}
	defer block.Release()
	seen := sample{kinds: map[string]listKind{}, singles: map[string]int{}}
	block.Decode(&seen)
	for _, name := range slices.Sorted(maps.Keys(seen.kinds)) {
		features = append(features, Feature{Name: name, Dtype: seen.kinds[name].String(), VarLen: seen.singles[name] != seen.records})
	}
	return features
}

// A sample is a formats.Sink for raw records.
type sample struct {
	records int
	kinds   map[string]listKind
	singles map[string]int // The records in which a feature has one value.
}

func (*sample) Fail(error) {}

func (s *sample) Rows(rows column.Column) {
	defer rows.Release()
	for i := range rows.Len {
		s.records++
		for _, features := range fieldsNumbered(rows.Children[0].BytesAt(i), 1) {
			for _, entry := range fieldsNumbered(features, 1) {
				s.add(entry)
			}
		}
	}
}

func (s *sample) add(entry []byte) {
	name, feature, _ := splitEntry(entry)
	number, _, list, _, ok := nextField(feature)
	if !ok || number > protowire.Number(int64List) {
		return
	}
	kind := listKind(number)
	if s.kinds[string(name)] = kind; isOneValue(kind, fieldsNumbered(list, 1)) {
		s.singles[string(name)]++
	}
}

func isOneValue(kind listKind, values [][]byte) bool {
	switch {
	case len(values) != 1:
		return false
	case kind == floatList:
		return len(values[0]) == 4
	case kind == int64List:
		_, size := protowire.ConsumeVarint(values[0])
		return size == len(values[0])
	}
	return true
}

func fieldsNumbered(message []byte, wanted protowire.Number) (values [][]byte) {
	for {
		number, _, value, rest, ok := nextField(message)
		if message = rest; !ok {
			return values
		} else if number == wanted {
			values = append(values, value)
		}
	}
}

// Begins reports whether some bytes start with a record's length and its checksum.
func Begins(head []byte) bool { return len(head) >= headerSize && validHeader(head) }
