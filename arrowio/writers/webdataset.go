package writers

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
	"unicode"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/npy"
	"headrace/arrowio/formats/webdataset"
	"headrace/arrowio/mem"
)

// tarRecordBytes is what tar pads an archive to. With any other padding, a reader cannot always tell the end
// from the zeros of an unfinished download.
const tarRecordBytes = 10 << 10

// Every member has this time, so that the same rows give the same bytes. tar warns of a time of 0.
var memberTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// WebDataset writes tar shards with archive/tar: a sample for each row, and a member for each column that is not null.
type WebDataset struct {
	memory    *mem.Account
	record    *column.Type
	members   []webdataset.Member // For each column. That of the key is zero.
	key       int                 // The column with the keys, or -1.
	keyPrefix string
	comment   string
}

// NewWebDataset returns the format for elements of a type. If they have no key, it is keyPrefix and their number.
func NewWebDataset(a *mem.Account, element *column.Type, keyPrefix string) (_ *WebDataset, err error) {
	record := RecordOf(element)
	w := &WebDataset{memory: a, record: record, key: record.FieldIndex(webdataset.KeyColumn), keyPrefix: keyPrefix}
	if w.key >= 0 && record.Fields[w.key].Type != column.Scalar(column.String) {
		return nil, fmt.Errorf(`"__key__" is %s, and must be a string. Rename the column, and the samples will be numbered`, record.Fields[w.key].Type)
	}
	w.members = make([]webdataset.Member, len(record.Fields))
	owners := map[string]string{}
	for i, f := range record.Fields {
		if i == w.key {
			continue
		} else if w.members[i], err = webdataset.MemberOf(f); err != nil {
			return nil, err
		} else if other, taken := owners[w.members[i].Extension]; taken {
			return nil, fmt.Errorf("the columns %q and %q would both have the extension %q. Rename one", other, f.Name, w.members[i].Extension)
		}
		owners[w.members[i].Extension] = f.Name
	}
	w.comment, err = webdataset.Comment(record)
	return w, err
}

// WorkingBytes implements Format. A number as JSON text can be many times its size.
func (w *WebDataset) WorkingBytes(rows *column.Column) (size int64) {
	columns, _ := columnsOf(rows) // Write reports the error.
	for i := range columns {
		if w.members[i].Encoding == webdataset.AsJSON {
			size += 12 * int64(columns[i].Size())
		}
	}
	return size
}

// Create implements Format.
func (w *WebDataset) Create(out []*bufio.Writer, first int64) (File, error) {
	s := &shard{WebDataset: w, written: countingWriter{to: out[0]}, next: first}
	s.archive = tar.NewWriter(&s.written)
	return s, s.archive.WriteHeader(&tar.Header{
		Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": w.comment},
	})
}

type countingWriter struct {
	to    *bufio.Writer
	bytes int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	c.bytes += int64(len(p))
	return c.to.Write(p)
}

type shard struct {
	*WebDataset
	written countingWriter
	archive *tar.Writer
	next    int64 // The number of the next sample in the dataset.
	lastKey string
	head    []byte
}

func (s *shard) Write(rows *column.Column) error {
	columns, err := columnsOf(rows)
	if err != nil {
		return err
	}
	stored := make([]column.Column, len(columns))
	defer column.ReleaseAll(stored)
	for i := range columns {
		if s.members[i].Encoding != webdataset.AsJSON {
			stored[i] = columns[i].Retain()
		} else if stored[i], err = column.Convert(s.memory, &columns[i], column.JSON()); err != nil {
			return err
		}
	}
	for row := range rows.Len {
		if err := s.writeSample(stored, row); err != nil {
			return err
		}
	}
	return nil
}

func (s *shard) writeSample(columns []column.Column, row int) error {
	key := fmt.Sprintf("%s%09d", s.keyPrefix, s.next)
	if s.next++; s.key >= 0 {
		if key = string(columns[s.key].BytesAt(row)); columns[s.key].IsNull(row) {
			key = ""
		}
		if err := checkKey(key, s.lastKey); err != nil {
			return &column.RowError{Row: row, Field: `["__key__"]`, Reason: fmt.Sprintf(
				"is %.200q, which %s. Keep it in a column of another name, and the samples will be numbered", key, err)}
		}
	}
	s.lastKey = key
	empty := true
	for i, m := range s.members {
		if i == s.key || columns[i].IsNull(row) {
			continue
		}
		head, data, err := s.contents(&columns[i], row, m.Encoding)
		if err != nil {
			return &column.RowError{Row: row, Field: fmt.Sprintf("[%q]", s.record.Fields[i].Name), Reason: err.Error()}
		} else if err := s.writeMember(key+"."+m.Extension, head, data); err != nil {
			return err
		}
		empty = false
	}
	if empty {
		return s.writeMember(key+"."+webdataset.EmptyExtension, nil, nil)
	}
	return nil
}

// checkKey refuses a key that would read back as another, or that would lead outside the folder that the shard is unpacked in.
func checkKey(key, last string) error {
	const mostBytes = 4096
	top, _, _ := strings.Cut(key, "/")
	switch {
	case !fs.ValidPath(key) || len(key) > mostBytes || strings.Contains(key, `\`) || strings.ContainsFunc(key, unicode.IsControl):
		return errors.New("is not a plain relative path")
	case strings.Contains(key[strings.LastIndexByte(key, '/')+1:], "."):
		return errors.New("has a dot in its last part, where readers would end it")
	case strings.HasPrefix(top, "__") && (strings.HasSuffix(top, "__") || top == key):
		return errors.New("readers would take for metadata")
	case key == last:
		return errors.New("the sample before has too, so readers would join the two")
	}
	return nil
}

// contents returns a member's bytes in two parts, which are valid until the next call.
func (s *shard) contents(c *column.Column, row int, encoding webdataset.Encoding) (head, data []byte, _ error) {
	if encoding != webdataset.AsNumPy {
		return nil, c.BytesAt(row), nil
	}
	items, from, to := c, row, row+1
	if c.Type.Kind == column.Tensor {
		items = &c.Children[0]
		from, to = c.Span(row, row+1)
	}
	if firstNull(items, from, to) >= 0 {
		return nil, nil, errors.New("holds a null, which a .npy file cannot. Use fill_null(), or write_parquet")
	}
	from, to = items.Span(from, to)
	s.head = npy.AppendHeader(s.head[:0], npy.DTypeOf(items.Type), c.ShapeAt(row, nil))
	return s.head, items.Data.Bytes[from:to], nil
}

func (s *shard) writeMember(name string, head, data []byte) error {
	err := s.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(head) + len(data)), Mode: 0o644, ModTime: memberTime})
	if err == nil {
		_, err = s.archive.Write(head)
	}
	if err == nil {
		_, err = s.archive.Write(data)
	}
	return err
}

func (s *shard) Close() error {
	if err := s.archive.Close(); err != nil {
		return err
	}
	_, err := s.written.Write(make([]byte, (tarRecordBytes-s.written.bytes%tarRecordBytes)%tarRecordBytes))
	return err
}
