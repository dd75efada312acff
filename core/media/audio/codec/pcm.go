package codec

/*
#cgo CFLAGS: -O3 -std=c11 -Wall -fvisibility=hidden
#include "native.h"
*/
import "C"

import (
	"unsafe"

	"headrace/core/media/audio/planar"
)

// pcmEncodings is keyed by a WAV's tag and the bytes of one sample.
var pcmEncodings = map[[2]int]int{
	{tagPCM, 1}: C.PCM_U8, {tagPCM, 2}: C.PCM_S16, {tagPCM, 3}: C.PCM_S24, {tagPCM, 4}: C.PCM_S32,
	{tagFloat, 4}: C.PCM_F32, {tagFloat, 8}: C.PCM_F64, {tagALaw, 1}: C.PCM_ALAW, {tagMuLaw, 1}: C.PCM_MULAW,
}

// pcm is samples of a fixed width, in which the channels take turns.
type pcm struct {
	data                      []byte
	encoding, width, channels int
	bigEndian                 bool
}

// Read implements decoder.
func (p *pcm) Read(_ planar.Scratch, from int, dst planar.Samples) error {
	p.convert(from, dst)
	return nil
}

func (p *pcm) convert(from int, dst planar.Samples) {
	layout := C.pcm_layout{encoding: C.int(p.encoding), width: C.int(p.width), channels: C.int(p.channels), big_endian: C.bool(p.bigEndian)}
	src := p.data[from*p.width*p.channels:][:dst.Len*p.width*p.channels]
	C.audio_convert_pcm(C.int(planar.Kernels), layout, (*C.uint8_t)(&src[0]), C.size_t(dst.Len),
		(*C.float)(&dst.Data[0]), C.size_t(dst.Stride), dst.Channels == 1)
}

// place writes to dst whatever part of some interleaved samples falls within it. The first belongs at the place at,
// which may be negative.
func place[T int16 | float32](samples []T, channels, at int, dst planar.Samples) {
	begin, end := max(at, 0), min(at+len(samples)/channels, dst.Len)
	if begin >= end {
		return
	}
	p := pcm{encoding: C.PCM_F32, width: int(unsafe.Sizeof(samples[0])), channels: channels}
	if p.data = unsafe.Slice((*byte)(unsafe.Pointer(&samples[0])), len(samples)*p.width); p.width == 2 {
		p.encoding = C.PCM_S16
	}
	p.convert(begin-at, dst.Slice(begin, end))
}
