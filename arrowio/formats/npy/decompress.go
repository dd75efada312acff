package npy

import (
	"cmp"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"

	"headrace/arrowio/formats"
	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
)

// explainZipError words the complaints of the zip reader.
func explainZipError(err error) error {
	if errors.As(err, new(storage.Unverified)) {
		return err
	} else if errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) || errors.As(err, new(flate.CorruptInputError)) {
		return storage.Unverified{Err: formats.Damaged("%s", err)}
	} else if errors.Is(err, zip.ErrAlgorithm) {
		return errors.New("it is compressed in a way that NumPy never writes. Save it again with numpy.savez")
	}
	return err
}

// errShort leaves the rows before it unverified, since the checksum is never reached.
var errShort error = storage.Unverified{Err: storage.CutShort("inside an array")}

// A stream reads compressed arrays side by side, a block of rows at a time. A checkpoint is a row's number.
type stream struct {
	*indexed.FileScan
	source  source
	decoder *decoder
	members []member
	readers []io.ReadCloser
	whole   []mem.Buffer // An array in Fortran's order has no row until it has all been read.
	next    int
	ended   bool
}

func decompressor(file *storage.File, members []member, d *decoder) func(*indexed.FileScan, formats.Checkpoint) (indexed.Decompressor, error) {
	return func(scan *indexed.FileScan, from formats.Checkpoint) (indexed.Decompressor, error) {
		reader, err := scan.Open(file)
		if err != nil {
			return nil, err
		}
		s := &stream{FileScan: scan, source: source{Reader: reader}, decoder: d, members: members, whole: make([]mem.Buffer, len(members))}
		if from != nil {
			s.next = int(from[0])
		}
		for i := range members {
			if err := s.start(i); err != nil {
				s.Close()
				return nil, explainZipError(err)
			}
		}
		return s, nil
	}
}

func (s *stream) start(i int) error {
	m := s.members[i]
	switch held := m.rows * m.rowBytes(); {
	case s.next > m.rows && m.rows >= 0, float64(s.next)*float64(m.rowBytes()) > 1<<60:
		return formats.ErrCheckpoint
	case m.rowBytes() > s.Limit:
		return indexed.TooLarge("a row", s.Limit)
	case m.fortran && held > s.Limit:
		return indexed.TooLarge("a compressed array in Fortran's order", s.Limit)
	}
	if err := s.Memory.CheckRecordSize("a row", int64(m.rowBytes())); err != nil {
		return err
	} else if err := s.Memory.CheckRecordSize("a compressed array in Fortran's order", int64(m.rows*m.rowBytes())); err != nil && m.fortran {
		return err
	}
	r, err := m.open(&s.source)
	if err != nil {
		return err
	}
	s.readers = append(s.readers, r)
	skip := m.start
	if !m.fortran {
		skip += s.next * m.rowBytes()
	}
	if _, err := io.CopyN(io.Discard, r, int64(skip)); err == io.EOF || err == io.ErrUnexpectedEOF {
		return storage.CutShort("inside an array")
	} else if err != nil || !m.fortran {
		return err
	}
	s.whole[i] = s.Memory.Alloc(m.rows * m.rowBytes())
	return fill(r, s.whole[i].Bytes, "inside an array")
}

func (s *stream) Next() (indexed.CompressedPart, error) {
	total, rowBytes := s.members[0].rows, 0
	for _, m := range s.members {
		rowBytes += m.rowBytes()
	}
	n := indexed.BlockRows(rowBytes)
	if total >= 0 {
		n = min(n, total-s.next)
	}
	if n == 0 || s.ended {
		return indexed.CompressedPart{}, s.finish()
	}
	held, data := make([]mem.Buffer, len(s.members)), make([]values, len(s.members))
	release := func() {
		for _, b := range held {
			b.Release()
		}
	}
	for i, m := range s.members {
		if m.fortran {
			held[i] = s.whole[i].Retain()
			data[i] = values{Region: indexed.Borrowed(held[i].Bytes).Skip(s.next * m.item.size), rows: m.rows}
			continue
		}
		held[i] = s.Memory.Alloc(n * m.rowBytes())
		data[i].Region = indexed.Borrowed(held[i].Bytes)
		got, err := io.ReadFull(s.readers[i], held[i].Bytes)
		if s.ended = err == io.EOF || err == io.ErrUnexpectedEOF; s.ended && total < 0 {
			n, err = got/m.rowBytes(), checkWholeTokens(got, m.item)
		} else if s.ended {
			err = errShort
		}
		if err != nil {
			release()
			return indexed.CompressedPart{}, explainZipError(err)
		}
	}
	part := indexed.Part{Rows: n, Bytes: n * rowBytes, Decoder: s.decoder, Data: data}
	s.next += n
	return indexed.CompressedPart{Start: formats.Checkpoint{int64(s.next - n)}, Rows: n, Release: release,
		Load: func(*indexed.Reader) (indexed.Part, error) { return part, nil }}, nil
}

// finish reads each array's end, where its checksum is, and returns io.EOF if all is well.
func (s *stream) finish() error {
	for _, r := range s.readers {
		if _, err := io.ReadFull(r, make([]byte, 1)); err == nil {
			// Damage may have made the data longer, and only its checksum can tell.
			_, err = io.Copy(io.Discard, r)
			return cmp.Or(explainZipError(err), errMore)
		} else if err == io.ErrUnexpectedEOF {
			return errShort
		} else if err != io.EOF {
			return explainZipError(err)
		}
	}
	return io.EOF
}

func (s *stream) Close() {
	for i, r := range s.readers {
		_ = r.Close()
		s.whole[i].Release()
	}
	s.source.Close()
}
