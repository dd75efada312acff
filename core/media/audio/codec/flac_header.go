package codec

import (
	"bytes"
	"math/bits"
)

// A flacFrame is what the header of a frame says (RFC 9639, section 9.1).
type flacFrame struct {
	start, body   int // The places of the header and of the first subframe.
	first, length int // In samples.
	assignment    int // Of the channels.
}

func (f flacFrame) end() int { return f.first + f.length }

const maxFrameHeader = 16

var (
	flacDepths = [8]int{1: 8, 2: 12, 3: -1, 4: 16, 5: 20, 6: 24, 7: 32}
	flacRates  = [12]int{1: 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000}
)

// frameAt reads a frame's header. It reports whether that passes its checksum, and belongs to the stream.
func (s *flacStream) frameAt(at int) (f flacFrame, ok bool) {
	if len(s.data)-at < 2 || s.data[at] != 0xff || s.data[at+1]&0xfe != 0xf8 {
		return f, false
	}
	var h [maxFrameHeader]byte
	copy(h[:], s.data[at:])
	ones := bits.LeadingZeros8(^h[4]) // The number is coded as UTF-8 would code it.
	number, size := int(h[4])&(0x7f>>ones), 5
	for ; size < 4+ones && ones < 8; size++ {
		number = number<<6 | int(h[size]&0x3f)
	}
	take := func(n int) (value int) {
		for _, b := range h[size : size+n] {
			value = value<<8 | int(b)
		}
		size += n
		return value
	}
	switch code := int(h[2] >> 4); {
	case code == 1:
		f.length = 192
	case code >= 2 && code <= 5:
		f.length = 144 << code
	case code == 6 || code == 7:
		f.length = take(code-5) + 1
	case code >= 8:
		f.length = 1 << code
	}
	rate := -1
	switch code := int(h[2] & 15); {
	case code < len(flacRates):
		rate = flacRates[code]
	case code == 12:
		rate = 1000 * take(1)
	case code == 13:
		rate = take(2)
	case code == 14:
		rate = 10 * take(2)
	}
	f.start, f.body, f.assignment = at, at+size+1, int(h[3]>>4)
	if variable := h[1]&1 == 1; !variable {
		number *= s.blockSize
	}
	f.first = number - s.firstSample
	channels, depth := f.assignment+1, flacDepths[h[3]>>1&7]
	if 8 <= f.assignment && f.assignment <= 10 {
		channels = 2
	}
	return f, ones != 1 && ones != 8 && f.length > 0 && f.length <= s.maxBlockSize && f.body <= len(s.data) && channels == s.channels &&
		(depth == 0 || depth == s.depth) && (rate == 0 || rate == s.rate) && h[3]&1 == 0 && crc8(h[:size+1]) == 0
}

func crc8(data []byte) (crc byte) {
	for _, b := range data {
		crc ^= b
		for range 8 {
			crc = crc<<1 ^ 7*(crc>>7)
		}
	}
	return crc
}

// frameWithin returns the first header that begins from one place up to another. Rarely, it is samples that look like one.
func (s *flacStream) frameWithin(from, to int) (flacFrame, bool) {
	for ; ; from++ {
		skipped := bytes.IndexByte(s.data[from:to], 0xff)
		if from += skipped; skipped < 0 {
			return flacFrame{}, false
		} else if f, ok := s.frameAt(from); ok {
			return f, true
		}
	}
}

// frameBefore is frameWithin for the last header before a place.
func (s *flacStream) frameBefore(to int) (flacFrame, bool) {
	for {
		if to = bytes.LastIndexByte(s.data[:to], 0xff); to < s.firstFrame {
			return flacFrame{}, false
		} else if f, ok := s.frameAt(to); ok {
			return f, true
		}
	}
}

// seek returns the place of the frame that holds a sample, or of an earlier one.
func (s *flacStream) seek(sample int) int {
	low, high := s.firstFrame, len(s.data)
	for low+1 < high && sample >= s.blockSize {
		middle := (low + high) / 2
		f, ok := s.frameWithin(middle, high)
		switch {
		case !ok || f.first > sample:
			high = middle
		case f.end() > sample:
			return f.start
		default:
			low = f.start
		}
	}
	return low
}
