// Package codec decodes audio files, which it recognises by their contents.
//
// Open reads headers, and takes no memory for the length that they state. Read gives any stretch of a file, with the bytes that it has
// in the whole; only Opus may differ slightly. Errors complete the phrase `field "x" ...`.
package codec

import (
	"bytes"
	"errors"
	"fmt"

	"headrace/arrowio/column"
	"headrace/core/media/audio/planar"
)

// A File is an audio file whose headers have been read. It refers to the bytes that it was opened on.
type File struct {
	Rate, Channels int
	Length         int // In samples of one channel.
	decoder
}

type decoder interface {
	// Read fills dst with the samples that begin at from. There is at least one, and all lie within the file. dst has all
	// the file's channels, or one for their mean.
	Read(scratch planar.Scratch, from int, dst planar.Samples) error
}

// maxLength is 2 years at 16 kHz. It keeps lengths far from overflow.
const maxLength = 1 << 40

// Open recognises a file and reads its headers.
func Open(data []byte) (File, error) {
	file, err := open(data)
	switch {
	case err != nil:
		return File{}, err
	case file.Rate < 1 || file.Rate > column.MaxSampleRate:
		return File{}, fmt.Errorf("is corrupt audio (its sample rate is %d Hz)", file.Rate)
	case file.Length < 0 || file.Length > maxLength:
		return File{}, fmt.Errorf("is corrupt audio (it claims to have %d samples)", file.Length)
	}
	return file, nil
}

func open(data []byte) (File, error) {
	if len(data) == 0 {
		return File{}, errors.New("is empty, where an audio file is expected")
	}
	start := skipID3(data, 0)
	switch {
	case start > len(data):
		return File{}, format("audio").truncated(data)
	case isWAV(data[start:]):
		return openWAV(data[start:])
	case hasAt(data, start, "fLaC"):
		return openFLAC(data, start)
	case hasAt(data, start, "OggS"):
		return openOgg(data, start)
	}
	if name := otherFormat(data[start:]); name != "" { // Some of these may have frames of MP3 within them.
		return File{}, errUnsupported(name)
	}
	start = skipZeros(data, start)
	if at := findMP3(data, start, start+maxLeadingBytes); at >= 0 {
		return openMP3(data, at)
	}
	return File{}, fmt.Errorf("is not a WAV, FLAC, MP3, Ogg Vorbis or Opus file (it begins with %q)", data[:min(len(data), 16)])
}

func hasAt(data []byte, at int, text string) bool {
	return at <= len(data) && bytes.HasPrefix(data[at:], []byte(text))
}

// A format is the name of a kind of file in errors.
type format string

func (f format) truncated(data []byte) error {
	return fmt.Errorf("is a truncated %s file (it ends at byte %d)", f, len(data))
}

func (f format) corrupt(cause string, args ...any) error {
	return fmt.Errorf("is a corrupt %s file (%s)", f, fmt.Sprintf(cause, args...))
}

// joined is for a format whose header gives a length, so that all but the first file would be lost.
func (f format) joined() error {
	return fmt.Errorf("is several %s files joined end to end. Store them apart, or join their samples with a program such as sox", f)
}

func errUnsupported(what string) error {
	return fmt.Errorf("is %s, which decode_audio does not read. Convert it to 16-bit FLAC, or decode it in a function", what)
}

// otherFormat names a kind of file that is known and not read, or returns nothing.
func otherFormat(data []byte) string {
	for _, other := range []struct {
		at          int
		magic, name string
	}{
		{4, "ftyp", "an MP4 or M4A file"}, {8, "AIF", "an AIFF file"}, {0, "\x1a\x45\xdf\xa3", "a WebM or Matroska file"},
		{0, "NIST_1A", "a NIST SPHERE file"}, {0, ".snd", "a Sun AU file"}, {0, "caff", "a CAF file"}, {0, "#!AMR", "an AMR file"},
		{0, "\xff\xf1", "an AAC file"}, {0, "\xff\xf9", "an AAC file"}, {0, "riff", "a Wave64 file"}, {0, "wvpk", "a WavPack file"},
		{0, "\x30\x26\xb2\x75", "a WMA file"}, {8, "AVI ", "an AVI file"}, {0, "FLV", "an FLV file"}, {0, "\x00\x00\x01\xba", "an MPEG video"},
	} {
		if hasAt(data, other.at, other.magic) {
			return other.name
		}
	}
	return ""
}
