package codec

import (
	"bytes"

	"headrace/core/media/audio/planar"
)

const mp3 format = "MP3"

const (
	mp3DecoderDelay = 529     // The samples by which a decoder lags.
	maxLeadingBytes = 1 << 16 // What may come before the first frame, besides tags and zeros.
)

// findMP3 returns the first place from at up to limit where frames follow each other, or -1.
func findMP3(data []byte, at, limit int) int {
	for start := at; at < min(limit, len(data)); at++ {
		wanted := 5 // In other data, one place in 5,000 looks like a header.
		if at == start {
			wanted = 2
		}
		first, ok := mp3FrameAt(data, at)
		next, found := at, 0
		for f := first; ok && found < wanted && f.continues(first); f, ok = mp3FrameAt(data, next) {
			next, found = next+f.size, found+1
		}
		if found == wanted || found > 0 && at == start && next+mp3HeaderSize > len(data) {
			return at
		}
	}
	return -1
}

// skipZeros passes the padding that some programs leave after a tag.
func skipZeros(data []byte, at int) int { return len(data) - len(bytes.TrimLeft(data[at:], "\x00")) }

// An mp3Stream is frames with nothing between them.
type mp3Stream struct {
	data       []byte
	begin, end int
	first      mp3Frame
	skip       int // The samples before the audio.
	leastData  int // The fewest bytes that any frame has for the samples.
}

// openMP3 takes the place of the first frame.
func openMP3(whole []byte, at int) (File, error) {
	data := withoutEndTags(whole)
	var streams chained
	for {
		s := &mp3Stream{data: data, begin: at}
		file, err := s.open(whole)
		if err == nil {
			err = streams.add(file)
		}
		if err != nil {
			return File{}, err
		}
		if at = s.end; hasAt(data, at, "TAG") { // Joined files keep their tags.
			at = min(at+id3v1Size, len(data))
		}
		if at = skipID3(data, at); at > len(data) {
			return File{}, mp3.truncated(whole)
		}
		if _, ok := mp3FrameAt(data, at); ok {
			continue
		}
		if next := findMP3(data, at, len(data)); next >= 0 {
			return File{}, mp3.corrupt("it has no frame from byte %d to %d", at, next)
		} else if left := len(data) - at; left > 0 && left < mp3HeaderSize && data[at] == 0xff {
			return File{}, mp3.truncated(whole)
		}
		return streams.file(), nil
	}
}

// open counts the frames, up to the end or to the next stream's first.
func (s *mp3Stream) open(whole []byte) (File, error) {
	var info mp3Info
	start, frames := s.begin, 0
	s.first, _ = mp3FrameAt(whole, start)
	s.leastData = s.first.size
	for s.end = start; ; {
		f, ok := mp3FrameAt(s.data, s.end)
		if !ok {
			break
		} else if s.end+f.size > len(s.data) {
			return File{}, mp3.truncated(whole)
		}
		stated, isInfo := f.info(s.data[s.end:][:f.size])
		if isInfo && s.end > start || frames > 0 && !f.continues(s.first) {
			break
		}
		if s.end += f.size; isInfo {
			info, s.begin = stated, s.end
			continue
		} else if frames++; frames == 1 {
			s.first = f
		}
		s.leastData = min(s.leastData, f.dataSize())
	}
	// Some encoders count the frame that holds the count.
	if frames < info.frames && (frames+1 < info.frames || info.size == 0 || s.end-start < info.size) {
		if len(s.data)-s.end < mp3HeaderSize {
			return File{}, mp3.truncated(whole)
		}
		return File{}, mp3.corrupt("it should have %d frames, and they stop after %d, at byte %d", info.frames, frames, s.end)
	}
	end := frames * s.first.length
	if info.frames > 0 {
		s.skip = info.delay + mp3DecoderDelay
	}
	if frames <= info.frames {
		end -= max(info.padding-mp3DecoderDelay, 0)
	}
	return File{s.first.rate, s.first.channels, max(end-s.skip, 0), s}, nil
}

// firstNeeded returns the frame from which decoding gives a sample as it would from the start.
func (s *mp3Stream) firstNeeded(sample int) int {
	const (
		overlapping = 2   // The frames whose sound reaches into a later one.
		reservoir   = 511 // The bytes of a frame's data that may lie in those before it.
		period      = 8   // The frames after which libmpg123 rounds in the same way again.
	)
	frame := sample/s.first.length - overlapping - reservoir/max(s.leastData, 1) - 1
	return max(frame, 0) / period * period
}

// Read implements decoder.
func (s *mp3Stream) Read(scratch planar.Scratch, from int, dst planar.Samples) error {
	d, err := newMP3Decoder(scratch)
	if err != nil {
		return err
	}
	defer d.close()
	from += s.skip
	first := s.firstNeeded(from)
	for i, at := 0, s.begin; i*s.first.length < from+dst.Len; i++ {
		f, _ := mp3FrameAt(s.data, at)
		if frame := s.data[at:][:f.size]; i >= first {
			if !f.passesCRC(frame) {
				return mp3.corrupt("the frame at byte %d fails its checksum", at)
			}
			samples := d.decode(f, frame)
			if len(samples) != f.length*f.channels {
				return mp3.corrupt("the frame at byte %d cannot be decoded", at)
			}
			place(samples, f.channels, i*f.length-from, dst)
		}
		at += f.size
	}
	return nil
}
