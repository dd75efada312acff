package codec

/*
#cgo LDFLAGS: -lvorbis
#include "vorbis.h"
*/
import "C"

import (
	"encoding/binary"

	"headrace/core/media/audio/planar"
)

// vorbis is the headers of a Vorbis stream.
type vorbis struct {
	identity, setup     []byte
	channels, longBlock int
	tableBytes          int            // About what libvorbis makes of the codebooks.
	blockSizes          [256]C.int16_t // By a packet's first byte.
}

// maxVorbisTables is 50 times what an encoder's codebooks take. A header of a few kB can ask for gigabytes.
const maxVorbisTables = 64 << 20

func openVorbis(packets *oggPackets) (*oggStream, error) {
	headers, err := packets.headers(3)
	if err != nil {
		return nil, err
	}
	v := &vorbis{identity: headers[0], setup: headers[2]}
	if v.tableBytes = codebookBytes(v.setup, maxVorbisTables); v.tableBytes > maxVorbisTables {
		return nil, ogg.corrupt("its Vorbis codebooks would take more than %d MiB", maxVorbisTables>>20)
	}
	state, err := v.open()
	if err != nil {
		return nil, err
	}
	defer C.audio_vorbis_close(state)
	blockSizes := new([256]C.int16_t)
	C.audio_vorbis_block_sizes(state, &blockSizes[0])
	v.blockSizes, v.channels, v.longBlock = *blockSizes, int(v.identity[11]), 1<<(v.identity[28]>>4)
	rate := int(binary.LittleEndian.Uint32(v.identity[12:]))
	return &oggStream{oggCodec: v, rate: rate, channels: v.channels, tick: 1, preroll: v.longBlock}, nil
}

func (v *vorbis) open() (*C.vorbis_decoder, error) {
	state := C.audio_vorbis_open(bytePointer(v.identity), C.size_t(len(v.identity)), bytePointer(v.setup), C.size_t(len(v.setup)))
	if state == nil {
		return nil, ogg.corrupt("its Vorbis headers are not valid")
	}
	return state, nil
}

// duration is from the middle of one block to the middle of the next.
func (v *vorbis) duration(before, packet []byte) int {
	if size := int(v.blockSizes[packet[0]]); size < 0 {
		return -1
	} else if before != nil {
		return (int(v.blockSizes[before[0]]) + size) / 4
	}
	return 0
}

type vorbisDecoder struct {
	state    *C.vorbis_decoder
	channels int
	samples  []float32
	release  func()
}

func (v *vorbis) newDecoder(scratch planar.Scratch) (packetDecoder, error) {
	const blocksHeld = 4
	release, err := scratch.Claim(v.tableBytes + blocksHeld*4*v.longBlock*v.channels)
	if err != nil {
		return nil, err
	}
	state, err := v.open()
	if err != nil {
		release()
		return nil, err
	}
	return &vorbisDecoder{state, v.channels, make([]float32, v.longBlock/2*v.channels), release}, nil
}

func (d *vorbisDecoder) decode(packet []byte) ([]float32, bool) {
	n := C.audio_vorbis_decode(d.state, bytePointer(packet), C.size_t(len(packet)), (*C.float)(&d.samples[0]))
	return d.samples[:max(int(n), 0)*d.channels], n >= 0
}

func (d *vorbisDecoder) close() {
	C.audio_vorbis_close(d.state)
	d.release()
}
