package spectral

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"headrace/arrowio/mem"
)

func noise(n int) []float32 {
	r, samples := rand.New(rand.NewPCG(uint64(n), 1)), make([]float32, n)
	for i := range samples {
		samples[i] = r.Float32() - 0.4
	}
	return samples
}

// features runs every kernel that this processor has, and fails unless they agree and stay within their memory.
func features(t *testing.T, settings Settings, s Signal) (first []float32) {
	t.Helper()
	defer func(widest int) { lanes = widest }(lanes)
	for a := New(settings); lanes >= 4; lanes /= 2 {
		const guard = 64
		n, room := s.Channels*s.Frames*a.Features(), a.ScratchBytes()/4
		buffer, scratch := mem.Make[float32](&mem.Account{}, room+guard)
		out := make([]float32, n+guard)
		for _, stale := range [][]float32{scratch, out} {
			for i := range stale {
				stale[i] = float32(math.NaN())
			}
		}
		a.Analyse(s, out[:n], buffer.Bytes)
		if slices.ContainsFunc(slices.Concat(scratch[room:], out[n:]), func(x float32) bool { return !math.IsNaN(float64(x)) }) {
			t.Fatalf("%d lanes wrote beyond their memory", lanes)
		}
		buffer.Release()
		if first == nil {
			first = out[:n]
		} else if !slices.Equal(first, out[:n]) {
			t.Fatalf("%d lanes differ from the widest kernel", lanes)
		}
	}
	return first
}

func TestEverySizeAgreesWithTheDefinition(t *testing.T) {
	sizes := []int{400, 401, 441, 512, 551, 802, 1024, 1102}
	for size := 2; size < 80; size++ {
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		const frames, hop = 19, 7
		samples, window := noise(size+(frames-1)*hop), Windows["hamming"].Periodic(size)
		got := features(t, Settings{Hop: hop, Window: window, Size: size, Magnitude: true}, Signal{samples, 1, len(samples), frames})
		for _, frame := range []int{3, frames - 1} {
			for k := 0; k <= size/2; k += 1 + size/100 {
				var want complex128
				for i, w := range window {
					want += complex(w*float64(samples[frame*hop+i]), 0) * root(i*k, size)
				}
				if have := float64(got[k*frames+frame]); !(math.Abs(have-cmplx.Abs(want)) < 1e-6*math.Sqrt(float64(size))) {
					t.Fatalf("size %d, frame %d, bin %d: got %v, want %v", size, frame, k, have, cmplx.Abs(want))
				}
			}
		}
	}
}

func TestPaddingsContinueAShortSignal(t *testing.T) {
	for padding, want := range map[Padding][]float32{
		Zeros:     {0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0},
		Reflect:   {1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3},
		Symmetric: {3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1},
		Replicate: {1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3},
		Circular:  {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1},
	} {
		settings := Settings{Start: -4, Hop: 1, Padding: padding, Window: []float64{1}, Size: 2, Magnitude: true}
		if got := features(t, settings, Signal{[]float32{1, 2, 3}, 1, 3, len(want)})[:len(want)]; !slices.Equal(got, want) {
			t.Errorf("padding %d: got %v, want %v", padding, got, want)
		}
	}
}

func TestLogarithmsAreAccurateFromTheFloorUp(t *testing.T) {
	samples := []float32{0}
	for x := 1e-18; x < 1e18; x *= 1.07 {
		samples = append(samples, float32(x))
	}
	settings := Settings{Hop: 1, Window: []float64{1}, Size: 2, Log: &Log{Floor: MinFloor, Scale: 1, Range: math.Inf(1)}}
	for i, got := range features(t, settings, Signal{samples, 1, len(samples), len(samples)})[:len(samples)] {
		want := math.Log(max(float64(samples[i]*samples[i]), MinFloor))
		if !(math.Abs(float64(got)-want) < 2e-7*max(1, math.Abs(want))) {
			t.Fatalf("the logarithm of %v squared is %v, not %v", samples[i], want, got)
		}
	}
}

func melSettings(size, mels int) Settings {
	return Settings{
		Start: -size / 2, Hop: 160, Padding: Reflect, Window: Windows["hann"].Periodic(size), Size: size,
		Filters: Mels{Count: mels, High: 8000, Scale: Slaney}.Over(size/2+1, 16000/float64(size)),
		Log:     &Log{Floor: 1e-10, Scale: 1, Range: 18},
	}
}

func TestZerosThatAreSkippedGiveWhatRealOnesDo(t *testing.T) {
	const length = 6400
	for _, count := range []int{0, 1, 120, 121, 3000, length - 361, length - 200, length - 41, length - 40, length - 1} {
		samples := noise(count)
		got := features(t, melSettings(400, 23), Signal{samples, 1, length, length / 160})
		want := features(t, melSettings(400, 23), Signal{append(samples, make([]float32, length-count)...), 1, length, length / 160})
		if !slices.Equal(got, want) {
			t.Errorf("%d samples differ", count)
		}
	}
}

func TestFramesFirstIsTheTranspose(t *testing.T) {
	const mels, frames = 23, 37
	settings, s := melSettings(400, mels), Signal{noise(2 * 5900), 2, 5900, frames}
	settings.RemoveMean, settings.Preemphasis = true, 0.97
	want := features(t, settings, s)
	settings.FramesFirst = true
	for i, got := range features(t, settings, s) {
		if channel, frame, mel := i/(mels*frames), i/mels%frames, i%mels; got != want[(channel*mels+mel)*frames+frame] {
			t.Fatalf("channel %d, frame %d, mel %d differs", channel, frame, mel)
		}
	}
}

func TestSumsAndScalingAgreeAtEveryWidth(t *testing.T) {
	defer func(widest int) { lanes = widest }(lanes)
	values, want := noise(1001), 0.0
	for _, x := range values {
		want += float64(x)
	}
	for first := Sum(values); lanes >= 4; lanes /= 2 {
		if got := Sum(values); got != first || math.Abs(got-want) > 1e-9 {
			t.Errorf("%d lanes give the sum %v, not %v", lanes, got, want)
		}
		out := make([]float32, len(values))
		Scale(out, values, 0.3)
		if !slices.EqualFunc(out, values, func(y, x float32) bool { return y == x*0.3 }) {
			t.Errorf("%d lanes scale wrongly", lanes)
		}
	}
}

func BenchmarkLogMelsOf12Seconds(b *testing.B) {
	defer func(widest int) { lanes = widest }(lanes)
	for ; lanes >= 4; lanes /= 2 {
		for _, size := range []int{400, 401, 441, 512, 1024} {
			b.Run(fmt.Sprintf("lanes=%d/size=%d", lanes, size), func(b *testing.B) {
				a, s := New(melSettings(size, 80)), Signal{noise(192000), 1, 192000, 1201}
				// A pipeline's results go to memory that is not in the cache.
				outs := slices.Collect(slices.Chunk(noise(128*80*s.Frames), 80*s.Frames))
				scratch := (&mem.Account{}).Alloc(a.ScratchBytes())
				defer scratch.Release()
				fastest := time.Hour // Other programs disturb this less than they do the mean.
				for i := 0; b.Loop(); i++ {
					start := time.Now()
					a.Analyse(s, outs[i%len(outs)], scratch.Bytes)
					fastest = min(fastest, time.Since(start))
				}
				b.ReportMetric(float64(fastest.Microseconds()), "least-µs")
			})
		}
	}
}
