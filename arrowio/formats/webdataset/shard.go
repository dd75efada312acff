package webdataset

import (
	"bytes"
	"context"
	"unicode/utf8"

	"headrace/arrowio/mem"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/compression"
)

// A shard is an open tar file, which several cursors may read at once.
type shard struct {
	account *mem.Account
	file    *storage.Reader
	codec   compression.Codec
}

func openShard(ctx context.Context, a *mem.Account, file storage.File, limit storage.Limit) (*shard, error) {
	reader, err := storage.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	reader.Limit, reader.Memory = limit, a
	codec, err := compression.Detect(reader)
	if err != nil {
		reader.Close()
		return nil, err
	}
	return &shard{a, reader, codec}, nil
}

func (s *shard) archiveAt(offset int64) (*archive, error) {
	in, err := openInput(s.account, s.file, s.codec, offset)
	if err != nil {
		return nil, err
	}
	t := &archive{input: in, shard: s, position: offset}
	if offset > 0 {
		t.origin = -1
	}
	return t, nil
}

func (s *shard) cursorAt(offset int64) (*cursor, error) {
	t, err := s.archiveAt(offset)
	if err != nil {
		return nil, err
	}
	return &cursor{archive: t}, nil
}

// A cursor reads the members that belong to samples.
type cursor struct {
	*archive
	key       []byte
	extension []byte // In lower case.
	first     bool   // The member starts a sample.
}

func (c *cursor) next() error {
	for {
		if err := c.archive.next(); err != nil {
			return err
		}
		key, extension, ok := splitName(c.name)
		if !ok {
			continue
		}
		if c.first = !bytes.Equal(key, c.key); c.first {
			c.key = append(c.key[:0], key...)
		}
		c.extension = appendLower(c.extension[:0], extension)
		return nil
	}
}

// splitName cuts a name at its base name's first dot. Hidden files, files without an extension and
// metadata such as __index__/a.json belong to no sample.
func splitName(name []byte) (key, extension []byte, ok bool) {
	base := bytes.LastIndexByte(name, '/') + 1
	dot := bytes.IndexByte(name[base:], '.')
	if dot <= 0 {
		return nil, nil, false
	}
	if name[0] == '_' {
		top, _, _ := bytes.Cut(name, []byte("/"))
		if len(top) >= 4 && top[1] == '_' && bytes.HasSuffix(top, []byte("__")) {
			return nil, nil, false
		}
	}
	return name[:base+dot], name[base+dot+1:], true
}

func appendLower(to, text []byte) []byte {
	for _, b := range text {
		if b >= utf8.RuneSelf || b-'A' < 26 {
			return append(to, bytes.ToLower(text)...)
		}
	}
	return append(to, text...)
}

// visit shows f a file's members from the start, until it returns false or there is an error.
// That is io.EOF at the archive's end.
func visit(file storage.File, limit storage.Limit, f func(*cursor) bool) error {
	s, err := openShard(context.Background(), new(mem.Account), file, limit)
	if err != nil {
		return err
	}
	defer s.file.Close()
	return s.visit(f)
}

func (s *shard) visit(f func(*cursor) bool) error {
	c, err := s.cursorAt(0)
	if err != nil {
		return err
	}
	defer c.close()
	for {
		if err := c.next(); err != nil || !f(c) {
			return err
		}
	}
}
