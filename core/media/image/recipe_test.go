package image

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	goimage "image"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

// parse reads steps that are written as in a plan but for their operands, with commas between them. chain is a
// format for values.
func parse(t testing.TB, chain string, values ...any) []*expr.Node {
	var steps []json.RawMessage
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, "["+chain+"]", values...), &steps))
	text := []byte(`{"op":"col"}`)
	for _, s := range steps {
		text = fmt.Appendf(nil, `{"args":[%s],%s`, text, s[1:])
	}
	var tree expr.Tree
	require.NoError(t, json.Unmarshal(text, &tree))
	return tree.Nodes()[1:]
}

// runOnce gives each random step the next of the seeds.
func runOnce(p *recipe, src input, seeds []uint64, dst func(shape []int) []byte) error {
	generators := make([]expr.Generator, len(p.actions))
	for i, draws := range p.draws {
		if draws != nil {
			generators[i], seeds = draws.From(seeds[0]), seeds[1:]
		}
	}
	return p.run(new(mem.Account), src, generators, func(shape []int) ([]byte, error) {
		if memory := dst(shape); memory != nil {
			return memory, nil
		}
		return nil, errNoMemory
	})
}

func compile(t testing.TB, steps []*expr.Node, src input) *recipe {
	p, err := compileRecipe(steps, src.Shape, false)
	require.NoError(t, err)
	return p
}

// try runs a chain, and checks the promised shape and that nothing is written past the result.
func try(t testing.TB, steps []*expr.Node, src input, draws ...uint64) (out input, err error) {
	p := compile(t, steps, src)
	guard := bytes.Repeat([]byte{0xa5}, 64)
	var after []byte
	err = runOnce(p, src, draws, func(shape []int) []byte {
		n := p.dtype.Width()
		for i, d := range shape {
			require.Contains(t, []int{column.Unknown, d}, p.shape[i])
			n *= d
		}
		memory := append(make([]byte, n, n+len(guard)), guard...)
		out, after = input{memory[:n:n], slices.Clone(shape)}, memory[n:]
		return out.Data
	})
	require.True(t, after == nil || bytes.Equal(after, guard), "wrote past the result")
	return out, err
}

func run(t testing.TB, steps []*expr.Node, src input, draws ...uint64) input {
	out, err := try(t, steps, src, draws...)
	require.NoError(t, err)
	return out
}

func requireSame(t testing.TB, want, got input, context ...any) {
	t.Helper()
	require.Equal(t, want.Shape, got.Shape, fmt.Sprintf("%+v", context))
	if !bytes.Equal(want.Data, got.Data) {
		t.Fatalf("pixels differ: %+v", context)
	}
}

// without runs f with a fast path turned off.
func without(fastPath *bool, f func()) {
	defer func(was bool) { *fastPath = was }(*fastPath)
	*fastPath = false
	f()
}

// scene is smooth shapes under grain, which compresses about as a photograph does.
func scene(w, h int, grain float64) *goimage.RGBA {
	rng := rand.New(rand.NewPCG(1, 2))
	img := goimage.NewRGBA(goimage.Rect(0, 0, w, h))
	for i := 0; i < len(img.Pix); i += 4 {
		x, y := float64(i/4%w), float64(i/4/w)
		noise := rng.NormFloat64() * grain * (1.1 + math.Sin(x/40+y/55))
		for c := range 3 {
			level := 128 + 80*math.Sin(x/float64(9+7*c))*math.Cos(y/float64(23-5*c))
			img.Pix[i+c] = byte(max(0, min(255, level+noise)))
		}
		img.Pix[i+3] = 255
	}
	return img
}

func encodeJPEG(t testing.TB, img goimage.Image, quality int) []byte {
	var b bytes.Buffer
	require.NoError(t, jpeg.Encode(&b, img, &jpeg.Options{Quality: quality}))
	return b.Bytes()
}

func encodePNG(t testing.TB, img goimage.Image) []byte {
	var b bytes.Buffer
	require.NoError(t, png.Encode(&b, img))
	return b.Bytes()
}

