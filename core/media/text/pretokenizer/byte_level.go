package pretokenizer

import (
	"errors"

	"headrace/core/media/text/chars"
	"headrace/core/media/text/pattern"
)

func (p *PreTokenizer) addByteLevel(c *config) error {
	if c.AddPrefixSpace == nil {
		return errors.New("it needs add_prefix_space")
	}
	if *c.AddPrefixSpace {
		p.steps = append(p.steps, step{rewrite: func(dst, word []byte, _ bool) []byte {
			if word[0] != ' ' {
				dst = append(dst, ' ')
			}
			return append(dst, word...)
		}})
	}
	if c.UseRegex == nil || *c.UseRegex {
		p.steps = append(p.steps, cutByPattern(pattern.GPT2))
	}
	mapBytes := func(dst, word []byte, _ bool) []byte { return chars.AppendByteLevel(dst, word) }
	p.deferred, p.mapsBytes = []step{{rewrite: mapBytes}}, true
	return nil
}
