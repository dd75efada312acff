package ipc

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/pierrec/lz4/v4"

	"headrace/arrowio/formats"
	"headrace/arrowio/storage/compression"
)

// maxRatio is beyond either codec: zstd needs 4 bytes for a block of 128 KiB.
const maxRatio = 1 << 16

func decompress(codec uint8, dst, src []byte) (err error) {
	var n int
	switch {
	case codec == zstdFrame:
		n, err = compression.DecompressZstd(dst, src)
	case isBareFrame(src):
		n, err = readBareFrame(dst, src[bareHeader:])
	default:
		n, err = readFrame(dst, src)
	}
	if err != nil {
		return formats.Damaged("a compressed buffer cannot be read (%s)", err)
	} else if n != len(dst) {
		return formats.Damaged("a compressed buffer does not hold the %d bytes that it claims", len(dst))
	}
	return nil
}

func readFrame(dst, src []byte) (int, error) {
	frame := lz4.NewReader(bytes.NewReader(src))
	n, err := io.ReadFull(frame, dst)
	if err != nil {
		return n, err
	}
	// Reading on to the end checks the frame's sum.
	more, err := io.Copy(io.Discard, io.LimitReader(frame, 1))
	return n + int(more), err
}

const bareHeader, independentBlocks, storedBlock = 7, 0x20, 1 << 31

// isBareFrame recognises what Arrow's C++ writes: an LZ4 frame without checksums, size or dictionary.
func isBareFrame(src []byte) bool {
	return len(src) >= bareHeader && string(src[:4]) == "\x04\x22\x4d\x18" && src[4]&^independentBlocks == 0x40
}

// readBareFrame decodes each block in place, where lz4.Reader would copy it and its history about.
func readBareFrame(dst, blocks []byte) (done int, err error) {
	for len(blocks) >= 4 {
		word := binary.LittleEndian.Uint32(blocks)
		size := int(word &^ storedBlock)
		if word == 0 {
			return done, nil
		} else if size > len(blocks)-4 || word&storedBlock != 0 && size > len(dst)-done {
			break
		}
		n, block := size, blocks[4:4+size]
		if word&storedBlock != 0 {
			copy(dst[done:], block)
		} else {
			done, block = decodeLZ4Start(dst, done, block)
			if n, err = lz4.UncompressBlockWithDict(block, dst[done:], dst[max(done-1<<16, 0):done]); err != nil {
				return done, err
			}
		}
		done, blocks = done+n, blocks[4+size:]
	}
	return done, io.ErrUnexpectedEOF
}
