package jsonl

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLongStringsAreUnescapedAlikeWithAndWithoutVectors(t *testing.T) {
	valid := []string{
		"a", "n", "u", "é", "some words of text ", strings.Repeat("x", 61), `\n`, `\n`, `\"`, `\\`, `\/`, `\b`, `\f`, `\r`, `\t`,
		`\u0000`, `\u007F`, `\u0080`, `\u07ff`, `\u0800`, `\ud7ff`, `\uE000`, `\uffff`, `\ud83d\uDE00`, `\udbff\udfff`,
	}
	damaged := []string{`\ud83d`, `\ude00`, `\x`, "\\\x00", "\\é", `\u12`, `\ug000`, `\u000g`, `"`, `\`}
	type result struct {
		text, problem string
		end           int
		lone          bool
	}
	read := func(line string, vectors bool) (r result) {
		defer func(old bool) { useVectors = old }(useVectors)
		useVectors = useVectors && vectors
		l := lexer{data: append([]byte(line+"\n"), make([]byte, 32)...), end: len(line)}
		text, end, lone := l.text(0, nil)
		if end == 0 {
			return result{problem: l.err.Error()}
		}
		return result{text: string(text), end: end, lone: lone}
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 2000 {
		parts := make([]string, 1+rng.IntN([]int{60, 60, 2000}[round%3]))
		for i := range parts {
			parts[i] = valid[rng.IntN(len(valid))]
		}
		if round%2 == 0 {
			parts[rng.IntN(len(parts))] = damaged[rng.IntN(len(damaged))]
		}
		quoted := `"` + strings.Join(parts, "") + `"`
		line := quoted + strings.Repeat(` \n`, rng.IntN(60))
		got := read(line, true)
		require.Equal(t, read(line, false), got, line)
		if want := ""; round%2 == 1 {
			require.NoError(t, json.Unmarshal([]byte(quoted), &want))
			require.Equal(t, result{text: want, end: len(quoted)}, got)
		}
	}
}
