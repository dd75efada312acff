package tokenizer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"headrace/arrowio/mem"
)

// Tests of the ids are in tests/text, where Hugging Face's tokenizers is the reference.

const letters = `{"pre_tokenizer": {"type": "WhitespaceSplit"}, "added_tokens": [{"content": "\t", "rstrip": true}],
	"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "0": 2, "1": 3}, "merges": []}}`

func load(t *testing.T, text string) *Tokenizer {
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	tokenizer, err := (&Source{path: path}).Load()
	require.NoError(t, err)
	return tokenizer
}

func encode(t testing.TB, e *Encoder, a *mem.Account, text string) []int32 {
	layout, err := e.Layout(Options{})
	require.NoError(t, err)
	out := NewOutput(a)
	defer out.Release()
	require.NoError(t, e.Encode(out, layout, []byte(text), nil))
	return append([]int32{}, out.ids...)
}

func manyWords(count int) string {
	var words strings.Builder
	for i := range count {
		fmt.Fprintf(&words, "a%bb ", i)
	}
	return words.String()
}

func TestEqualContentsShareATokenizerUntilNobodyHoldsIt(t *testing.T) {
	first := load(t, letters+" ")
	require.Same(t, first, load(t, letters+" "))
	first.Return(first.Borrow())
	held := weak.Make(first)
	require.Eventually(t, func() bool {
		runtime.GC()
		return held.Value() == nil
	}, 10*time.Second, time.Millisecond)
}

// States and caches hold the digest.
func TestTheDigestNeverChanges(t *testing.T) {
	require.Equal(t, "ab14891f7efab1432a38668ea53aeafd", load(t, letters).Digest())
	require.Equal(t, load(t, letters).Digest(), load(t, `{"padding": {}, `+letters[1:]).Digest())
	require.NotEqual(t, load(t, letters).Digest(), load(t, `{"truncation": {"direction": "Left"}, `+letters[1:]).Digest())
}

func TestEncodersStayWarmAndAreChargedOnceToEachRun(t *testing.T) {
	tokenizer, roomy := load(t, letters+"\n"), &mem.Account{MemoryLimit: 1 << 30}
	done, doneAgain := tokenizer.Open(roomy, 1), tokenizer.Open(roomy, 1)
	e := tokenizer.Borrow()
	encode(t, e, roomy, manyWords(50_000))
	tokenizer.Return(e)
	kept := int64(e.bytes())
	require.Greater(t, kept, int64(1<<20))
	require.Equal(t, kept, roomy.Used())
	done()
	require.Equal(t, kept, roomy.Used())
	doneAgain()
	require.Zero(t, roomy.Used())

	defer tokenizer.Open(roomy, 1)()
	require.Equal(t, kept, roomy.Used())
	require.Same(t, e, tokenizer.Borrow())
}

func TestEncodersStayWithinTheirPartOfTheLimit(t *testing.T) {
	tokenizer, tight := load(t, letters+"\t"), &mem.Account{MemoryLimit: 16 << 20}
	defer tokenizer.Open(tight, 2)()
	all, text := []*Encoder{tokenizer.Borrow(), tokenizer.Borrow(), tokenizer.Borrow(), tokenizer.Borrow()}, manyWords(50_000)
	for _, e := range all {
		encode(t, e, tight, text)
		tokenizer.Return(e)
		require.LessOrEqual(t, tight.Used(), tight.MemoryLimit/partOfLimit)
	}
	require.NotEmpty(t, tokenizer.pool.idle)
}

func TestAWarmEncoderAllocatesNothingForARow(t *testing.T) {
	tokenizer := load(t, letters)
	e, out, text := tokenizer.Borrow(), NewOutput(new(mem.Account)), []byte("ab ba\ta")
	defer out.Release()
	layout, err := tokenizer.Layout(Options{})
	require.NoError(t, err)
	require.NoError(t, out.Reserve(10_000))
	require.Zero(t, testing.AllocsPerRun(100, func() { _ = e.Encode(out, layout, text, nil) }))
	require.Equal(t, []int32{0, 1, 1, 0, 4, 0}, out.ids[:6])
}

// A search that measured the run again for each token would not end in any reasonable time.
func TestALongRunOfStrippingTokensIsMeasuredOnce(t *testing.T) {
	require.Len(t, encode(t, load(t, letters).Borrow(), new(mem.Account), strings.Repeat("\t", 1<<20)), 1<<20)
}

func FuzzAFileIsRefusedOrEncodes(f *testing.F) {
	f.Add([]byte(letters), "ab\t a")
	f.Add([]byte(`{"version":"2.0","piece_normalizer":{"type":"PrefixSpace"},"model":{"byte_level":true,"vocab":{},"merges":[]}}`), "a")
	f.Add([]byte(`{"model":{"vocab":{"\"}":0},"unk_token":"\"}"},"post_processor":{"single":[{"seq":"A"}],"pair":[]}}`), "a")
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		tokenizer, err := parse(file, &settings{})
		if err != nil {
			return
		}
		a, valid := new(mem.Account), bytes.ToValidUTF8([]byte(text), nil)
		for _, options := range []Options{{}, {Pair: true, AddSpecialTokens: true, MaxLength: new(5)}} {
			if layout, err := tokenizer.Layout(options); err == nil {
				out := NewOutput(a)
				if err := tokenizer.Borrow().Encode(out, layout, valid, valid); err != nil {
					require.ErrorAs(t, err, new(TextError))
				}
				out.Release()
			}
		}
		require.Zero(t, a.Used())
	})
}
