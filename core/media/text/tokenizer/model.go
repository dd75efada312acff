package tokenizer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"headrace/core/media/text/bpe"
	"headrace/core/media/text/unigram"
	"headrace/core/media/text/wordpiece"
)

// A model is a *bpe.Model, a *wordpiece.Model, a *unigram.Model or a *wordLevel.
type model interface {
	ID(token string) (int32, bool)
	Size() int
}

var modelKeys = strings.Fields(`type vocab merges dropout unk_token unk_id fuse_unk byte_fallback ignore_merges
	continuing_subword_prefix end_of_word_suffix max_input_chars_per_word`)

func parseModel(raw json.RawMessage, live bool) (model, error) {
	keys := members(raw)
	switch kind, unknown := modelType(keys), checkKeys(keys, modelKeys); {
	case !slices.Contains([]string{"BPE", "WordPiece", "Unigram", "WordLevel"}, kind):
		return nil, fmt.Errorf("model: the type %.60q is not supported; BPE, WordPiece, Unigram and WordLevel are", kind)
	case unknown != nil:
		return nil, fmt.Errorf("model: %w", unknown)
	case kind == "BPE":
		return bpe.Parse(raw)
	case kind == "WordPiece":
		return wordpiece.Parse(raw)
	case kind == "Unigram" && live: // Reading a file may change the last bit of a score, which decides ties.
		return unigram.Parse(slices.Concat([]byte(`{"exact_scores":true,`), raw[1:]))
	case kind == "Unigram":
		return unigram.Parse(raw)
	}
	return parseWordLevel(raw)
}

// modelType goes by the keys in an old file, which does not say.
func modelType(keys map[string]json.RawMessage) (kind string) {
	switch vocabulary := keys["vocab"]; {
	case keys["type"] != nil || vocabulary == nil:
		_ = json.Unmarshal(keys["type"], &kind) // Any other value is no type.
		return kind
	case keys["merges"] != nil:
		return "BPE"
	case keys["max_input_chars_per_word"] != nil:
		return "WordPiece"
	case vocabulary[0] == '[':
		return "Unigram"
	}
	return "WordLevel"
}

// fusedSteps describes a pre-tokenizer of well-known patterns and then ByteLevel, if a BPE model follows it.
func fusedSteps(m model, steps []step) *bpe.ByteLevel {
	last := len(steps) - 1
	if _, isBPE := m.(*bpe.Model); !isBPE || last < 0 || steps[last].Type != "ByteLevel" {
		return nil
	}
	fused := &bpe.ByteLevel{AddPrefixSpace: orElse(steps[last].AddPrefixSpace, true), UseRegex: orElse(steps[last].UseRegex, true)}
	for _, s := range steps[:last] {
		split, known := isolatingPattern(s)
		if !known {
			return nil
		}
		fused.Splits = append(fused.Splits, split)
	}
	return fused
}
