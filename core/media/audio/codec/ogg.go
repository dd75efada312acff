package codec

import (
	"bytes"

	"headrace/core/media/audio/planar"
)

// An oggCodec is Vorbis or Opus, with the headers of one stream.
type oggCodec interface {
	// duration returns the ticks that a packet adds after the one before it, which may be nil, or -1 if it is not audio.
	duration(before, packet []byte) int
	newDecoder(planar.Scratch) (packetDecoder, error)
}

// A packetDecoder may begin at any packet.
type packetDecoder interface {
	// decode returns the interleaved samples that end with a packet. They are good until the next call.
	decode(packet []byte) (samples []float32, ok bool)
	close()
}

// An oggStream is one stream of audio. Its times are in ticks, which its pages count.
type oggStream struct {
	oggCodec
	rate, channels int
	tick           int        // How many make one sample.
	skip           int        // What comes before the audio.
	preroll        int        // What must be decoded before a sample, for that to be right.
	audio          oggPackets // After the headers.
}

func openOgg(data []byte, at int) (File, error) {
	var streams chained
	for hasAt(data, at, "OggS") {
		page, err := oggPageAt(data, at)
		if err == nil {
			err = page.check(data)
		}
		if err != nil {
			return File{}, err
		}
		var open func(*oggPackets) (*oggStream, error)
		switch at = page.end; {
		case page.first && hasAt(page.body, 0, "\x01vorbis"):
			open = openVorbis
		case page.first && hasAt(page.body, 0, "OpusHead"):
			open = openOpus
		default:
			continue
		}
		packets, file := &oggPackets{data: data, page: page}, File{}
		s, err := open(packets)
		if err == nil {
			file, err = s.measure(packets)
		}
		if err == nil {
			err = streams.add(file)
		}
		if at = packets.page.end; err != nil {
			return File{}, err
		}
	}
	if bytes.Contains(data[at:], []byte("OggS\x00")) {
		return File{}, ogg.corrupt("there is no page at byte %d", at)
	} else if streams == nil {
		return File{}, errUnsupported("an Ogg file with no stream of Vorbis or Opus")
	}
	return streams.file(), nil
}

// headers returns the next n packets.
func (r *oggPackets) headers(n int) ([][]byte, error) {
	packets := make([][]byte, n)
	for i := range packets {
		var err error
		if packets[i], err = r.next(); err != nil {
			return nil, err
		} else if len(packets[i]) == 0 {
			return nil, ogg.corrupt("it lacks a header")
		}
	}
	return packets, nil
}

// measure reads to the end of the stream, which checks every page. The length is what the packets hold, less what the
// times of the first and last pages cut off, so no page can claim more than there is.
func (s *oggStream) measure(packets *oggPackets) (File, error) {
	s.audio = *packets
	s.audio.checked = true
	var before []byte
	var first oggPage // The first in which a packet ends.
	total, inFirst := 0, 0
	for {
		packet, err := packets.next()
		if err != nil {
			return File{}, err
		} else if packet == nil {
			break
		} else if len(packet) == 0 {
			continue
		}
		ticks := s.duration(before, packet)
		if ticks < 0 {
			return File{}, errBadPacket(packets)
		} else if before == nil {
			first = packets.page
		}
		if before, total = packet, total+ticks; packets.page.start == first.start {
			inFirst = total
		}
	}
	origin := max(first.granule, 0) - inFirst // The time of the first packet, which is not 0 in a stream that was cut from another.
	if origin < 0 && first.last {
		origin = 0 // What is missing is missing at the end.
	}
	s.skip += max(-origin, 0)
	if end := packets.page.granule; end >= 0 {
		total = min(total, end-origin)
	}
	return File{s.rate, s.channels, max(total-s.skip, 0) / s.tick, s}, nil
}

func errBadPacket(r *oggPackets) error {
	return ogg.corrupt("a packet in the page at byte %d cannot be decoded", r.page.start)
}

// Read implements decoder.
func (s *oggStream) Read(scratch planar.Scratch, from int, dst planar.Samples) error {
	d, err := s.newDecoder(scratch)
	if err != nil {
		return err
	}
	defer d.close()
	from += s.skip / s.tick
	var before []byte
	for packets, end, begun := s.audio, 0, false; end < from+dst.Len; {
		packet, _ := packets.next() // measure has read them all.
		if packet == nil {
			return errBadPacket(&packets)
		} else if len(packet) == 0 {
			continue
		}
		length := s.duration(before, packet) / s.tick
		if before, end = packet, end+length; end < from-s.preroll/s.tick {
			continue
		}
		samples, ok := d.decode(packet)
		if !ok || begun && len(samples) != length*s.channels {
			return errBadPacket(&packets)
		}
		place(samples, s.channels, end-len(samples)/s.channels-from, dst)
		begun = true
	}
	return nil
}