func noise(rng *rand.Rand, shape ...int) input {
	n := 1
	for _, d := range shape {
		n *= d
	}
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return input{data, shape}
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomChain(t testing.TB, rng *rand.Rand, channels int) (steps []*expr.Node, draws []uint64) {
	for range 1 + rng.IntN(4) {
		size := oneOf(rng, fmt.Sprint(1+rng.IntN(70)), fmt.Sprintf("[%d,%d]", 1+rng.IntN(70), 1+rng.IntN(70)))
		with, jitter := oneOf(rng, "bilinear", "bicubic", "nearest"), `"random_flip"`
		if hasColours(channels) {
			jitter = `"color_jitter","brightness":0.4,"contrast":0.4,"saturation":0.4,"hue":0.5`
		}
		s := parse(t, `{"op":%s}`, oneOf(rng, `"random_flip"`, jitter, `"center_crop","size":`+size,
			fmt.Sprintf(`"resize","size":%s,"interpolation":%q`, size, with),
			fmt.Sprintf(`"random_resized_crop","size":%s,"interpolation":%q`, size, with),
			fmt.Sprintf(`"random_crop","size":%s,"padding":[%d,%d],"fill":77,"pad_if_needed":true`, size, rng.IntN(9), rng.IntN(9))))[0]
		if steps = append(steps, s); s.Draws() != nil {
			draws = append(draws, rng.Uint64())
		}
	}
	if rng.IntN(2) == 0 {
		steps = append(steps, parse(t, `{"op":"normalize","mean":[%s],"std":%v,"layout":%q,"dtype":%q}`,
			strings.Join([]string{"0.485", "0.456", "0.406", "0", "1"}[:channels], ","), oneOf(rng, 0.229, 1e-6, 1e4),
			oneOf(rng, "HWC", "CHW"), oneOf(rng, "float32", "float16", "bfloat16"))...)
	}
	return steps, draws
}

func runEach(t testing.TB, steps []*expr.Node, src input, draws []uint64) input {
	for i, s := range steps {
		if src = run(t, steps[i:i+1], src, draws...); s.Draws() != nil {
			draws = draws[1:]
		}
	}
	return src
}

func TestFusedScalarAndStepwiseChainsGiveTheSameBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		channels := oneOf(rng, 1, 2, 3, 3, 3, 4, 5)
		src := noise(rng, 1+rng.IntN(90), 1+rng.IntN(90), channels)
		if channels == 1 && rng.IntN(2) == 0 {
			src.Shape = src.Shape[:2]
		}
		before := slices.Clone(src.Data)
		steps, draws := randomChain(t, rng, channels)
		fused := run(t, steps, src, draws...)
		requireSame(t, runEach(t, steps, src, draws), fused, src.Shape, steps)
		without(&raster.AllowAVX512, func() { requireSame(t, run(t, steps, src, draws...), fused, src.Shape, steps) })
		without(&raster.UseVectors, func() { requireSame(t, run(t, steps, src, draws...), fused, src.Shape, steps) })
		require.Equal(t, before, src.Data, "the source changed")
	}
}

func TestLargePlanarResultsAreTheSameAtAnyAlignment(t *testing.T) {
	src := noise(rand.New(rand.NewPCG(5, 6)), 256, 256, 3)
	for i, dtype := range []string{"float32", "float32", "float16", "bfloat16"} {
		steps := parse(t, `{"op":"resize","size":224},{"op":"normalize","mean":0,"std":1,"layout":"CHW","dtype":%q}`, dtype)[min(i, 1):]
		var want input
		without(&raster.UseVectors, func() { want = run(t, steps, src) })
		memory := make([]byte, len(want.Data)+64)
		for _, offset := range []int{0, 1, 16, 32} {
			require.NoError(t, runOnce(compile(t, steps, src), src, nil, func([]int) []byte { return memory[offset:] }))
			requireSame(t, want, input{memory[offset:][:len(want.Data)], want.Shape}, dtype, offset)
		}
	}
}

func TestDrawsAreStable(t *testing.T) {
	g := expr.Generator(0)
	require.Equal(t, uint64(0xe220a8397b1dcdaf), g.Next(), "splitmix64's published first output")

	src := noise(rand.New(rand.NewPCG(7, 8)), 37, 50, 3)
	for chain, want := range map[string]uint32{
		`{"op":"random_crop","size":40,"padding":1,"pad_if_needed":true}`:  0x0110e26d,
		`{"op":"random_resized_crop","size":16,"interpolation":"nearest"}`: 0x55ce10f5,
		`{"op":"random_flip"}`: 0x6dddf88e,
		`{"op":"color_jitter","brightness":0.4,"contrast":0.4,"saturation":0.4,"hue":0.1}`: 0x9961cd8b,
	} {
		sum := crc32.NewIEEE()
		for seed := range uint64(32) {
			sum.Write(run(t, parse(t, chain), src, seed).Data)
		}
		if sum.Sum32() != want {
			t.Errorf("%s gives %#x, not %#x", chain, sum.Sum32(), want)
		}
	}
}

func TestRandomResizedCropFallsBackToTheCentre(t *testing.T) {
	scale, ratio := [2]float64{0.08, 1}, [2]float64{3.0 / 4, 4.0 / 3}
	require.Equal(t, raster.Rect{X: 998, Y: 0, W: 4, H: 3}, randomRegion(new(expr.Generator), 2000, 3, scale, ratio))
	require.Equal(t, raster.Rect{X: 0, Y: 998, W: 3, H: 4}, randomRegion(new(expr.Generator), 3, 2000, scale, ratio))
	require.Equal(t, raster.Rect{X: 0, Y: 0, W: 10, H: 9}, randomRegion(new(expr.Generator), 10, 9, [2]float64{2, 3}, ratio))
}

