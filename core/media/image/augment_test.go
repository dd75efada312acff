package image

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/core/expr"
	"headrace/core/media/image/raster"
)

// randomAugmentation writes one step, without its braces.
func randomAugmentation(rng *rand.Rand, channels int) string {
	warped := fmt.Sprintf(`,"interpolation":%q,"fill":%d`, oneOf(rng, "bilinear", "bicubic", "nearest"), rng.IntN(256))
	if hasColours(channels) && rng.IntN(2) == 0 {
		return oneOf(rng, `"rand_augment","num_ops":3,"magnitude":20`+warped, `"trivial_augment"`+warped,
			`"rand_augment","num_ops":4,"magnitude":7,"magnitude_std":2,"policy":"timm_increasing"`+warped,
			`"auto_augment"`+warped, `"random_solarize","threshold":99`, `"random_grayscale","p":0.5`)
	}
	return oneOf(rng, `"random_flip"`, `"random_vertical_flip"`,
		fmt.Sprintf(`"center_crop","size":[%d,%d]`, 1+rng.IntN(70), 1+rng.IntN(70)),
		fmt.Sprintf(`"resize","size":[%d,%d]`, 1+rng.IntN(70), 1+rng.IntN(70)),
		fmt.Sprintf(`"pad","padding":[%d,%d,0,3],"padding_mode":%q`, rng.IntN(9), rng.IntN(9), oneOf(rng, "constant", "edge", "reflect", "symmetric")),
		fmt.Sprintf(`"gaussian_blur","kernel_size":[%d,%d],"sigma":[0.1,5]`, 1+2*rng.IntN(12), 1+2*rng.IntN(12)),
		fmt.Sprintf(`"random_rotation","degrees":%s,"expand":%t`, oneOf(rng, "180", "[90,90]"), rng.IntN(2) == 0)+warped,
		`"random_affine","degrees":40,"translate":[0.7,0.7],"scale":[0.2,3],"shear":[-60,60,-60,60]`+warped,
		`"random_erasing","value":`+oneOf(rng, `7`, `"random"`))
}

func TestAugmentationsGiveTheSameBytesFusedScalarAndStepwise(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for range 1200 {
		channels := oneOf(rng, 1, 2, 3, 3, 3, 4, 5)
		src := noise(rng, 5+rng.IntN(60), 1+rng.IntN(70), channels)
		if channelsFirst(src.Shape) {
			continue
		}
		before := slices.Clone(src.Data)
		var steps []*expr.Node
		var chain []string
		for range 1 + rng.IntN(4) {
			chain = append(chain, randomAugmentation(rng, channels))
			steps = append(steps, parse(t, `{"op":%s}`, chain[len(chain)-1])...)
		}
		if rng.IntN(2) == 0 {
			steps = append(steps, parse(t, `{"op":"normalize","mean":%s,"std":0.2,"layout":%q,"dtype":%q}`,
				oneOf(rng, "0.5", "[0.1"+",0.2,0.3,0.4,0.5"[:4*channels-4]+"]"), oneOf(rng, "HWC", "CHW"), oneOf(rng, "float32", "float16", "bfloat16"))...)
		}
		draws := []uint64{rng.Uint64(), rng.Uint64(), rng.Uint64(), rng.Uint64(), rng.Uint64()}
		fused := run(t, steps, src, draws...)
		without(&raster.UseVectors, func() { requireSame(t, run(t, steps, src, draws...), fused, src.Shape, chain) })
		if stepwise, whole := tryEach(t, steps, src, draws); whole {
			requireSame(t, stepwise, fused, src.Shape, chain)
		}
		require.Equal(t, before, src.Data, "the source changed")
	}
}

// tryEach is runEach, but stops at an image so thin that its channels seem to come first.
func tryEach(t *testing.T, steps []*expr.Node, src input, draws []uint64) (out input, whole bool) {
	for i, s := range steps {
		if channelsFirst(src.Shape) {
			return src, false
		}
		if src = run(t, steps[i:i+1], src, draws...); s.Draws() != nil {
			draws = draws[1:]
		}
	}
	return src, true
}

func TestErasingAfterNormalizeIsTheSameWithoutVectors(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	for range 100 {
		src, seed := noise(rng, 20+rng.IntN(40), 20+rng.IntN(40), 3), rng.Uint64()
		steps := parse(t, `{"op":"rand_augment"},{"op":"normalize","mean":0,"std":1,"layout":%q,"dtype":%q},{"op":"random_erasing","p":1,"value":"random"}`,
			oneOf(rng, "HWC", "CHW"), oneOf(rng, "float32", "float16", "bfloat16"))
		got := run(t, steps, src, seed, seed)
		without(&raster.UseVectors, func() { requireSame(t, run(t, steps, src, seed, seed), got) })
	}
}

func TestAnyMatrixWarpsWithinTheImage(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 14))
	for _, scale := range []string{"1e-320", "1e-200", "1e-12", "1e-7", "0.01", "1e3", "1e12", "1e300"} {
		for range 20 {
			src, seed := noise(rng, 9+rng.IntN(30), 1+rng.IntN(40), 3), rng.Uint64()
			steps := parse(t, `{"op":"random_affine","degrees":%s,"scale":[%s,%[2]s],"shear":%s,"interpolation":%q}`,
				oneOf(rng, "0", "1e-9", "180", "1e300"), scale, oneOf(rng, "0", "[89.9999999,89.9999999]"), oneOf(rng, "bilinear", "bicubic", "nearest"))
			got := run(t, steps, src, seed)
			without(&raster.UseVectors, func() { requireSame(t, run(t, steps, src, seed), got) })
		}
	}
}

