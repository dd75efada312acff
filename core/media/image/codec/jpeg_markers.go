package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"headrace/core/media/image/raster"
)

const (
	markerSOF0 = 0xc0
	markerDHT  = 0xc4
	markerJPG  = 0xc8
	markerDAC  = 0xcc
	markerRST0 = 0xd0
	markerSOI  = 0xd8
	markerEOI  = 0xd9
	markerSOS  = 0xda
	markerAPP1 = 0xe1

	// Each progressive scan costs a pass over the image however short it is. Encoders write about ten.
	maxScans = 500

	maxFinalZeros = 2 // as when the end-of-image marker alone is blank

	maxSampling = 4 // libjpeg refuses more.
)

type jpegHeader struct {
	components, scans int
	blocks            int // of 8 by 8 coefficients, in all components
	progressive       bool
	unterminated      bool // it has no end-of-image marker, so only decoding all of it shows whether it is whole
}

// openAsJPEG is Open for a JPEG that is not the user's whole file.
func (f *File) openAsJPEG(data []byte, m Mode) error {
	*f = File{format: &format{name: "JPEG"}, data: data, size: len(data), mode: m}
	return f.openJPEG()
}

// openJPEG walks the markers as libjpeg would, up to the end-of-image marker. Decoding stops after the crop's
// last row, so this walk is what notices a file that is cut short further on.
func (f *File) openJPEG() error {
	for rest := f.data[2:]; ; {
		at := bytes.IndexByte(rest, 0xff)
		if at < 0 || at+1 == len(rest) {
			return f.endWithoutMarker()
		}
		marker := rest[at+1]
		if marker == 0xff {
			rest = rest[at+1:]
			continue
		}
		rest = rest[at+2:]
		switch {
		case marker <= 1 || marker&^7 == markerRST0: // stuffing, and markers without a length
			continue
		case marker == markerSOI:
			return f.corrupt("another image starts before it ends")
		case marker == markerEOI && (f.jpeg.scans == 0 || f.jpeg.components == 0):
			return f.corrupt("it holds no image")
		case marker == markerEOI:
			f.data = f.data[:len(f.data)-len(rest)]
			return nil
		case marker < markerSOF0:
			return f.corrupt(damagedData)
		case len(rest) < 2 || int(binary.BigEndian.Uint16(rest)) > len(rest):
			return f.truncated()
		}
		length := max(int(binary.BigEndian.Uint16(rest)), 2)
		if err := f.readSegment(marker, rest[2:length]); err != nil {
			return err
		}
		rest = rest[length:]
	}
}

func (f *File) endWithoutMarker() error {
	if f.jpeg.scans == 0 || f.jpeg.components == 0 {
		return f.truncated()
	}
	// A download that stops can leave the rest of the file as zeros, and those decode. They must not count as pixels.
	if trimmed := bytes.TrimRight(f.data, "\x00"); len(f.data)-len(trimmed) > maxFinalZeros {
		end := len(trimmed)
		if trimmed[end-1] == 0xff {
			end++ // The zero that is stuffed after it.
		}
		f.data = f.data[:end]
	}
	f.jpeg.unterminated = true
	return nil
}

func (f *File) readSegment(marker byte, body []byte) error {
	switch {
	case marker == markerSOS:
		if f.jpeg.scans++; f.jpeg.scans > maxScans {
			return f.corrupt(fmt.Sprintf("it has over %d scans", maxScans))
		}
	case marker == markerAPP1 && f.exif == nil && bytes.HasPrefix(body, []byte(exifPrefix)):
		f.exif = body
	case marker&^15 == markerSOF0 && marker != markerDHT && marker != markerJPG && marker != markerDAC:
		return f.readFrameHeader(marker, body)
	}
	return nil
}

func (f *File) readFrameHeader(marker byte, body []byte) error {
	if len(body) < 6 || f.jpeg.components != 0 {
		return f.corrupt("its frame header is damaged or repeated")
	}
	f.h, f.w = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	f.jpeg.components = int(body[5])
	switch process := marker & 7; {
	case process > 2:
		return errors.New("is a lossless or hierarchical JPEG, which decode_image does not read (convert it to PNG)")
	case body[0] != 8:
		return fmt.Errorf("is a %d-bit JPEG, which decode_image does not read (convert it to 8 bits)", body[0])
	case f.w == 0 || f.h == 0:
		return f.corrupt("its width or height is 0")
	case f.jpeg.components != 1 && f.jpeg.components != 3 && f.jpeg.components != 4:
		return f.corrupt(fmt.Sprintf("it has %d colour components", f.jpeg.components))
	case f.mode == Index:
		return errors.New(`is a JPEG, but mode="index" needs a palette or grey image (save masks as PNG, or use mode="L")`)
	}
	f.jpeg.progressive, f.jpeg.blocks = marker&7 == 2, f.countBlocks(body[6:])
	return nil
}

// countBlocks counts whole MCUs, from each component's three bytes in the frame header.
func (f *File) countBlocks(components []byte) int {
	inMCU, widest, highest := 0, 1, 1
	for i := 1; i < min(len(components), 3*f.jpeg.components); i += 3 {
		across, down := min(int(components[i]>>4), maxSampling), min(int(components[i]&15), maxSampling)
		inMCU, widest, highest = inMCU+across*down, max(widest, across), max(highest, down)
	}
	return inMCU * raster.CeilDiv(f.w, 8*widest) * raster.CeilDiv(f.h, 8*highest)
}
