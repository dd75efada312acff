package fileset

import (
	"bufio"
	"cmp"
	"io"
	"os"
)

const bufferBytes = 256 << 10

// A Part is the drafts of one run of records.
type Part struct {
	Writers []*bufio.Writer // One for each of the set's extensions.
	files   []*os.File
}

func (p *Part) open(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		p.files, p.Writers = append(p.files, file), append(p.Writers, bufio.NewWriterSize(file, bufferBytes))
	}
	return err
}

// close puts the files on the disk, and returns the size of the first.
func (p *Part) close() (size int64, err error) {
	for i, file := range p.files {
		err = cmp.Or(err, p.Writers[i].Flush(), file.Sync())
	}
	size, seekErr := p.files[0].Seek(0, io.SeekCurrent)
	for _, file := range p.files {
		err = cmp.Or(err, seekErr, file.Close())
	}
	p.files = nil
	return size, err
}

// Discard closes the files of a part that will not be added. It does nothing to one that has been.
func (p *Part) Discard() {
	for _, file := range p.files {
		_ = file.Close()
	}
	p.files = nil
}
