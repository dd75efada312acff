// Package tokenizer reads Hugging Face's tokenizer.json, and encodes text with it. The ids are those of the tokenizers
// library, and a file with a part that is not implemented is refused.
//
//	text → added tokens → normalizer → normalized added tokens → pre-tokenizer → word cache → model → truncation → template
//
// A Tokenizer is immutable and shared. Each thread borrows an Encoder from it, which has the word cache and the scratch.
package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"headrace/arrowio/mem"
	"headrace/core/media/text/bpe"
	"headrace/core/media/text/normalizer"
	"headrace/core/media/text/pretokenizer"
)

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	digest   string
	version2 bool // It is from tokenizers 1.0, which differs from earlier releases in a few corners.

	added             []addedToken
	raw, normalized   *matcher
	normalizer        *normalizer.Normalizer
	preTokenizer      *pretokenizer.PreTokenizer
	normalizerSteps   []step
	preTokenizerSteps []step
	model             model
	byteLevel         *bpe.ByteLevel // Set if the model can do the pre-tokenizer's work in its own loop.
	templates         templates
	truncatesLeft     bool
	cuts              cutFinder

	pool pool
}

// Digest is the same for two tokenizers if their sources differ only in what cannot change an id.
// Saved states and caches hold it, so a change to how it is made refuses or rebuilds them.
func (t *Tokenizer) Digest() string { return t.digest }

// parts are the keys of a tokenizer.json. The decoder is not needed. Nor is the padding, or any of the truncation but
// its side: they are left from the last call before the file was saved, and would lose or add tokens unasked.
var parts = []string{
	"version", "truncation", "padding", "added_tokens", "normalizer", "pre_tokenizer", "post_processor", "decoder", "model",
}

func parse(text []byte, s *settings) (*Tokenizer, error) {
	file, err := splitFile(text)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{pool: pool{runs: map[*mem.Account]*run{}}}
	t.cuts.usable = sync.OnceValue(t.allowsCuts)
	if err := t.parseSteps(file, s); err != nil {
		return nil, fmt.Errorf("%w. If Hugging Face's tokenizers can load it, call that from a function in map()", err)
	}
	if t.truncatesLeft, err = truncatesLeft(file["truncation"], s.TruncationSide); err != nil {
		return nil, err
	}
	t.normalizerSteps, t.preTokenizerSteps = stepsOf(file["normalizer"]), stepsOf(file["pre_tokenizer"])
	t.byteLevel = fusedSteps(t.model, t.preTokenizerSteps)

	vocabulary, err := t.addTokens(file["added_tokens"], s)
	if err != nil {
		return nil, fmt.Errorf("added_tokens: %w", err)
	}
	if err := s.checkAgainst(t, vocabulary); err != nil {
		return nil, err
	}
	t.digest = digestOf(file["normalizer"], file["pre_tokenizer"], file["model"], t.describeRest(s))
	return t, nil
}

func (t *Tokenizer) parseSteps(file map[string]json.RawMessage, s *settings) (err error) {
	if t.version2, err = checkFormat(file); err != nil {
		return err
	}
	s.live = s.live && !t.version2 // tokenizers 1.0 holds its JSON, and reads it as it would a file.
	if t.normalizer, err = normalizer.Parse(file["normalizer"]); err != nil {
		return err
	}
	if t.preTokenizer, err = pretokenizer.Parse(file["pre_tokenizer"]); err != nil {
		return err
	}
	for _, name := range []string{"normalizer", "pre_tokenizer"} {
		if err = checkStepKeys(file[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if t.templates, err = parseTemplates(file["post_processor"]); err != nil {
		return fmt.Errorf("post_processor: %w", err)
	}
	t.model, err = parseModel(file["model"], s.live)
	return err
}

// splitFile returns the parts of a tokenizer.json, without their white space.
func splitFile(text []byte) (map[string]json.RawMessage, error) {
	var compact bytes.Buffer
	if bytes.HasPrefix(text, []byte("version https://git-lfs")) {
		return nil, errors.New("it is a Git LFS pointer, and not the file itself; run `git lfs pull`")
	} else if err := json.Compact(&compact, text); err != nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, fmt.Errorf("its JSON is damaged or cut short (%w); download it again", err)
	}
	file := members(compact.Bytes())
	if absent(file["model"]) {
		return nil, errors.New(`it is not a tokenizer.json, which is a JSON object with a "model". Give that file or its folder. ` +
			"If the folder has none, " + convert)
	}
	return file, nil
}

// checkFormat leaves a file in version 1.0 of the format, and reports whether it was in 2.0.
func checkFormat(file map[string]json.RawMessage) (version2 bool, _ error) {
	switch version := string(file["version"]); version {
	case "", `"1.0"`:
	case `"2.0"`:
		if err := fromVersion2(file); err != nil {
			return false, err
		}
		version2 = true
	default:
		return false, fmt.Errorf(`version %.60s of the format is not supported; "1.0" and "2.0" are`, version)
	}
	return version2, checkKeys(file, parts)
}

func truncatesLeft(truncation json.RawMessage, side string) (bool, error) {
	var saved struct{ Direction string }
	if !absent(truncation) && json.Unmarshal(truncation, &saved) != nil {
		return false, fmt.Errorf("truncation cannot be %.60s", truncation)
	}
	switch side {
	case "":
		return saved.Direction == "Left", nil
	case "left", "right":
		return side == "left", nil
	}
	return false, fmt.Errorf(`truncation_side is %.60q; it must be "left" or "right"`, side)
}

func (t *Tokenizer) addTokens(raw json.RawMessage, s *settings) (v *addedVocabulary, err error) {
	var written []addedToken
	if !absent(raw) {
		if err = decodeStrictly(raw, &written); err != nil {
			return nil, err
		}
	}
	v = newAddedVocabulary(t.model)
	for _, token := range written {
		if s.live {
			v.put(token)
		} else {
			v.add(token)
		}
	}
	if err = s.addTokens(v); err != nil {
		return nil, err
	}
	t.added = v.list()
	t.raw, t.normalized, err = matchersOf(t.added, matchRules{s.SplitSpecialTokens, t.version2}, t.normalize)
	return v, err
}

// normalize is for the few short texts that loading looks at. It leaves nothing of one that is too large.
func (t *Tokenizer) normalize(text string) string {
	normalized, _, _ := t.normalizer.Normalize([]byte(text), false, &normalizer.Scratch{})
	return string(normalized)
}

// describeRest spells out, for the digest, the parts that this package reads itself.
func (t *Tokenizer) describeRest(s *settings) []byte {
	text := fmt.Appendln(nil, t.version2, t.truncatesLeft, s.SplitSpecialTokens)
	for _, a := range t.added {
		text = fmt.Appendf(text, "%d %+q %t %t %t %t %t\n", a.ID, a.Content, a.SingleWord, a.LStrip, a.RStrip, a.Normalized, a.Special)
	}
	for _, template := range [][]piece{t.templates.single, t.templates.pair} {
		for _, p := range template {
			text = fmt.Appendln(text, p.text, p.ids, p.typeID)
		}
		text = append(text, '\n')
	}
	return text
}
