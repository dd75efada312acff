package codec

/*
#cgo LDFLAGS: -lopus
#include <opus/opus_multistream.h>

static int set_opus_gain(OpusMSDecoder *d, int gain) { return opus_multistream_decoder_ctl(d, OPUS_SET_GAIN(gain)); }
*/
import "C"

import (
	"encoding/binary"
	"unsafe"

	"headrace/core/media/audio/planar"
)

const (
	opusTicks     = 48000              // In a second.
	opusMaxPacket = opusTicks / 25 * 3 // 120 ms.
	// A decoder that begins late only approaches one that began at the start. RFC 7845 asks for 80 ms, which is for ears.
	opusPreroll = opusTicks
)

// opus is what the first header of an Opus stream says (RFC 7845, section 5.1).
type opus struct {
	rate, channels, gain int
	streams, pairs       int
	mapping              []byte
}

func openOpus(packets *oggPackets) (*oggStream, error) {
	headers, err := packets.headers(2)
	if err != nil {
		return nil, err
	}
	h := headers[0]
	if len(h) < 19 || h[8] >= 16 || h[9] == 0 || h[18] == 0 && h[9] > 2 || h[18] != 0 && len(h) < 21+int(h[9]) || !hasAt(headers[1], 0, "OpusTags") {
		return nil, errOpusHeader()
	}
	o := &opus{rate: opusTicks, channels: int(h[9]), gain: int16At(h, 16), streams: 1, pairs: int(h[9]) - 1, mapping: []byte{0, 1}}
	if family := h[18]; family > 2 && family != 255 {
		return nil, errUnsupported("an Opus file whose channels must be mixed by a matrix")
	} else if family != 0 {
		o.streams, o.pairs, o.mapping = int(h[19]), int(h[20]), h[21:]
	}
	// As in libsndfile, the rate is the lowest of Opus's own that holds all that was recorded.
	recorded := int(binary.LittleEndian.Uint32(h[12:]))
	for _, rate := range []int{24000, 16000, 12000, 8000} {
		if 0 < recorded && recorded <= rate {
			o.rate = rate
		}
	}
	skip := int(binary.LittleEndian.Uint16(h[10:]))
	return &oggStream{oggCodec: o, rate: o.rate, channels: o.channels, tick: opusTicks / o.rate, skip: skip, preroll: opusPreroll}, nil
}

func errOpusHeader() error { return ogg.corrupt("its Opus headers are not valid") }

// opusFrameTicks is indexed by the configuration in a packet's first byte (RFC 6716, section 3.1).
var opusFrameTicks = [32]int{
	480, 960, 1920, 2880, 480, 960, 1920, 2880, 480, 960, 1920, 2880, 480, 960, 480, 960,
	120, 240, 480, 960, 120, 240, 480, 960, 120, 240, 480, 960, 120, 240, 480, 960,
}

func (o *opus) duration(_, packet []byte) int {
	frames := [...]int{1, 2, 2, 0}[packet[0]&3]
	if frames == 0 && len(packet) > 1 {
		frames = int(packet[1] & 63)
	}
	if ticks := frames * opusFrameTicks[packet[0]>>3]; 0 < ticks && ticks <= opusMaxPacket {
		return ticks
	}
	return -1
}

// An opusDecoder is libopus, in borrowed memory.
type opusDecoder struct {
	state    *C.OpusMSDecoder
	channels int
	samples  []float32
	release  func()
}

func (o *opus) newDecoder(scratch planar.Scratch) (packetDecoder, error) {
	stateSize := int(C.opus_multistream_decoder_get_size(C.int(o.streams), C.int(o.pairs)))
	if stateSize <= 0 {
		return nil, errOpusHeader()
	}
	room := opusMaxPacket * o.channels
	memory, release, err := planar.Borrow[float32](scratch, room+stateSize/4+1)
	if err != nil {
		return nil, err
	}
	d := &opusDecoder{(*C.OpusMSDecoder)(unsafe.Pointer(&memory[room])), o.channels, memory[:room], release}
	status := C.opus_multistream_decoder_init(d.state, C.opus_int32(o.rate), C.int(o.channels), C.int(o.streams), C.int(o.pairs), (*C.uchar)(&o.mapping[0]))
	if status != C.OPUS_OK || C.set_opus_gain(d.state, C.int(o.gain)) != C.OPUS_OK {
		release()
		return nil, errOpusHeader()
	}
	return d, nil
}

func (d *opusDecoder) decode(packet []byte) ([]float32, bool) {
	n := C.opus_multistream_decode_float(d.state, (*C.uchar)(&packet[0]), C.opus_int32(len(packet)), (*C.float)(&d.samples[0]), opusMaxPacket, 0)
	return d.samples[:max(int(n), 0)*d.channels], n > 0
}

func (d *opusDecoder) close() { d.release() }