func TestAugmentationsDrawsAreStable(t *testing.T) {
	src := noise(rand.New(rand.NewPCG(7, 8)), 37, 50, 3)
	for chain, want := range map[string]uint32{
		`{"op":"rand_augment"}`: 0xde4e2c24,
		`{"op":"rand_augment","policy":"timm_increasing","magnitude_std":0.5,"interpolation":"bicubic"}`: 0xd7a3e215,
		`{"op":"trivial_augment","interpolation":"bilinear"}`:                                            0x347aa2f5,
		`{"op":"auto_augment"}`:                                                                            0x6742f304,
		`{"op":"random_erasing","value":"random"}`:                                                         0xf9b8119a,
		`{"op":"gaussian_blur","kernel_size":9},{"op":"with_probability","p":0.5}`:                         0xce8ae1f6,
		`{"op":"random_grayscale"},{"op":"random_solarize","threshold":128},{"op":"random_vertical_flip"}`: 0x5c4c2112,
		`{"op":"random_rotation","degrees":45}`:                                                            0x18807f88,
		`{"op":"random_affine","degrees":9,"translate":[0.1,0.2],"scale":[0.5,2],"shear":[0,9,0,9]}`:       0xe0bb796e,
	} {
		sum := crc32.NewIEEE()
		for seed := range uint64(64) {
			sum.Write(run(t, parse(t, chain), src, seed, seed, seed).Data)
		}
		if sum.Sum32() != want {
			t.Errorf("%s gives %#x, not %#x", chain, sum.Sum32(), want)
		}
	}
}

func TestASkippedStepIsNotRun(t *testing.T) {
	src := noise(rand.New(rand.NewPCG(15, 16)), 8, 8, 3)
	tooLarge := `{"op":"pad","padding":100000},{"op":"gaussian_blur","kernel_size":3},{"op":"with_probability","steps":2,"p":%d}`
	_, err := try(t, parse(t, `{"op":"center_crop","size":8},`+tooLarge, 1), src, 0, 0)
	require.ErrorContains(t, err, "over the limit")
	requireSame(t, src, run(t, parse(t, tooLarge, 0), src, 0, 0))
}

func TestAStepThatMayBeSkippedLeavesTheSidesItChangesUnknown(t *testing.T) {
	p, err := compileRecipe(parse(t, `{"op":"pad","padding":[1,0]},{"op":"with_probability","p":0.5}`), []int{8, 8, 3}, false)
	require.NoError(t, err)
	require.Equal(t, []int{8, column.Unknown, 3}, p.shape)
}

func TestAugmentationsNameTheirFaults(t *testing.T) {
	const normalize = `{"op":"normalize","mean":0,"std":1},`
	for chain, want := range map[string]string{
		`{"op":"rand_augment","magnitude":31}`:                           "rand_augment: magnitude must be from 0 to 30",
		`{"op":"rand_augment","magnitude":11,"policy":"timm"}`:           "magnitude must be from 0 to 10",
		`{"op":"rand_augment","num_magnitude_bins":10,"policy":"timm"}`:  "leave num_magnitude_bins out",
		`{"op":"rand_augment","num_ops":-1}`:                             "num_ops must be",
		`{"op":"rand_augment","magnitude_std":-1}`:                       "magnitude_std must not be negative",
		`{"op":"rand_augment","fill":[1,2]}`:                             "fill has 2 values",
		`{"op":"trivial_augment","num_magnitude_bins":1}`:                "at least 2",
		`{"op":"auto_augment","policy":"mnist"}`:                         "policy must be one of",
		`{"op":"random_erasing","value":0.5}`:                            "unless normalize comes first",
		`{"op":"random_erasing","value":[1,2]}`:                          "value has 2 values",
		`{"op":"random_erasing","scale":[0,2]}`:                          "cannot pass 1",
		`{"op":"gaussian_blur","kernel_size":4}`:                         "kernel_size must be an odd number",
		`{"op":"gaussian_blur","kernel_size":-3}`:                        "kernel_size must be an odd number",
		`{"op":"gaussian_blur","kernel_size":3,"sigma":0}`:               "sigma must be above 0",
		`{"op":"random_solarize","threshold":0.5}`:                       "threshold must be a level",
		`{"op":"random_grayscale","p":-1}`:                               "p must be",
		`{"op":"random_rotation","degrees":-5}`:                          "degrees must be",
		`{"op":"random_rotation","degrees":5,"center":1}`:                "center must be",
		`{"op":"random_affine","degrees":0,"translate":[2,0]}`:           "translate must be",
		`{"op":"random_affine","degrees":0,"scale":[0,1]}`:               "scale must be above 0",
		`{"op":"random_affine","degrees":0,"shear":[1,2,3]}`:             "shear must be",
		`{"op":"random_affine","degrees":0,"shear":90}`:                  "shear must be",
		`{"op":"pad","padding":[]}`:                                      "padding must be",
		`{"op":"pad","padding":1,"padding_mode":"wrap"}`:                 "padding_mode must be one of",
		`{"op":"resize","size":[4,4],"max_size":9}`:                      "size must be one number",
		`{"op":"resize","size":4,"max_size":3}`:                          "and no larger",
		normalize + `{"op":"gaussian_blur","kernel_size":3}`:             "put it before normalize",
		normalize + `{"op":"with_probability","p":1}`:                    "decode_image and normalize cannot",
		`{"op":"random_flip"},{"op":"with_probability","p":1,"steps":2}`: "steps is 2, but 1 of",
	} {
		_, err := compileRecipe(parse(t, chain), []int{8, 8, 3}, false)
		require.ErrorContains(t, err, want, chain)
	}
}
