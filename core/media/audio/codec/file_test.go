package codec

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/core/media/audio/planar"
)

// heap lends memory that is not zero, as the pool's is not.
type heap struct{}

func (heap) Borrow(size int) ([]byte, func(), error) {
	return bytes.Repeat([]byte{0xa5}, size), func() {}, nil
}

func (heap) Claim(int) (func(), error) { return func() {}, nil }

func wavOf(tag, channels, blockSize, bits int) []byte {
	data := make([]byte, 960)
	for i := range data {
		data[i] = byte(i * i % 7)
	}
	file := []byte("RIFF\x00\x00\x00\x00WAVEfmt \x10\x00\x00\x00")
	for _, field := range []int{tag, channels, 8000, 0, 0, 0, blockSize, bits} {
		file = binary.LittleEndian.AppendUint16(file, uint16(field))
	}
	return append(binary.LittleEndian.AppendUint32(append(file, "data"...), uint32(len(data))), data...)
}

func samples(t testing.TB) map[string][]byte {
	files := map[string][]byte{
		"24_bits.wav": wavOf(tagPCM, 2, 6, 24), "alaw.wav": wavOf(tagALaw, 3, 3, 8),
		"ima.wav": wavOf(tagIMAADPCM, 2, 128, 4), "microsoft.wav": wavOf(tagMSADPCM, 2, 128, 4),
	}
	paths, _ := filepath.Glob("testdata/*.[fmo]*")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		files[filepath.Base(path)] = data
	}
	return files
}

func read(file File, from, length int) (planar.Samples, error) {
	out := planar.Over(make([]float32, file.Channels*length), file.Channels, length)
	if length == 0 {
		return out, nil
	}
	return out, file.Read(heap{}, from, out)
}

func decode(data []byte) (planar.Samples, error) {
	file, err := Open(data)
	if err != nil {
		return planar.Samples{}, err
	}
	return read(file, 0, file.Length)
}

func TestFLACGivesTheSamplesThatItsEncoderHashed(t *testing.T) {
	for name, data := range samples(t) {
		if !strings.HasSuffix(name, ".flac") {
			continue
		}
		got, err := decode(data)
		require.NoError(t, err, name)
		bits, hash := int(binary.BigEndian.Uint16(data[20:])>>4&31)+1, md5.New()
		if bits > 24 { // Floats do not hold these.
			continue
		}
		for i := range got.Len * got.Channels {
			sample := int32(got.Channel(i % got.Channels)[i/got.Channels] * float32(int(1)<<(bits-1)))
			hash.Write(binary.LittleEndian.AppendUint32(nil, uint32(sample))[:bits/8])
		}
		assert.Equal(t, data[26:42], hash.Sum(nil), name)
	}
}

func TestAnyStretchWithAnyKernelsIsThatOfTheWhole(t *testing.T) {
	widest, random := planar.Kernels, rand.New(rand.NewPCG(1, 2))
	defer func() { planar.Kernels = widest }()
	files := samples(t)
	for _, name := range []string{"checked.mp3", "vorbis.ogg"} {
		files["two of "+name] = bytes.Repeat(files[name], 2)
	}
	for name, data := range files {
		planar.Kernels = 0
		whole, err := decode(data)
		require.NoError(t, err, name)
		file, _ := Open(data)
		for i := range 24 {
			from := random.IntN(file.Length)
			length := 1 + random.IntN(file.Length-from)
			if planar.Kernels = i % (widest + 1); i <= widest {
				from, length = 0, file.Length
			}
			part, err := read(file, from, length)
			require.NoError(t, err, name)
			if name == "opus.ogg" && from > 0 { // A decoder that begins late only comes close.
				require.InDeltaSlice(t, whole.Data[from:][:length], part.Data, 0.01)
				continue
			}
			for c := range part.Channels {
				require.True(t, slices.Equal(whole.Channel(c)[from:][:length], part.Channel(c)), "%s from %d", name, from)
			}
		}
	}
}

func TestAFileThatIsCutAnywhereFailsEvenIfOnlyItsStartIsRead(t *testing.T) {
	for name, data := range samples(t) {
		for size := len(data) - 1; size >= 0; size -= 1 + min(len(data)-size, size)/16 {
			file, err := Open(data[:size:size])
			if err == nil {
				_, err = read(file, 0, min(file.Length, 1))
			}
			require.Error(t, err, "%s cut to %d", name, size)
			if size > 16 {
				require.ErrorContains(t, err, "truncated", "%s cut to %d", name, size)
			}
		}
	}
}

func TestAChangedBitFailsAChecksum(t *testing.T) {
	files := samples(t)
	for _, name := range []string{"stereo.flac", "vorbis.ogg", "opus.ogg"} {
		for at := 200; at < len(files[name]); at += 41 {
			data := slices.Clone(files[name])
			data[at] ^= 1 << (at % 8)
			_, err := decode(data)
			require.Error(t, err, "%s at %d", name, at)
		}
	}
	data := files["checked.mp3"]
	info, _ := mp3FrameAt(data, 0)
	data[info.size+9] ^= 1
	_, err := decode(data)
	require.ErrorContains(t, err, "fails its checksum")
}

func TestAMissingFrameIsFound(t *testing.T) {
	data := samples(t)["fixed.flac"]
	file, _ := Open(data)
	s := file.decoder.(*flacStream)
	_, err := decode(slices.Concat(data[:s.seek(1024)], data[s.seek(1280):]))
	require.ErrorContains(t, err, "damaged or missing")
}

func TestHugeCodebooksAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	setup := append([]byte("\x05vorbis\xffBCV\x01\x00\xff\xff\x7f"), make([]byte, 20)...)
	assert.Greater(t, codebookBytes(setup, maxVorbisTables), maxVorbisTables)
	file, err := Open(samples(t)["vorbis.ogg"])
	require.NoError(t, err)
	assert.InDelta(t, 1<<20, file.decoder.(chained)[0].decoder.(*oggStream).oggCodec.(*vorbis).tableBytes, 1<<20-1<<16)
}

// reseal gives each Ogg page its checksum, so that a fuzzer's changes get further.
func reseal(data []byte) {
	for p, err := oggPageAt(data, 0); err == nil; p, err = oggPageAt(data, p.end) {
		sum := data[p.start+22:][:4]
		clear(sum)
		binary.LittleEndian.PutUint32(sum, crcOgg().update(0, data[p.start:p.end]))
	}
}

func FuzzDecode(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data, uint16(700))
	}
	f.Fuzz(func(t *testing.T, data []byte, from uint16) {
		data = slices.Clone(data)
		reseal(data)
		file, err := Open(data)
		if err != nil || file.Length == 0 || file.Channels*file.Length > 1<<20 {
			return
		}
		_, wholeErr := read(file, 0, file.Length)
		if _, err := read(file, int(from)%file.Length, 1); wholeErr == nil {
			require.NoError(t, err)
		}
	})
}
