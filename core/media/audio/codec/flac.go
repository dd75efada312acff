package codec

// #include "flac.h"
import "C"

import (
	"encoding/binary"

	"headrace/core/media/audio/planar"
)

const flac format = "FLAC"

// A flacStream is a FLAC file. Each frame that is read is checked by its CRC. The MD5 of all the samples is not: it takes
// longer than decoding them, and a crop could not use it.
type flacStream struct {
	data                    []byte
	rate, channels, depth   int
	blockSize, maxBlockSize int // In samples. blockSize is the first frame's.
	firstFrame              int // Its place.
	firstSample             int // Its number, which is not 0 in a stream that was joined late.
	last                    flacFrame
}

const streamInfoSize = 34

func openFLAC(data []byte, start int) (File, error) {
	s := &flacStream{data: data, firstFrame: start + 4}
	for last := false; !last; {
		if len(data)-s.firstFrame < 4 {
			return File{}, flac.truncated(data)
		}
		header := binary.BigEndian.Uint32(data[s.firstFrame:])
		size := int(header & 0xffffff)
		if s.firstFrame == start+4 && (header>>24&0x7f != 0 || size < streamInfoSize) {
			return File{}, flac.corrupt("it does not begin with STREAMINFO")
		} else if s.firstFrame, last = s.firstFrame+4+size, header>>31 == 1; s.firstFrame > len(data) {
			return File{}, flac.truncated(data)
		}
	}
	info := data[start+8:]
	packed := binary.BigEndian.Uint64(info[10:])
	s.rate, s.channels, s.depth = int(packed>>44), int(packed>>41&7)+1, int(packed>>36&31)+1
	s.maxBlockSize = int(binary.BigEndian.Uint16(info[2:]))
	length, err := s.findEnds(int(packed & (1<<36 - 1)))
	return File{s.rate, s.channels, length, s}, err
}

// findEnds finds the first and last frames, and returns the length. That is stated as 0 by an encoder that wrote to a pipe.
func (s *flacStream) findEnds(stated int) (int, error) {
	end := len(withoutEndTags(s.data))
	if stated == 0 && s.firstFrame >= end {
		return 0, nil
	}
	first, ok := s.frameAt(s.firstFrame)
	if !ok {
		return 0, s.errNoFrame(s.firstFrame)
	}
	s.blockSize = first.length
	first, _ = s.frameAt(s.firstFrame)
	s.firstSample = first.first
	const mostTried = 16 // Each try reads to the end.
	for at, tried := len(s.data), 0; tried < mostTried; at = s.last.start {
		if s.last, ok = s.frameBefore(at); !ok {
			break
		} else if s.last.first < stated && stated <= s.last.end() {
			return stated, nil
		} else if stated == 0 && s.last.start < end {
			if tried++; crc16().update(0, s.data[s.last.start:end]) == 0 {
				return s.last.end(), nil
			}
		}
	}
	return 0, flac.truncated(s.data)
}

func (s *flacStream) errNoFrame(at int) error {
	if len(s.data)-at < maxFrameHeader {
		return flac.truncated(s.data)
	}
	return flac.corrupt("the frame that should begin at byte %d is damaged or missing", at)
}

// A flacReader decodes frames, as many at a time as their channels fill the lanes.
type flacReader struct {
	*flacStream
	batch *C.flac_batch
	rows  []C.int32_t
}

// Read implements decoder.
func (s *flacStream) Read(scratch planar.Scratch, from int, dst planar.Samples) error {
	stride := (s.maxBlockSize/16 + 3) * 16 // Rows that are a power of two apart would share the cache's sets.
	rows, release, err := planar.Borrow[C.int32_t](scratch, C.FLAC_LANES*stride)
	if err != nil {
		return err
	}
	defer release()
	r := &flacReader{s, &C.flac_batch{channels: C.int(s.channels), bits: C.int(s.depth), stride: C.int(stride)}, rows}
	if from+dst.Len <= s.last.first { // A file that ends within its last frame fails wherever it is cropped.
		if _, err := r.add(s.last); err != nil {
			return err
		}
	}
	at := s.seek(from)
	if err = r.decode(at, from, dst); err != nil && at != s.firstFrame {
		return r.decode(s.firstFrame, from, dst) // The search may have been misled.
	}
	return err
}

// decode is Read, given the place of a frame that begins no later than from.
func (r *flacReader) decode(at, from int, dst planar.Samples) error {
	f, _ := r.frameAt(at)
	next, end := f.first, from+dst.Len
	for done := from; done < end; done = max(next, from) {
		first := next
		for r.batch.lanes = 0; next < end && int(r.batch.lanes)+r.channels <= C.FLAC_LANES; {
			f, ok := r.frameAt(at)
			if !ok || f.first != next {
				return r.errNoFrame(at)
			}
			var err error
			if at, err = r.add(f); err != nil {
				return err
			}
			if next = f.end(); next <= from {
				r.batch.lanes, first = 0, next
			}
		}
		C.audio_flac_restore(C.int(planar.Kernels), r.batch, &r.rows[0], C.size_t(done-first), C.size_t(end-done),
			(*C.float)(&dst.Data[done-from]), C.size_t(dst.Stride), dst.Channels == 1)
	}
	return nil
}

// add reads a frame into the batch, and returns the place after it.
func (r *flacReader) add(f flacFrame) (int, error) {
	frame := C.flac_frame{start: C.size_t(f.start), body: C.size_t(f.body), length: C.int(f.length), assignment: C.int(f.assignment)}
	switch C.audio_flac_read_frame(C.int(planar.Kernels), r.batch, &r.rows[0], frame, bytePointer(r.data), C.size_t(len(r.data)), &crc16().tables) {
	case C.FLAC_OK:
		if hasAt(r.data, int(r.batch.end), "fLaC") {
			return 0, flac.joined()
		}
		return int(r.batch.end), nil
	case C.FLAC_BAD_CHECKSUM:
		return 0, flac.corrupt("the frame at byte %d fails its checksum", f.start)
	case C.FLAC_TOO_DEEP:
		return 0, errUnsupported("a FLAC file of 32 bits with joint stereo")
	case C.FLAC_TRUNCATED:
		if f == r.last {
			return 0, flac.truncated(r.data)
		}
	}
	return 0, flac.corrupt("the frame at byte %d cannot be decoded", f.start)
}
