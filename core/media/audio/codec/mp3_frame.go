package codec

import (
	"encoding/binary"
	"slices"
)

// An mp3Frame is what the header of a frame of MPEG audio says.
type mp3Frame struct {
	layer, rate, channels int
	size, length          int // In bytes, and in samples.
	mpeg1, hasCRC         bool
}

// mp3Bitrates has the kbit/s of MPEG-2 and of MPEG-1, for each layer.
var mp3Bitrates = [2][3][15]int{{
	{0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
	{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
	{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
}, {
	{0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
	{0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
	{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
}}

const mp3HeaderSize = 4

// mp3FrameAt reads a frame's header, if there is one that states its bitrate. The rest of the frame may be missing.
func mp3FrameAt(data []byte, at int) (f mp3Frame, ok bool) {
	if len(data)-at < mp3HeaderSize {
		return f, false
	}
	h := int(binary.BigEndian.Uint32(data[at:]))
	version, bitrate, rate, padding := h>>19&3, h>>12&15, h>>10&3, h>>9&1
	f = mp3Frame{layer: 4 - h>>17&3, channels: 2, length: 1152, mpeg1: version == 3, hasCRC: h>>16&1 == 0}
	if h>>21 != 0x7ff || version == 1 || f.layer == 4 || bitrate == 0 || bitrate == 15 || rate == 3 {
		return f, false
	}
	f.rate = [...]int{44100, 48000, 32000}[rate] >> [...]int{2, 0, 1, 0}[version]
	if h>>6&3 == 3 {
		f.channels = 1
	}
	unit := 1 // A frame is a whole number of these bytes.
	if f.layer == 1 {
		f.length, unit = 384, 4
	} else if f.layer == 3 && !f.mpeg1 {
		f.length = 576
	}
	f.size = (f.length/8/unit*1000*mp3Bitrates[version/3][f.layer-1][bitrate]/f.rate + padding) * unit
	return f, true
}

// continues reports whether two frames can belong to one stream.
func (f mp3Frame) continues(earlier mp3Frame) bool {
	return f.layer == earlier.layer && f.rate == earlier.rate && f.channels == earlier.channels
}

// sideSize returns the bytes of layer III's side information.
func (f mp3Frame) sideSize() int {
	if f.mpeg1 {
		return 2 + 15*f.channels
	}
	return 1 + 8*f.channels
}

// sideStart returns the place of the side information within the frame.
func (f mp3Frame) sideStart() int {
	if f.hasCRC {
		return mp3HeaderSize + 2
	}
	return mp3HeaderSize
}

// dataSize returns the bytes after the side information.
func (f mp3Frame) dataSize() int { return f.size - f.sideStart() - f.sideSize() }

// playable returns a frame of layer III, or a silent copy if its data begins further back than the bytes that came before
// it. The copy keeps the data of later frames. libmpg123 would skip some of its work, and round differently from then on.
func (f mp3Frame) playable(frame []byte, before int) []byte {
	unused := 8 // Of the side information's first 16 bits, which begin with how far back the data lies.
	if f.mpeg1 {
		unused = 7
	}
	if f.dataSize() < 0 || int(binary.BigEndian.Uint16(frame[f.sideStart():]))>>unused <= before {
		return frame
	}
	silent := slices.Clone(frame)
	side := silent[f.sideStart():][:f.sideSize()]
	clear(side)
	binary.BigEndian.PutUint16(side, uint16(before<<unused))
	return silent
}

// passesCRC checks the header and side information of a frame of layer III. Few files have that checksum.
func (f mp3Frame) passesCRC(frame []byte) bool {
	if !f.hasCRC || f.layer != 3 {
		return true
	}
	crc := crc16()
	return len(frame) >= 6+f.sideSize() &&
		crc.update(crc.update(0xffff<<16, frame[2:4]), frame[6:][:f.sideSize()])>>16 == uint32(binary.BigEndian.Uint16(frame[4:]))
}

// An mp3Info is what an encoder wrote in the place of a first frame's audio.
type mp3Info struct {
	frames, size   int // Of the stream, or 0.
	delay, padding int // The samples that the encoder added before and after the audio.
}

// info reads the Xing, LAME or VBRI header that a frame may hold.
func (f mp3Frame) info(frame []byte) (info mp3Info, ok bool) {
	number := func(at int) int {
		if at+4 > len(frame) {
			return 0
		}
		return int(binary.BigEndian.Uint32(frame[at:]))
	}
	at := mp3HeaderSize + f.sideSize()
	if f.layer != 3 || !hasAt(frame, at, "Xing") && !hasAt(frame, at, "Info") {
		return info, f.layer == 3 && hasAt(frame, 36, "VBRI\x00\x01")
	}
	flags := number(at + 4)
	if at += 8; flags&1 != 0 {
		info.frames, at = number(at), at+4
	}
	if flags&2 != 0 {
		info.size, at = number(at), at+4
	}
	at += flags>>2&1*100 + flags>>3&1*4 // A table for seeking, and a quality.
	if hasEncoder := number(at)>>24 != 0; hasEncoder {
		info.delay, info.padding = number(at+20)>>12&0xfff, number(at+20)&0xfff
	}
	return info, true
}
