package tfrecord

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// The messages, with their field numbers:
//
//	Example   1: Features   2: the feature lists, if it is a SequenceExample
//	Features  1: entry, repeated
//	entry     1: name   2: Feature
//	Feature   1: BytesList | 2: FloatList | 3: Int64List
//	a list    1: value, repeated; numbers may be packed
//
// These are the tags of a first and a second field that hold bytes or a message.
const (
	firstTag  = 1<<3 | byte(protowire.BytesType)
	secondTag = 2<<3 | byte(protowire.BytesType)
)

var errMalformed = errors.New("the record is not a tf.train.Example. Leave features= out to read raw records")

// A parser turns Examples into the rows of one set of columns.
type parser struct {
	*dataset
	builders []builder
}

func newParser(d *dataset, a *mem.Account, rows int) *parser {
	p := &parser{dataset: d, builders: make([]builder, len(d.fields))}
	for i := range p.builders {
		p.builders[i].init(&d.fields[i], a, rows)
	}
	return p
}

// nextField splits off a message's first field. Its value is the bytes after any length.
func nextField(message []byte) (number protowire.Number, typ protowire.Type, value, rest []byte, ok bool) {
	number, typ, n := protowire.ConsumeTag(message)
	if n < 0 {
		return 0, 0, nil, nil, false
	}
	if message = message[n:]; typ == protowire.BytesType {
		value, n = protowire.ConsumeBytes(message)
	} else if n = protowire.ConsumeFieldValue(number, typ, message); n >= 0 {
		value = message[:n]
	}
	return number, typ, value, message[max(n, 0):], n >= 0
}

// parse finds every feature before it reads any list, because the last entry of a name wins.
func (p *parser) parse(example []byte, row int) error {
	var featureLists []byte
	for len(example) > 0 {
		number, typ, features, rest, ok := nextField(example)
		if !ok || number == 1 && (typ != protowire.BytesType || !p.locate(features, row)) {
			return errMalformed
		}
		if example = rest; number == 2 && typ == protowire.BytesType {
			featureLists = features
		}
	}
	if err := p.checkFeatureLists(featureLists); err != nil {
		return err
	}
	for i := range p.builders {
		b := &p.builders[i]
		if !b.stored {
			if err := b.addRow(row); err != nil {
				return err
			}
		}
		b.feature, b.stored = b.feature[:0], false
	}
	return nil
}

// checkFeatureLists refuses to take a SequenceExample's feature list for a feature that is absent.
func (p *parser) checkFeatureLists(lists []byte) error {
	for len(lists) > 0 {
		_, _, entry, rest, ok := nextField(lists)
		if lists = rest; !ok {
			break
		}
		name, _, ok := splitEntry(entry)
		if i, _ := p.names.probe(name); ok && i >= 0 && !p.builders[i].stored && len(p.builders[i].feature) == 0 {
			return fmt.Errorf("%q is a feature list of a tf.train.SequenceExample, and features= reads only its context. "+
				"Leave features= out, and parse the raw records in map", name)
		}
	}
	return nil
}

// locate hands each wanted entry's Feature to its builder.
func (p *parser) locate(features []byte, row int) bool {
	for {
		if features = p.quickEntries(features, row); len(features) == 0 {
			return true
		}
		number, typ, entry, rest, ok := nextField(features)
		if features = rest; ok && number != 1 {
			continue
		}
		if !ok || typ != protowire.BytesType {
			return false
		}
		name, feature, ok := splitEntry(entry)
		if !ok {
			return false
		}
		if i, _ := p.names.probe(name); i >= 0 {
			p.builders[i].feature, p.builders[i].stored = feature, false
		}
	}
}

func splitEntry(entry []byte) (name, feature []byte, ok bool) {
	for len(entry) > 0 {
		number, typ, value, rest, ok := nextField(entry)
		switch {
		case !ok || number <= 2 && typ != protowire.BytesType:
			return nil, nil, false
		case number == 1:
			name = value
		case number == 2:
			feature = value
		}
		entry = rest
	}
	return name, feature, true
}

// abandon leaves a failed row well-formed, and forgets what was found for it.
func (p *parser) abandon(row int) {
	for i := range p.builders {
		p.builders[i].blank(row)
	}
}

func (p *parser) finish(rows int) column.Column {
	out := column.Column{Type: p.record, Len: rows, Children: make([]column.Column, len(p.builders))}
	for i := range p.builders {
		out.Children[i] = p.builders[i].finish(rows)
	}
	return out
}
