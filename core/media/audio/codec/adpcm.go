package codec

import (
	"encoding/binary"

	"headrace/core/media/audio/planar"
)

// adpcm is a WAV's samples as differences of 4 bits, in blocks that each begin afresh.
type adpcm struct {
	data                []byte
	channels, blockSize int
	microsoft           bool // Otherwise it is IMA's.
}

func openADPCM(w *wavFile, file File, microsoft bool) (File, error) {
	a := &adpcm{w.data, file.Channels, w.field(12), microsoft}
	if w.field(14) != 4 || w.order != binary.LittleEndian {
		return File{}, errUnsupported("a WAV file with an unusual kind of ADPCM")
	} else if a.samplesIn(a.blockSize) == 0 {
		return File{}, wav.corrupt("its blocks have only %d bytes", a.blockSize)
	}
	file.Length = len(a.data)/a.blockSize*a.samplesIn(a.blockSize) + a.samplesIn(len(a.data)%a.blockSize)
	file.decoder = a
	return file, nil
}

// The bytes of each channel's part of a block's header.
const imaHeader, microsoftHeader = 4, 7

// samplesIn returns the length of a block of so many bytes.
func (a *adpcm) samplesIn(size int) int {
	switch {
	case a.microsoft && size >= microsoftHeader*a.channels:
		return 2 + 2*(size-microsoftHeader*a.channels)/a.channels
	case !a.microsoft && size >= imaHeader*a.channels:
		return 1 + 8*(size/(4*a.channels)-1)
	}
	return 0
}

// Read implements decoder.
func (a *adpcm) Read(scratch planar.Scratch, from int, dst planar.Samples) error {
	each := a.samplesIn(a.blockSize)
	samples, release, err := planar.Borrow[int16](scratch, each*a.channels)
	if err != nil {
		return err
	}
	defer release()
	decode := decodeIMA
	if a.microsoft {
		decode = decodeMicrosoft
	}
	for i := from / each; i*each < from+dst.Len; i++ {
		block := a.data[i*a.blockSize : min((i+1)*a.blockSize, len(a.data))]
		out := samples[:a.samplesIn(len(block))*a.channels]
		for c := range a.channels {
			if !decode(block, c, a.channels, out) {
				return wav.corrupt("the header of its block %d is damaged", i)
			}
		}
		place(out, a.channels, i*each-from, dst)
	}
	return nil
}

func int16At(data []byte, at int) int { return int(int16(binary.LittleEndian.Uint16(data[at:]))) }

func saturate(sample int) int { return min(max(sample, -1<<15), 1<<15-1) }

var (
	imaMoves = [8]int{-1, -1, -1, -1, 2, 4, 6, 8}
	imaSteps = [...]int{
		7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66, 73, 80, 88, 97, 107, 118,
		130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449, 494, 544, 598, 658, 724, 796, 876, 963, 1060,
		1166, 1282, 1411, 1552, 1707, 1878, 2066, 2272, 2499, 2749, 3024, 3327, 3660, 4026, 4428, 4871, 5358, 5894, 6484, 7132,
		7845, 8630, 9493, 10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
	}
)

// decodeIMA decodes channel c of a block, in which the channels take turns with four bytes.
func decodeIMA(block []byte, c, channels int, out []int16) bool {
	sample, index := int16At(block, imaHeader*c), int(block[imaHeader*c+2])
	if index >= len(imaSteps) {
		return false
	}
	out[c] = int16(sample)
	for i := range len(out)/channels - 1 {
		code, step := int(block[4*((1+i/8)*channels+c)+i%8/2]>>(i%2*4)), imaSteps[index]
		change := step>>3 + code&1*(step>>2) + code>>1&1*(step>>1) + code>>2&1*step
		sample = saturate(sample + change*(1-code>>2&2))
		index = min(max(index+imaMoves[code&7], 0), len(imaSteps)-1)
		out[(i+1)*channels+c] = int16(sample)
	}
	return true
}

var (
	microsoftWeights = [...][2]int{{256, 0}, {512, -256}, {0, 0}, {192, 64}, {240, 0}, {460, -208}, {392, -232}}
	microsoftGrowth  = [16]int{230, 230, 230, 230, 307, 409, 512, 614, 768, 614, 512, 409, 307, 230, 230, 230}
)

// decodeMicrosoft decodes channel c of a block, in which the channels take turns in each field and with each code.
func decodeMicrosoft(block []byte, c, channels int, out []int16) bool {
	if int(block[c]) >= len(microsoftWeights) {
		return false
	}
	weights := microsoftWeights[block[c]]
	step, last, earlier := int16At(block, channels+2*c), int16At(block, 3*channels+2*c), int16At(block, 5*channels+2*c)
	out[c], out[channels+c] = int16(earlier), int16(last)
	for i := c; 2*channels+i < len(out); i += channels {
		code := int(int8(block[microsoftHeader*channels+i/2]<<(i%2*4)) >> 4)
		last, earlier = saturate((last*weights[0]+earlier*weights[1])>>8+code*step), last
		step = min(max(step*microsoftGrowth[code&15]>>8, 16), 1<<24)
		out[2*channels+i] = int16(last)
	}
	return true
}
