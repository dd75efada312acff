package localcopy

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"headrace/arrowio/storage/objectstore"
)

// BlockBytes is the unit that is downloaded, checked and kept. It is small so that a row costs little more than its size.
const BlockBytes = 4 << 10

const headerBytes, sumBytes = sha256.Size, 4

// An Entry is the place of one version of an object in a copy. Its file has holes where nothing has been kept:
//
//	header     a hash of the layout's number, and the object's identity, version and size
//	checksums  a little-endian CRC-32C for each block, or 0 if the block is absent
//	blocks     from the next multiple of BlockBytes, each at its offset in the object
type Entry struct {
	folder    *Folder
	path      string
	shard     int
	header    [headerBytes]byte
	size      int64
	versioned bool
}

// Entry returns the place of an object, in the version that it was listed with. A nil Folder gives nil.
func (f *Folder) Entry(o *objectstore.Object) *Entry {
	if f == nil {
		return nil
	}
	// The name leaves out the version, so that a new one finds the old and takes its room.
	name := sha256.Sum256([]byte(objectstore.Unsigned(o.Location())))
	return &Entry{
		folder: f, path: filepath.Join(f.shardPath(int(name[0])), hex.EncodeToString(name[1:17])), shard: int(name[0]),
		header: sha256.Sum256(fmt.Appendf(nil, "1 %q %q %d", o.Identity(), o.Version, o.Size)),
		size:   o.Size, versioned: o.Version != "" && !o.Provisional,
	}
}

// Exists reports whether the copy has some of the object, in any version.
func (e *Entry) Exists() bool {
	_, err := os.Lstat(e.path)
	return err == nil
}

func blocksIn(bytes int64) int64 { return (bytes + BlockBytes - 1) / BlockBytes }

// RoundUp returns the first boundary between blocks that is not before an offset.
func RoundUp(offset int64) int64 { return blocksIn(offset) * BlockBytes }

// sumAt and dataAt return where the file has the checksum and the bytes of the block at an offset of the object.
func sumAt(offset int64) int64             { return headerBytes + blocksIn(offset)*sumBytes }
func (e *Entry) dataAt(offset int64) int64 { return RoundUp(sumAt(e.size)) + offset }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers a block's version and place too, so that no block passes for another.
func (e *Entry) checksum(block []byte, offset int64) uint32 {
	seed := binary.LittleEndian.Uint32(e.header[:]) + uint32(offset/BlockBytes)
	return max(crc32.Update(seed, castagnoli, block), 1)
}

// open returns the entry's file, and whether it is of this version.
func (e *Entry) open(flags int) (_ *os.File, current bool, _ error) {
	file, err := os.OpenFile(e.path, flags|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, false, err
	} else if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || !owned(info) {
		_ = file.Close()
		return nil, false, fmt.Errorf("%s is not a file that Headrace wrote", e.path)
	}
	var header [headerBytes]byte
	_, err = file.ReadAt(header[:], 0)
	return file, err == nil && e.versioned && header == e.header, nil
}

// load fills what it can of p, which is whole blocks. All that it could not lies within p[from:to]. It also reports
// whether the file holds something stale or damaged.
func (e *Entry) load(p []byte, offset int64) (from, to int, spoilt bool) {
	file, current, err := e.open(os.O_RDONLY)
	if err != nil {
		return 0, len(p), false
	}
	defer func() { _ = file.Close() }()
	if !current {
		return 0, len(p), true
	}
	// What cannot be read stays absent, or fails its checksum.
	sums := make([]byte, blocksIn(int64(len(p)))*sumBytes)
	if _, _ = file.ReadAt(sums, sumAt(offset)); slices.Max(sums) == 0 {
		return 0, len(p), false
	}
	n, _ := file.ReadAt(p, e.dataAt(offset))
	for at := 0; at < len(p); at += BlockBytes {
		end, sum := min(at+BlockBytes, len(p)), binary.LittleEndian.Uint32(sums[at/BlockBytes*sumBytes:])
		if sum == 0 || end > n || sum != e.checksum(p[at:end], offset+int64(at)) {
			if to == 0 {
				from = at
			}
			to, spoilt = end, spoilt || sum != 0
		}
	}
	return from, to, spoilt
}

// runBytes bounds the room that a kill wastes. Blocks without checksums take room, and a full copy never writes them again.
const runBytes = 32 * BlockBytes

// store writes whole blocks, a run at a time.
func (e *Entry) store(file *os.File, p []byte, offset int64) error {
	for at := 0; at < len(p); at += runBytes {
		if err := e.storeRun(file, p[at:min(at+runBytes, len(p))], offset+int64(at)); err != nil {
			return err
		}
	}
	return nil
}

// storeRun writes whole blocks, and then the checksums that make them present.
func (e *Entry) storeRun(file *os.File, p []byte, offset int64) error {
	var sums []byte
	for at := 0; at < len(p); at += BlockBytes {
		sums = binary.LittleEndian.AppendUint32(sums, e.checksum(p[at:min(at+BlockBytes, len(p))], offset+int64(at)))
	}
	if _, err := e.folder.writeAt(file, p, e.dataAt(offset)); err != nil {
		return err
	}
	_, err := e.folder.writeAt(file, sums, sumAt(offset))
	return err
}
