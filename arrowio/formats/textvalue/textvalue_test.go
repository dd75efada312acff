package textvalue

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/column"
	"headrace/arrowio/mem"
)

// agree checks that whatever the quick parsers accept has the value that strconv gives it.
func agree(t *testing.T, text string) (quick bool) {
	data := append([]byte(text), make([]byte, 16)...)
	if value, end := Integer(data, 0); end != 0 {
		if want, err := strconv.ParseInt(text[:end], 10, 64); err != nil || want != value {
			t.Fatalf("%q gave the integer %d", text, value)
		}
	}
	word, end := Float(data, 0, '.')
	if end == 0 {
		return false
	}
	if want, err := strconv.ParseFloat(text[:end], 64); err != nil || math.Float64bits(want) != word {
		t.Fatalf("%q gave the float64 %v", text, math.Float64frombits(word))
	}
	if narrow, ok := Narrow(word); ok {
		if want, err := strconv.ParseFloat(text[:end], 32); err != nil || math.Float32bits(float32(want)) != uint32(narrow) {
			t.Fatalf("%q gave the float32 %v", text, math.Float32frombits(uint32(narrow)))
		}
	}
	return end == len(text)
}

func TestQuickNumbersAreRoundedAsStrconvRoundsThem(t *testing.T) {
	r, quick := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 30_000
	for range rounds {
		value := r.NormFloat64() * math.Pow10(r.IntN(80)-40)
		if agree(t, strconv.FormatFloat(value, 'g', -1, 64)) {
			quick++
		}
		agree(t, strconv.FormatFloat(value, 'e', r.IntN(21), 64))
		agree(t, strconv.FormatFloat(value, 'f', r.IntN(25), 64))
		agree(t, strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10))
		// Ties between two float64s, and between two float32s.
		agree(t, fmt.Sprint(1<<52+r.Int64N(1<<52), ".5"))
		low := float32(value)
		agree(t, strconv.FormatFloat((float64(low)+float64(math.Nextafter32(low, 0)))/2, 'e', 17, 64))
	}
	require.Greater(t, quick, rounds*99/100)
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.0", "007", "9223372036854775808", "9007199254740993.0", "1.7976931348623157e308", "0.99999999999999999", "1e-45",
		"1,234.5", "\u22121", "2024-02-29", "2023-02-29", "1969-12-31T23:59:59.999999999-08:00", "2024-01-01 00:00Z",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		agree(t, text)
		if n, ok := ReadNumber([]byte(text), '.'); ok {
			_, err := strconv.ParseFloat(n.Plain, 64)
			require.NotErrorIs(t, err, strconv.ErrSyntax)
		}
		got, ok := ReadTime([]byte(text))
		for _, layout := range []string{time.DateOnly, time.RFC3339Nano} {
			if want, err := time.Parse(layout, text); err == nil && (ok || want.Format(layout) == text && len(text) < 21) {
				require.True(t, ok)
				require.True(t, want.Equal(time.Unix(got.seconds, got.nanoseconds)))
			}
		}
	})
}

func TestReservedWordsGiveTheSameColumnAndLeakNothing(t *testing.T) {
	const reserved = 64
	for _, kind := range []column.Kind{column.Int64, column.Int16} {
		for _, rows := range []int{0, 1, reserved - 1, reserved, 3 * reserved} {
			var a mem.Account
			plain, pooled := NewBuilder(Spec{Type: column.Scalar(kind)}), NewBuilder(Spec{Type: column.Scalar(kind)})
			pooled.Reserve(&a, reserved)
			for row := range uint64(rows) {
				plain.Add(row)
				pooled.Add(row)
			}
			want, got := plain.Finish(&a), pooled.Finish(&a)
			pooled.Add(999) // The builder has let go of what it handed over.
			if got.Len != rows || !bytes.Equal(got.Data.Bytes, want.Data.Bytes) {
				t.Errorf("%d rows of %s: got %v, want %v", rows, kind, got.Data.Bytes, want.Data.Bytes)
			}
			want.Release()
			if got.Release(); a.Used() != 0 {
				t.Errorf("%d rows of %s: %d bytes are still in use", rows, kind, a.Used())
			}
		}
	}
}
