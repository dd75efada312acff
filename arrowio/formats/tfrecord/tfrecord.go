// Package tfrecord reads TFRecord files, as raw records or as tf.train.Examples. A record is
//
//	length (8 bytes)   CRC of the length (4)   data   CRC of the data (4)
//
// Scanning follows the lengths, so a damaged one ends the file. Decoding checks the data, so damage
// there costs one record. A checkpoint is a record's offset in the decompressed file.
package tfrecord

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
)

var tfrecordName = regexp.MustCompile(`(\.(tfrecords?|tfrec|tfr|records?)(-\d+)?|-\d+-of-\d+)(\.(gz|zst|zz|z|zlib|bz2|xz))?$`)

// Wanted reports whether a file in a folder is named like a TFRecord file, as in train.tfrecord.gz
// or train-00000-of-01024.
func Wanted(name string) bool {
	name = strings.ToLower(name)
	return tfrecordName.MatchString(name) || strings.HasPrefix(name, "part-") && path.Ext(name) == ""
}

type dataset struct {
	record *column.Type
	fields []field // Nil for raw records.
	names  nameTable
	limit  storage.Limit
}

// New returns the format whose records hold the given features of an Example, in that order.
// If features is nil, a record is {"record": bytes}.
func New(features []Feature, limit storage.Limit) (formats.Format, error) {
	if err := limit.Check(); err != nil {
		return nil, err
	}
	if features == nil {
		return &dataset{limit: limit, record: column.StructOf([]column.Field{{Name: "record", Type: column.Scalar(column.Bytes)}}, false)}, nil
	}
	if len(features) == 0 {
		return nil, errors.New("features= is empty. Name a feature, or leave it out to read raw records")
	}
	d := &dataset{fields: make([]field, len(features)), limit: limit}
	var names []string
	columns := make([]column.Field, len(features))
	for i, feature := range features {
		if slices.Contains(names, feature.Name) {
			return nil, fmt.Errorf("the feature %q is named twice. Name it once", feature.Name)
		}
		if err := d.fields[i].compile(feature); err != nil {
			return nil, fmt.Errorf("feature %q: %w", feature.Name, err)
		}
		names = append(names, feature.Name)
		columns[i] = column.Field{Name: feature.Name, Type: d.fields[i].typ}
	}
	d.record, d.names = column.StructOf(columns, false), newNameTable(names)
	return d, nil
}

func (d *dataset) Type() *column.Type { return d.record }
