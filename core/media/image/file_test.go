package image

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	goimage "image"
	"image/color"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/core/media/image/codec"
	"headrace/core/media/image/raster"
)

const (
	markerSOF0 = 0xc0
	markerEOI  = 0xd9
	markerSOS  = 0xda
	markerAPP1 = 0xe1
)

// goFiles reads test images that ship with Go: JPEGs of every sampling and process, and basic PNGs.
func goFiles(t testing.TB, pattern string) map[string][]byte {
	root, _ := exec.Command("go", "env", "GOROOT").Output() // A binary built with -trimpath does not know it.
	names, err := filepath.Glob(filepath.Join(string(bytes.TrimSpace(root)), "src/image", pattern))
	require.NoError(t, err)
	if len(names) == 0 {
		t.Skip("this Go installation has no image test data")
	}
	files := map[string][]byte{}
	for _, name := range names {
		if base := filepath.Base(name); !bytes.Contains([]byte(base), []byte("truncated")) {
			files[base], err = os.ReadFile(name)
			require.NoError(t, err)
		}
	}
	return files
}

func withOrientation(jpeg []byte, value byte) []byte {
	exif := append([]byte("Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), value, 0, 0, 0, 0, 0, 0)
	return slices.Concat(jpeg[:2], []byte{0xff, markerAPP1, 0, byte(len(exif) + 2)}, exif, jpeg[2:])
}

func TestDecodingACropEqualsCroppingTheDecodedImage(t *testing.T) {
	files := goFiles(t, "testdata/*.jpeg")
	for name, data := range goFiles(t, "png/testdata/pngsuite/*.png") {
		files[name] = data
	}
	for value := range byte(8) {
		files["orientation "+string('1'+value)] = withOrientation(encodeJPEG(t, scene(93, 70, 9), 98), value+1)
	}
	for name, data := range files {
		rng := rand.New(rand.NewPCG(1, uint64(len(data))))
		for _, m := range []string{"RGB", "L", "RGBA"} {
			decoding := parse(t, `{"op":"decode_image","mode":%q,"exif_orientation":true}`, m)
			whole := run(t, decoding, input{Data: data})
			for range 25 {
				h, w := 1+rng.IntN(whole.Shape[0]), 1+rng.IntN(whole.Shape[1]>>rng.IntN(4))
				crop := parse(t, `{"op":"random_crop","size":[%d,%d]}`, h, w)
				seed := rng.Uint64()
				requireSame(t, run(t, crop, whole, seed), run(t, slices.Concat(decoding, crop), input{Data: data}, seed), name, m, h, w)
			}
		}
	}
}

func TestOurHuffmanDecoderAgreesWithLibjpegs(t *testing.T) {
	files := goFiles(t, "testdata/*.jpeg")
	for _, quality := range []int{5, 50, 90, 100} {
		files[raster.Grouped(quality)] = encodeJPEG(t, scene(301, 203, 40), quality)
	}
	for name, data := range files {
		for seed := range uint64(24) {
			steps := parse(t, decode+`,{"op":"random_resized_crop","size":%d}`, 64>>(seed%5))[:1+min(seed, 1)]
			got := run(t, steps, input{Data: data}, seed)
			without(&codec.UseOwnHuffman, func() { requireSame(t, run(t, steps, input{Data: data}, seed), got, name, seed) })
			without(&raster.AllowAVX512, func() { requireSame(t, run(t, steps, input{Data: data}, seed), got, name, seed) })
			without(&raster.UseVectors, func() { requireSame(t, run(t, steps, input{Data: data}, seed), got, name, seed) })
		}
	}
}

func TestACropAfterScalingInTheDCTChangesNoPixel(t *testing.T) {
	for name, data := range goFiles(t, "testdata/*.jpeg") {
		for seed := range uint64(30) {
			size := []int{50, 16, 8, 3}[seed%4]
			steps := parse(t, decode+`,{"op":"resize","size":%d},{"op":"random_crop","size":%d}`, size, size/3)
			requireSame(t, run(t, steps[2:], run(t, steps[:2], input{Data: data}), seed), run(t, steps, input{Data: data}, seed), name, seed)
		}
	}
}

func TestScalingInTheDCTKeepsACropInPlaceInEveryOrientation(t *testing.T) {
	stored := encodeJPEG(t, scene(403, 297, 0), 95)
	for value := range byte(8) {
		for _, size := range []int{100, 40, 20, 7} {
			steps := parse(t, `{"op":"decode_image","exif_orientation":true},{"op":"random_crop","size":[250,281]},{"op":"resize","size":%d}`, size)
			src, draws := input{Data: withOrientation(stored, value+1)}, []uint64{uint64(size) + uint64(value)}
			want, got, total := runEach(t, steps, src, draws), run(t, steps, src, draws...), 0
			for i, v := range want.Data {
				total += int(max(v, got.Data[i]) - min(v, got.Data[i]))
			}
			require.Less(t, float64(total)/float64(len(want.Data)), 1.5, "orientation %d, size %d", value+1, size)
		}
	}
}

func TestPNGsAgreeWithGosDecoder(t *testing.T) {
	for name, data := range goFiles(t, "png/testdata/pngsuite/*.png") {
		img, _, err := goimage.Decode(bytes.NewReader(data))
		require.NoError(t, err)
		var want []byte
		for y := range img.Bounds().Dy() {
			for x := range img.Bounds().Dx() {
				if c, ok := img.At(x, y).(color.NRGBA64); ok {
					want = append(want, byte(c.R>>8), byte(c.G>>8), byte(c.B>>8), byte(c.A>>8))
				} else {
					c := color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA)
					want = append(want, c.R, c.G, c.B, c.A)
				}
			}
		}
		steps := parse(t, `{"op":"decode_image","mode":"RGBA"}`)
		require.Equal(t, want, run(t, steps, input{Data: data}).Data, name)
		without(&raster.UseVectors, func() { require.Equal(t, want, run(t, steps, input{Data: data}).Data, name) })
	}
}

func TestAFileCutAnywhereIsTruncatedEvenIfTheCropEndsFirst(t *testing.T) {
	steps := parse(t, `{"op":"decode_image"},{"op":"center_crop","size":2}`)
	for _, data := range [][]byte{encodeJPEG(t, scene(40, 64, 5), 80), encodePNG(t, scene(16, 16, 5))} {
		for n := 2; n < len(bytes.TrimSuffix(data, []byte{0xff, markerEOI})); n++ {
			_, err := try(t, steps, input{Data: data[:n]})
			require.ErrorContains(t, err, "truncated", n)
			require.ErrorContains(t, err, "ends at byte "+raster.Grouped(n))
		}
		requireSame(t, run(t, steps, input{Data: data}), run(t, steps, input{Data: append(data, "\xff\xd8 trailer"...)}))
	}
}

func TestAJPEGNeedsNoEndMarker(t *testing.T) {
	steps := parse(t, decode+`,{"op":"center_crop","size":20}`)
	for name, data := range goFiles(t, "testdata/*.jpeg") {
		end := bytes.LastIndex(data, []byte{0xff, markerEOI})
		requireSame(t, run(t, steps, input{Data: data}), run(t, steps, input{Data: data[:end]}), name)
		_, err := try(t, steps, input{Data: data[:bytes.LastIndex(data, []byte{0xff, markerSOS})]})
		require.ErrorContains(t, err, "truncated JPEG", name)
	}
}

func TestAJPEGThatRunsOutOfDataIsNeverGrey(t *testing.T) {
	for name, data := range goFiles(t, "testdata/*.jpeg") {
		scan := bytes.LastIndex(data, []byte{0xff, markerSOS})
		src := input{Data: slices.Concat(data[:(scan+len(data))/2], []byte{0xff, markerEOI})}
		_, err := try(t, parse(t, decode), src)
		require.ErrorContains(t, err, "corrupt JPEG", name)
		without(&codec.UseOwnHuffman, func() { _, err = try(t, parse(t, decode), src) })
		require.ErrorContains(t, err, "corrupt JPEG", name)
	}
}

func TestAJPEGWithoutTablesDoesNotBorrowTheLastImages(t *testing.T) {
	data := encodeJPEG(t, scene(16, 16, 5), 80)
	run(t, parse(t, decode), input{Data: data})
	_, err := try(t, parse(t, decode), input{Data: bytes.Replace(data, []byte{0xff, 0xdb}, []byte{0xff, 0xfe}, 1)})
	require.ErrorContains(t, err, "Quantization table")
}

func TestBombsAreRefusedFromTheirHeaders(t *testing.T) {
	jpeg := encodeJPEG(t, scene(16, 16, 5), 80)
	_, err := try(t, parse(t, `{"op":"decode_image","max_pixels":255}`), input{Data: jpeg})
	require.ErrorContains(t, err, "over the limit of 255 pixels")
	copy(jpeg[bytes.Index(jpeg, []byte{0xff, markerSOF0})+5:], "\xf0\x00\xf0\x00")

	png := encodePNG(t, scene(16, 16, 5))
	copy(png[16:], "\x00\x00\xf0\x00\x00\x00\xf0\x00")
	binary.BigEndian.PutUint32(png[29:], crc32.ChecksumIEEE(png[12:29]))
	for _, data := range [][]byte{jpeg, png} {
		out, err := try(t, parse(t, decode), input{Data: data})
		require.ErrorContains(t, err, "is 61,440 high and 61,440 wide")
		require.Nil(t, out.Data)
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	for data, want := range map[string]string{
		"": "is empty", "1234ftypavif": "is an AVIF", "%PDF-1.4": "is a PDF", "II*\x00": "is a truncated TIFF",
		"\n<!DOCTYPE html>": "is an HTML page", "cats/1.jpg": `is text that starts "cats/1.jpg"`, "\x00\x01": "bytes 00 01",
	} {
		_, err := try(t, parse(t, decode), input{Data: []byte(data)})
		require.ErrorContains(t, err, want)
	}
}

// resealed gives a PNG's chunks the right checksums, so that damage reaches the decoder.
func resealed(data []byte) []byte {
	data = slices.Clone(data)
	for rest, isPNG := bytes.CutPrefix(data, []byte("\x89PNG\r\n\x1a\n")); isPNG && len(rest) >= 12; {
		end := 8 + int(binary.BigEndian.Uint32(rest))
		if end+4 > len(rest) {
			break
		}
		binary.BigEndian.PutUint32(rest[end:], crc32.ChecksumIEEE(rest[4:end]))
		rest = rest[end+4:]
	}
	return data
}

// Whatever the bytes, the outcome is an error or pixels, and never depends on what was decoded before.
func FuzzDecode(f *testing.F) {
	jpeg := encodeJPEG(f, scene(40, 24, 20), 90)
	f.Add(withOrientation(jpeg, 6), uint64(1))
	f.Add(encodePNG(f, scene(20, 12, 3)), uint64(2))
	for _, pattern := range []string{"testdata/*.restart2.jpeg", "testdata/*.q50.420.progressive.jpeg", "png/testdata/pngsuite/basn3p0*.png"} {
		for _, data := range goFiles(f, pattern) {
			f.Add(data, uint64(len(data)))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		src := input{Data: resealed(data)}
		steps := parse(t, `{"op":"decode_image","mode":%q,"exif_orientation":true,"max_pixels":%d},{"op":"random_resized_crop","size":%d}`,
			[]string{"RGB", "L", "RGBA", "index"}[seed%7%4], 1<<18, 1+seed%29)
		first, firstErr := try(t, steps, src, seed)
		run(t, parse(t, decode), input{Data: jpeg})
		second, secondErr := try(t, steps, src, seed)
		require.Equal(t, firstErr, secondErr)
		if firstErr == nil {
			requireSame(t, first, second)
		}
	})
}
