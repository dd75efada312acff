package image

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/media/image/codec"
	"headrace/core/media/image/raster"
)

const (
	decode     = `{"op":"decode_image"}`
	augment    = `{"op":"random_resized_crop","size":224},{"op":"random_flip"}`
	normalized = `{"op":"normalize","mean":[0.485,0.456,0.406],"std":[0.229,0.224,0.225],"layout":"CHW"}`
	training   = decode + "," + augment + "," + normalized
	validation = decode + `,{"op":"resize","size":256},{"op":"center_crop","size":224},` + normalized
)

// benchmark writes each result to the next slot of a batch, which like a real one is too large for the cache.
func benchmark(b *testing.B, name, chain string, sources ...input) {
	b.Run(name, func(b *testing.B) {
		p := compile(b, parse(b, chain), sources[0])
		batch, at := make([]byte, 80<<20), 0
		clear(batch)
		dst := func(shape []int) ([]byte, error) {
			n := raster.RoundUp(shape[0]*shape[1]*shape[2]*p.dtype.Width(), 64)
			if at += n; at > len(batch) {
				at = n
			}
			return batch[at-n : at], nil
		}
		account, generators := new(mem.Account), make([]expr.Generator, len(p.actions))
		b.ReportAllocs()
		for i := uint64(0); b.Loop(); i++ {
			for j, draws := range p.draws {
				if draws != nil {
					generators[j] = draws.From(i)
				}
			}
			if err := p.run(account, sources[i%uint64(len(sources))], generators, dst); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func benchmarkFiles(b *testing.B, files ...input) {
	benchmark(b, "training", training, files...)
	without(&raster.AllowAVX512, func() { benchmark(b, "training_avx2", training, files...) })
	without(&codec.UseOwnHuffman, func() { benchmark(b, "training_libjpeg_huffman", training, files...) })
	benchmark(b, "training_uint8", decode+","+augment, files...)
	benchmark(b, "validation", validation, files...)
	benchmark(b, "decode", decode, files...)
}

func BenchmarkJPEG500x375(b *testing.B) {
	benchmarkFiles(b, input{Data: encodeJPEG(b, scene(500, 375, 11), 92)})
}

func BenchmarkJPEG12Megapixels(b *testing.B) {
	benchmarkFiles(b, input{Data: encodeJPEG(b, scene(4000, 3000, 5), 90)})
}

func BenchmarkJPEG32x32(b *testing.B) {
	benchmark(b, "training", decode+`,{"op":"random_crop","size":32,"padding":4},{"op":"random_flip"},`+normalized,
		input{Data: encodeJPEG(b, scene(32, 32, 11), 90)})
}

func BenchmarkPNG500x375(b *testing.B) {
	benchmark(b, "decode", decode, input{Data: encodePNG(b, scene(500, 375, 3))})
}

func BenchmarkTensor500x375(b *testing.B) {
	src := run(b, parse(b, decode), input{Data: encodePNG(b, scene(500, 375, 3))})
	benchmark(b, "training", augment+","+normalized, src)
	benchmark(b, "training_uint8", augment, src)
	benchmark(b, "color_jitter", augment+`,{"op":"color_jitter","brightness":0.4,"contrast":0.4,"saturation":0.4,"hue":0.1},`+normalized, src)
	benchmark(b, "rand_augment", augment+`,{"op":"rand_augment"},`+normalized+`,{"op":"random_erasing"}`, src)
	benchmark(b, "gaussian_blur", augment+`,{"op":"gaussian_blur","kernel_size":23},`+normalized, src)
	benchmark(b, "bicubic_rotation", augment+`,{"op":"random_rotation","degrees":30,"interpolation":"bicubic"},`+normalized, src)
	without(&raster.AllowAVX512, func() { benchmark(b, "training_avx2", augment+","+normalized, src) })
	without(&raster.UseVectors, func() { benchmark(b, "training_scalar", augment+","+normalized, src) })
}

// BenchmarkOwnFiles runs on the files that the glob HEADRACE_BENCH_IMAGES matches.
func BenchmarkOwnFiles(b *testing.B) {
	names, err := filepath.Glob(os.Getenv("HEADRACE_BENCH_IMAGES"))
	require.NoError(b, err)
	if len(names) == 0 {
		b.Skip("HEADRACE_BENCH_IMAGES matches no file")
	}
	files := make([]input, len(names))
	for i, name := range names {
		files[i].Data, err = os.ReadFile(name)
		require.NoError(b, err)
	}
	benchmarkFiles(b, files...)
}
