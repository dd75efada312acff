package webdataset

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"headrace/arrowio/storage"
)

// An archive ends with two blocks of zeros, and more up to the end of a record, whose size in blocks is
// the writer's blocking factor. Nothing states that factor, so zeros count as padding if a likely one
// explains exactly so many. Any others have taken the place of members.
const (
	endMarker     = 2
	defaultFactor = 20 // Of GNU tar, bsdtar and Python's tarfile.
	maxFactor     = 8192
	pageBlocks    = 8 // A hole in a file is made of whole pages, and so ends where a usual factor's padding could.
)

// A zeroRun is some blocks of zeros where a header could have been.
type zeroRun struct {
	blocks, end int64 // end counts the blocks from the start of the archive.
	fileBlocks  int64 // Of the whole file, or 0 if the run ends it or it is compressed.
	torn        bool  // The member before the run ends with zeros itself, so they may have begun there.
	offPage     bool  // A header follows it in the middle of a page, where no hole would end.
}

func (z zeroRun) pads(factor int64) bool { return z.end%factor == 0 && z.blocks-endMarker < factor }

func (z zeroRun) isPadding() bool {
	switch {
	case z.pads(1), z.pads(defaultFactor):
		return true
	case z.blocks == z.end:
		return false
	case !z.torn && z.end < defaultFactor:
		return true // The archive is one short record.
	case !z.torn && z.end%defaultFactor == 0 && z.blocks <= 2*(endMarker+defaultFactor-1):
		return true // `tar --concatenate` keeps the last archive's padding, and adds its own.
	}
	size := cmp.Or(z.fileBlocks, z.end)
	for factor := max(z.blocks-endMarker+1, 2); factor <= maxFactor; factor++ {
		usual := factor >= 32 && factor&(factor-1) == 0 || slices.Contains([]int64{100, 126, 200}, factor)
		whole := size%factor == 0
		switch {
		case !z.pads(factor):
		case z.offPage && (usual || factor <= 128):
			return true
		case whole && size%defaultFactor != 0 && (usual || factor < defaultFactor || factor <= 128 && !z.torn):
			return true // The file's size shows that it was written with another factor.
		case usual && !z.torn && (whole || z.blocks%pageBlocks != 0):
			return true
		}
	}
	return false
}

// checkZeros returns an error unless the blocks before end, which is the file's or that of an archive
// in it, are padding.
func (t *archive) checkZeros(blocks, end int64, last bool) error {
	start := end - blocks*blockSize
	z := zeroRun{blocks: blocks, end: end / blockSize, offPage: !last && end%(pageBlocks*blockSize) != 0}
	if t.plain && !last {
		z.fileBlocks = t.length / blockSize
	}
	if !z.pads(1) && !z.pads(defaultFactor) {
		tail, err := t.memberTail()
		if err != nil {
			return err
		}
		z.torn = len(tail) > 0 && len(bytes.Trim(tail, "\x00")) == 0
	}
	padding := z.isPadding()
	if !padding {
		// Archives that were joined may have different factors, and each counts from its own start.
		origin, err := t.originOf(start)
		if err != nil {
			return err
		}
		z.end -= origin / blockSize
		padding = z.isPadding()
	}
	if !padding {
		return zerosAt(start)
	}
	t.origin = end
	return nil
}

func zerosAt(offset int64) error {
	return fmt.Errorf("the tar header at byte %d is damaged: %w", offset, storage.Zeros("from there"))
}

// originOf returns where the archive starts whose zeros start at an offset.
func (t *archive) originOf(zeros int64) (int64, error) {
	if t.origin >= 0 {
		return t.origin, nil
	}
	earlier, err := t.shard.archiveAt(0)
	if err != nil {
		return 0, err
	}
	defer earlier.close()
	origin := int64(0)
	for err == nil && earlier.position < zeros {
		if err = earlier.next(); err == nil && earlier.start < zeros {
			origin = earlier.origin
		}
	}
	if storage.IsOutage(err) {
		return 0, err
	}
	return origin, nil
}

// memberTail returns the last few bytes of the latest member's data, or nothing if the shard is
// compressed, and so cannot be read again.
func (t *archive) memberTail() ([]byte, error) {
	if !t.plain {
		return nil, nil
	}
	tail := make([]byte, min(t.size, 16))
	return tail, t.shard.file.ReadAlone(tail, t.offset+t.size-int64(len(tail)))
}

// zerosReachMember reports whether the zeros that follow the latest member may have begun in its data.
func (t *archive) zerosReachMember() bool {
	tail, err := t.memberTail()
	return err != nil || !t.plain || bytes.HasSuffix(tail, []byte{0})
}

// endsCleanly reports whether peek has met the end of the data, with nothing but zeros left.
func endsCleanly(rest []byte, err error) bool {
	return err == io.EOF && len(bytes.Trim(rest, "\x00")) == 0
}
