// Package normalizer has the normalizers of tokenizer.json. Each gives exactly the text that Hugging Face's does.
//
// The reference also aligns each byte of its result with the original text. Ids depend on that in one way: Metaspace
// may prepend only to a word that is aligned with the text's first character. Such bytes always come first, so one
// number, the lead, says how many there are.
package normalizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"headrace/core/media/text/regex"
)

// A Normalizer is a sequence of steps. It is immutable, so threads may share it.
type Normalizer struct{ steps []step }

type step interface {
	// apply returns the normalized text. That is a part of src, or else it was appended to s.output().
	apply(src []byte, s *Scratch) (result []byte, appended bool)
	// lead returns the lead of the result, given that of src, which is not 0.
	lead(src []byte, lead int, s *Scratch) int
}

// Scratch is one thread's memory. Its zero value is ready.
type Scratch struct {
	// Limit is the most bytes to which a text may grow. It is 1 GiB if it is 0 or more than that.
	Limit int

	free, used []byte // A step reads the text in used, and writes to free.
	units      []unit
	edits      []edit
	searcher   regex.Searcher
}

const maxLimit, maxSteps = 1 << 30, 64

// Bytes returns the memory that the scratch holds.
func (s *Scratch) Bytes() int {
	return cap(s.free) + cap(s.used) + 8*cap(s.units) + 16*cap(s.edits) + s.searcher.Bytes()
}

func (s *Scratch) output() []byte { return s.free[:0] }
func (s *Scratch) limit() int     { return min(cmp.Or(s.Limit, maxLimit), maxLimit) }

// Normalize returns the normalized text, which is a part of text or lies in the scratch. If first is true, it also
// works out the lead.
func (n *Normalizer) Normalize(text []byte, first bool, s *Scratch) (_ []byte, lead int, err error) {
	if first {
		_, lead = utf8.DecodeRune(text)
	}
	for _, st := range n.steps {
		if lead > 0 {
			lead = st.lead(text, lead, s)
		}
		var appended bool
		if text, appended = st.apply(text, s); appended {
			s.free, s.used = s.used, text
			if len(text) > s.limit() {
				return nil, 0, fmt.Errorf("the normalizer makes the text longer than %d bytes; split it", s.limit())
			}
		}
		lead = min(lead, len(text))
	}
	return text, lead, nil
}

// config has the fields of every type of normalizer.
type config struct {
	Type        string
	Normalizers []config
	Pattern     regex.Pattern
	Content     *string
	Prepend     string
	Charsmap    []byte `json:"precompiled_charsmap"`
	StripLeft   *bool  `json:"strip_left"`
	StripRight  *bool  `json:"strip_right"`
	CleanText   *bool  `json:"clean_text"`
	Chinese     *bool  `json:"handle_chinese_chars"`
	Accents     *bool  `json:"strip_accents"`
	Lowercase   *bool
}

// Parse reads the "normalizer" of a tokenizer.json. One that is null or absent changes nothing.
func Parse(raw json.RawMessage) (*Normalizer, error) {
	n, c := &Normalizer{}, (*config)(nil)
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &c); err != nil {
			return nil, fmt.Errorf("the normalizer is not valid: %w", err)
		}
	}
	if c == nil {
		return n, nil
	}
	if err := n.add(c); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *Normalizer) add(c *config) error {
	if c.Type == "Sequence" || c.Type == "" && c.Normalizers != nil {
		for i := range c.Normalizers {
			if err := n.add(&c.Normalizers[i]); err != nil {
				return err
			}
		}
		return nil
	}
	steps, err := c.steps()
	if err != nil {
		return fmt.Errorf("the normalizer %q: %w", c.Type, err)
	}
	if n.steps = append(n.steps, steps...); len(n.steps) > maxSteps {
		return fmt.Errorf("a normalizer of more than %d steps is not supported", maxSteps)
	}
	return nil
}

func (c *config) steps() ([]step, error) {
	switch c.Type {
	case "BertNormalizer", "Bert":
		return c.bert()
	case "NFC", "NFD", "NFKC", "NFKD":
		return []step{forms[c.Type]()}, nil
	case "Lowercase":
		return []step{lowercase()}, nil
	case "StripAccents":
		return []step{stripAccents()}, nil
	case "Nmt":
		return []step{nmt()}, nil
	case "ByteLevel":
		return []step{byteLevel()}, nil
	case "Strip":
		if c.StripLeft == nil || c.StripRight == nil {
			return nil, errors.New("it needs strip_left and strip_right")
		}
		return []step{strip{*c.StripLeft, *c.StripRight}}, nil
	case "Prepend":
		if c.Prepend == "" {
			return nil, errors.New("prepending nothing is not supported")
		}
		return []step{prepend(c.Prepend)}, nil
	case "Replace":
		if c.Content == nil {
			return nil, errors.New("it needs content")
		}
		r, err := newReplace(c.Pattern, *c.Content)
		return []step{r}, err
	case "Precompiled":
		p, err := newPrecompiled(c.Charsmap)
		return []step{p}, err
	}
	return nil, errors.New("this type is not supported")
}

func (c *config) bert() (steps []step, err error) {
	if c.CleanText == nil || c.Chinese == nil || c.Lowercase == nil {
		return nil, errors.New("it needs clean_text, handle_chinese_chars and lowercase")
	}
	if *c.CleanText {
		steps = append(steps, cleanText())
	}
	if *c.Chinese {
		steps = append(steps, padChinese())
	}
	if *cmp.Or(c.Accents, c.Lowercase) {
		steps = append(steps, forms["NFD"](), stripNonspacing())
	}
	if *c.Lowercase {
		steps = append(steps, lowercase())
	}
	return steps, nil
}