func TestOneRecipeServesManyGoroutines(t *testing.T) {
	src := input{Data: encodeJPEG(t, scene(160, 120, 8), 90)}
	steps := parse(t, training)
	p := compile(t, steps, src)
	got := make([][]byte, 16)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			got[i] = make([]byte, 3*224*224*4)
			if err := runOnce(p, src, []uint64{uint64(i), 1}, func([]int) []byte { return got[i] }); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for i := range got {
		require.True(t, bytes.Equal(run(t, steps, src, uint64(i), 1).Data, got[i]))
	}
}

func TestCompileNamesTheStepAndTheFault(t *testing.T) {
	for chain, want := range map[string]string{
		`{"op":"resize","size":[]}`:                                "resize: size must be",
		`{"op":"center_crop","size":[4,0]}`:                        "center_crop: size must be",
		`{"op":"resize","size":4,"interpolation":"lanczos"}`:       `interpolation must be one of`,
		`{"op":"random_crop","size":9}`:                            "pad_if_needed",
		`{"op":"random_crop","size":4,"padding":[1,2,3]}`:          "padding must be",
		`{"op":"random_crop","size":4,"fill":256}`:                 "fill must be",
		`{"op":"random_resized_crop","size":4,"scale":[1,0]}`:      "scale must be",
		`{"op":"random_resized_crop","size":4,"ratio":[0,1]}`:      "ratio must be",
		`{"op":"random_flip","p":2}`:                               "p must be",
		`{"op":"color_jitter","hue":0.6}`:                          "hue must be",
		`{"op":"normalize","mean":[0,0],"std":1}`:                  "mean has 2 values, but the image has 3 channels",
		`{"op":"normalize","mean":0,"std":0}`:                      "std must not be 0",
		`{"op":"normalize","mean":0,"std":1},{"op":"random_flip"}`: "put it before normalize",
	} {
		_, err := compileRecipe(parse(t, chain), []int{8, 8, 3}, false)
		require.ErrorContains(t, err, want, chain)
	}
}

func TestWhatCompileCouldNotKnowIsCheckedForEachImage(t *testing.T) {
	p, err := compileRecipe(parse(t, `{"op":"random_crop","size":4},{"op":"normalize","mean":[0,0,0],"std":1}`), []int{-1, -1, -1}, false)
	require.NoError(t, err)
	require.Equal(t, []int{4, 4, 3}, p.shape)
	runOn := func(n int, shape ...int) error {
		return runOnce(p, input{make([]byte, n), shape}, []uint64{0}, func([]int) []byte { return nil })
	}
	require.ErrorContains(t, runOn(16, 4, 4, 1), "has 1 channel")
	require.ErrorContains(t, runOn(36, 3, 4, 3), "too small for a random_crop")
	require.ErrorContains(t, runOn(0, 0, 4, 3), "not that of an image")
	require.ErrorContains(t, runOn(47, 4, 4, 3), "too few")
	require.ErrorIs(t, runOn(48, 4, 4, 3), errNoMemory)
}

func TestASliverIsNotResizedIntoAHugeImage(t *testing.T) {
	sliver := input{make([]byte, 60_000), []int{1, 60_000}}
	_, err := try(t, parse(t, `{"op":"resize","size":256}`), sliver)
	require.ErrorContains(t, err, "over the limit")
	require.Equal(t, []int{224, 224}, run(t, parse(t, `{"op":"resize","size":256},{"op":"center_crop","size":224}`), sliver).Shape)
}

func TestOnlyDecodeImageTakesAFile(t *testing.T) {
	for text, in := range map[string]*column.Type{
		`"decode_image"`:    column.TensorOf(column.Scalar(column.Uint8), 8, 8, 3),
		`"resize","size":4`: column.Scalar(column.Bytes),
	} {
		var tree expr.Tree
		require.NoError(t, json.Unmarshal([]byte(`{"op":`+text+`,"args":[{"op":"col"}]}`), &tree))
		_, err := expr.Compile(&tree, in)
		require.ErrorContains(t, err, "cannot be applied to "+in.String())
	}
}

// run is runViews for one recipe, which writes to dst.
func (p *recipe) run(a *mem.Account, src input, generators []expr.Generator, dst func(shape []int) ([]byte, error)) (err error) {
	work := borrowWorkspace(a)
	defer work.release()
	defer catchRefusal(&err)
	if err := p.open(work, src); err != nil {
		return err
	}
	return p.apply(&work.frame, generators, dst)
}
