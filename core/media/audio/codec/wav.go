package codec

import (
	"encoding/binary"
	"fmt"
	"slices"

	"headrace/core/media/audio/planar"
)

const wav format = "WAV"

// The encodings that a fmt chunk can name.
const (
	tagPCM        = 0x01
	tagMSADPCM    = 0x02
	tagFloat      = 0x03
	tagALaw       = 0x06
	tagMuLaw      = 0x07
	tagIMAADPCM   = 0x11
	tagMP3        = 0x55
	tagExtensible = 0xfffe
)

func isWAV(data []byte) bool {
	known := hasAt(data, 0, "RIFF") || hasAt(data, 0, "RIFX") || hasAt(data, 0, "RF64") || hasAt(data, 0, "BW64")
	return known && (len(data) < 12 || hasAt(data, 8, "WAVE"))
}

// A wavFile is the chunks that decoding needs.
type wavFile struct {
	order        binary.ByteOrder
	format, data []byte
}

func openWAV(data []byte) (File, error) {
	w := wavFile{order: binary.LittleEndian}
	if hasAt(data, 0, "RIFX") {
		w.order = binary.BigEndian
	}
	if err := w.findChunks(data); err != nil {
		return File{}, err
	} else if len(w.format) < 16 {
		return File{}, wav.corrupt("its fmt chunk has only %d bytes", len(w.format))
	}
	tag, blockSize, bits := w.field(0), w.field(12), w.field(14)
	file := File{Channels: w.field(2), Rate: int(w.order.Uint32(w.format[4:]))}
	if file.Channels < 1 || file.Channels > planar.MaxChannels {
		return File{}, wav.corrupt("it has %d channels", file.Channels)
	}
	if tag == tagExtensible && len(w.format) >= 28 {
		tag = int(w.order.Uint32(w.format[24:]))
	}
	switch tag {
	case tagIMAADPCM, tagMSADPCM:
		return openADPCM(&w, file, tag == tagMSADPCM)
	case tagMP3:
		if at := findMP3(w.data, 0, maxLeadingBytes); at >= 0 {
			return openMP3(w.data, at)
		}
	}
	width := (bits + 7) / 8
	if tag == tagPCM && bits == 24 && blockSize == 4*file.Channels {
		return File{}, errUnsupported("a WAV file that does not say where its 24 bits lie in each 32")
	}
	encoding, known := pcmEncodings[[2]int{tag, width}]
	if !known {
		return File{}, errUnsupported(fmt.Sprintf("a WAV file with the encoding %#x and %d bits", tag, bits))
	}
	file.Length = len(w.data) / (width * file.Channels)
	file.decoder = &pcm{w.data, encoding, width, file.Channels, w.order == binary.BigEndian}
	return file, nil
}

func (w *wavFile) field(at int) int { return int(w.order.Uint16(w.format[at:])) }

func (w *wavFile) findChunks(data []byte) error {
	var size64 uint64 // Of the data, in RF64.
	for at := 12; w.format == nil || w.data == nil; {
		if len(data)-at < 8 {
			return wav.truncated(data)
		}
		name, size, body := string(data[at:at+4]), uint64(w.order.Uint32(data[at+4:])), data[at+8:]
		if name == "data" && size64 != 0 {
			size = size64
		} else if name == "data" && w.sizeIsPlaceholder(data, at+8, size) {
			size = uint64(len(body))
		}
		if size > uint64(len(body)) {
			return wav.truncated(data)
		}
		switch body = body[:size]; {
		case name == "fmt ":
			w.format = body
		case name == "data":
			w.data = body
		case name == "ds64" && size >= 16:
			size64 = w.order.Uint64(body[8:])
		}
		// A chunk of odd size is padded with a zero, which some programs leave out.
		if at += 8 + len(body); size%2 == 1 && !hasAt(data, at, "data") && !hasAt(data, at, "fmt ") {
			at++
		}
	}
	if end := 8 + int(w.order.Uint32(data[4:])); end >= len(w.data) && hasAt(data, end, "RIFF") && hasAt(data, end+8, "WAVE") {
		return wav.joined()
	}
	return nil
}

// sizeIsPlaceholder reports whether the size of the samples at start is one that a program writes when it cannot go back to
// fill it in, as in a pipe.
func (w *wavFile) sizeIsPlaceholder(data []byte, start int, size uint64) bool {
	if size == 0 {
		// An empty file may have more chunks, and its outer size then counts them.
		return int(w.order.Uint32(data[4:]))+8 != len(data) || !w.beginsWithChunk(data[start:])
	}
	// These lie at 2 GiB or 4 GiB, less the header or what makes whole blocks.
	const margin = 1 << 17
	return size > uint64(len(data)-start) && (size >= 1<<32-margin || 1<<31-margin <= size && size <= 1<<31)
}

// beginsWithChunk tells a chunk from samples, which seldom spell a name and a size that fits.
func (w *wavFile) beginsWithChunk(data []byte) bool {
	isName := len(data) >= 8 && !slices.ContainsFunc(data[:4], func(b byte) bool { return b < ' ' || b > '~' })
	return isName && int(w.order.Uint32(data[4:])) <= len(data)-8
}
