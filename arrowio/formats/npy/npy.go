// Package npy reads arrays whose rows all have one size: NumPy's .npy and .npz, and flat files of
// tokens, which are such arrays without a header.
//
// Rows are read by number, unless an array is compressed. A checkpoint is a row's number. Pickled
// objects are refused, since reading them could run any code.
package npy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zip"

	"headrace/arrowio/formats/indexed"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
	"headrace/arrowio/storage/filelist"
)

// Wanted reports whether a file in a folder holds arrays.
func Wanted(name string) bool { return hasExtension(name, ".npy", ".npz") }

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, filepath.Ext(uncompressedName(strings.ToLower(name))))
}

func uncompressedName(name string) string {
	for _, compressed := range []string{".gz", ".zst", ".zstd", ".xz", ".bz2"} {
		name = strings.TrimSuffix(name, compressed)
	}
	return name
}

// A member is one array of a file.
type member struct {
	name string
	*array

	at, size int // Of the array with its header, in the file. The size is -1 if it is compressed.
	open     opener
	crc      *uint32 // Of an uncompressed member of an archive.
}

// An opener starts to read an array's plain bytes, from its header on.
type opener func(*source) (io.ReadCloser, error)

// A source is an open file, which is perhaps a zip archive.
type source struct {
	*storage.Reader
	file    *storage.File
	archive *zip.Reader
}

func (s *source) entries() (_ []*zip.File, err error) {
	if s.archive == nil {
		if s.archive, err = zip.NewReader(s, s.Size()); s.archive == nil && storage.IsOutage(err) {
			return nil, err
		} else if s.archive == nil {
			return nil, fmt.Errorf("%w, or damaged: its zip directory cannot be read (%s). Copy or download it again", storage.ErrCutShort, err)
		}
	}
	return s.archive.File, nil
}

// Open reads the headers of .npy and .npz files.
func Open(files []storage.File, columns []string, limit int) (*indexed.Catalog, error) {
	return open(files, limit, func(s *source) ([]member, error) {
		head := make([]byte, min(s.Size(), 2))
		if _, err := s.ReadAt(head, 0); err != nil {
			return nil, err
		} else if string(head) == "PK" {
			return archived(s, columns)
		} else if _, err := indexed.Select([]string{"value"}, columns); err != nil {
			return nil, err
		}
		m, err := whole(s, "value")
		if err == nil {
			err = m.readHeader(s)
		}
		return []member{m}, err
	})
}

type closingStream struct{ *compression.Stream }

func (s closingStream) Close() error {
	s.Stream.Close()
	return nil
}

// whole returns the member that is all of a file.
func whole(s *source, name string) (member, error) {
	codec, err := compression.Detect(s.Reader)
	m := member{name: name, size: int(s.Size()), open: func(s *source) (io.ReadCloser, error) {
		stream, err := compression.Open(s.Reader, codec, 0)
		return closingStream{stream}, err
	}}
	if codec != compression.Plain {
		m.size = -1
	}
	return m, err
}

func (m *member) readHeader(s *source) error {
	r, err := m.open(s)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if m.array, err = readHeader(r); err != nil || m.size < 0 {
		return err
	}
	end := m.start + m.rows*m.rowBytes()
	if end > m.size {
		return storage.CutShort(fmt.Sprintf("at byte %d of the %d that its header promises", m.size, end))
	} else if end < m.size {
		return errMore
	}
	return nil
}

var errMore = errors.New("more data follows the array, as when numpy.save is called twice on one open file. " +
	"Save each array in a file of its own, or all of them with numpy.savez")

func archived(s *source, columns []string) ([]member, error) {
	entries, err := s.entries()
	if err != nil {
		return nil, err
	}
	var names []string
	var all []member
	for i, entry := range entries {
		name, isArray := strings.CutSuffix(entry.Name, ".npy")
		if !isArray || filelist.Hidden(filepath.Base(name)) {
			continue
		} else if slices.Contains(names, name) {
			return nil, fmt.Errorf("it has two arrays named %q. Save it again", name)
		}
		m := member{name: name, size: -1, open: func(s *source) (io.ReadCloser, error) {
			entries, err := s.entries()
			if err != nil || i >= len(entries) {
				return nil, cmp.Or(err, zip.ErrFormat)
			}
			return entries[i].Open()
		}}
		if at, err := entry.DataOffset(); err == nil && entry.Method == zip.Store && entry.CompressedSize64 <= uint64(max(s.Size()-at, 0)) {
			m.at, m.size, m.crc = int(at), int(entry.CompressedSize64), new(entry.CRC32)
		}
		names, all = append(names, name), append(all, m)
	}
	if len(all) == 0 {
		return nil, errors.New("it is a zip archive with no .npy file in it. Save arrays with numpy.savez")
	}
	places, err := indexed.Select(names, columns)
	members, lengths := make([]member, len(places)), make([]string, len(places))
	for i, place := range places {
		members[i] = all[place]
		if err := members[i].readHeader(s); err != nil {
			return nil, fmt.Errorf("in %q, %w", names[place], explainZipError(err))
		}
		lengths[i] = fmt.Sprintf("%q has %d", names[place], members[i].rows)
	}
	if slices.ContainsFunc(members, func(m member) bool { return m.rows != members[0].rows }) {
		return nil, indexed.ArgumentErrorf("its arrays differ in their number of rows: %s. Choose some that agree with columns=",
			strings.Join(lengths, ", "))
	}
	return members, err
}

// open builds the catalog of files whose members, which have one length, find returns.
func open(files []storage.File, limit int, find func(*source) ([]member, error)) (*indexed.Catalog, error) {
	var decoders sync.Map
	return indexed.Open(files, limit, func(file *storage.File, reader *storage.Reader) (e indexed.Entry, err error) {
		members, err := find(&source{Reader: reader, file: file})
		if err != nil {
			return e, err
		}
		own, key := newDecoder(members)
		shared, _ := decoders.LoadOrStore(key, own)
		e.Fields, e.Rows = own.t.Fields, int64(members[0].rows)
		part, data := indexed.Part{Rows: members[0].rows, Decoder: shared.(*decoder)}, make([]values, len(members))
		for i, m := range members {
			if m.size < 0 {
				e.Decompress = decompressor(file, members, own)
				return e, nil
			}
			size := m.rows * m.rowBytes()
			data[i], part.Bytes = values{Region: indexed.InFile(file, m.at+m.start, size), rows: m.rows}, part.Bytes+size
			if m.crc != nil {
				data[i].checksum = &checksum{name: m.name, member: indexed.InFile(file, m.at, m.size), want: *m.crc}
			}
		}
		part.Data = data
		e.Parts = []indexed.Part{part}
		return e, nil
	})
}
