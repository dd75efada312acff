package pretokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"headrace/core/media/text/chars"
	"headrace/core/media/text/pattern"
	"headrace/core/media/text/regex"
)

const maxSteps = 64

// config has the fields of every type of pre-tokenizer.
type config struct {
	Type             string
	Pretokenizers    []config
	Pattern          regex.Pattern
	Behavior         behavior
	Invert           bool
	Delimiter        string
	Length           *int
	IndividualDigits bool `json:"individual_digits"`
	Replacement      string
	PrependScheme    string `json:"prepend_scheme"`
	Split            *bool
	AddPrefixSpace   *bool `json:"add_prefix_space"`
	UseRegex         *bool `json:"use_regex"`
}

// Parse reads the "pre_tokenizer" of a tokenizer.json. With one that is null or absent, a text is one word.
func Parse(raw json.RawMessage) (*PreTokenizer, error) {
	p, c := &PreTokenizer{hasSpaces: true}, (*config)(nil)
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &c); err != nil {
			return nil, fmt.Errorf("the pre-tokenizer is not valid: %w", err)
		}
	}
	if c == nil {
		return p, nil
	}
	if err := p.addSequence([]config{*c}); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *PreTokenizer) addSequence(configs []config) error {
	for _, c := range configs {
		if c.Type == "Sequence" {
			if err := p.addSequence(c.Pretokenizers); err != nil {
				return err
			}
			continue
		}
		if p.mapsBytes {
			p.steps, p.mapsBytes = append(p.steps, respellEach(chars.AppendByteLevel)), false
		}
		if err := p.add(&c); err != nil {
			return fmt.Errorf("the pre-tokenizer %q: %w", c.Type, err)
		}
		if len(p.steps) > maxSteps {
			return fmt.Errorf("a pre-tokenizer of more than %d steps is not supported", maxSteps)
		}
	}
	return nil
}

func (p *PreTokenizer) add(c *config) (err error) {
	var st step
	switch c.Type {
	case "Metaspace":
		return p.addMetaspace(c)
	case "ByteLevel":
		return p.addByteLevel(c)
	case "BertPreTokenizer":
		st, p.hasSpaces = cutByClass(chars.Space(), chars.Punctuation(), true), false
	case "Whitespace":
		st, p.hasSpaces = cutByClass(chars.Space(), chars.Word(), false), false
	case "WhitespaceSplit":
		st, p.hasSpaces = cutByClass(chars.Space(), nil, false), false
	case "Punctuation":
		st, err = cutAtPunctuation(cmp.Or(c.Behavior, isolated))
	case "Digits":
		if st = cutByPattern(pattern.Digits); c.IndividualDigits {
			st = cutByPattern(pattern.Digit)
		}
	case "CharDelimiterSplit":
		if utf8.RuneCountInString(c.Delimiter) != 1 {
			return fmt.Errorf("its delimiter must be one character, not %q", c.Delimiter)
		}
		st = cutAtMatches(searchFor(regex.Literal(c.Delimiter)), removed, false)
	case "FixedLength":
		st, err = cutToLength(*cmp.Or(c.Length, new(5)))
	case "Split":
		st, err = c.split()
	default:
		return errors.New("this type is not supported")
	}
	p.steps = append(p.steps, st)
	return err
}
