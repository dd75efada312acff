package normalizer

import (
	"bytes"

	"headrace/core/media/text/ascii"
	"headrace/core/media/text/chars"
	"headrace/core/media/text/regex"
)

// strip removes white space from the ends.
type strip struct{ left, right bool }

func (st strip) apply(src []byte, _ *Scratch) ([]byte, bool) {
	if st.left {
		src = bytes.TrimLeftFunc(src, chars.Space().Has)
	}
	if st.right {
		src = bytes.TrimRightFunc(src, chars.Space().Has)
	}
	return src, false
}

func (st strip) lead(src []byte, lead int, s *Scratch) int {
	result, _ := strip{left: st.left}.apply(src[:lead], s)
	return len(result)
}

// prepend puts a string before a text that is not empty.
type prepend string

func (p prepend) apply(src []byte, s *Scratch) ([]byte, bool) {
	if len(src) == 0 {
		return src, false
	}
	return append(append(s.output(), p...), src...), true
}

func (p prepend) lead(_ []byte, lead int, _ *Scratch) int { return len(p) + lead }

// replace puts the same content in the place of every match.
type replace struct {
	pattern *regex.Regex
	content string
	quick   *ascii.Replacer // It is set if it can do the same.
}

func newReplace(pattern regex.Pattern, content string) (_ *replace, err error) {
	r := &replace{content: content}
	if old := pattern.String; old != nil && len(*old) == 1 && len(content) <= ascii.MaxReplacement {
		r.quick = ascii.NewReplacer((*old)[0], content)
	}
	r.pattern, err = pattern.Compile()
	return r, err
}

func (r *replace) apply(src []byte, s *Scratch) ([]byte, bool) {
	if r.quick != nil {
		return r.quick.Append(s.output(), src), true
	}
	dst, copied := s.output(), 0
	for s.searcher.Reset(r.pattern, src); len(dst) <= s.limit(); {
		start, end := s.searcher.Next()
		if start == end {
			break
		}
		dst, copied = append(append(dst, src[copied:start]...), r.content...), end
	}
	if copied == 0 {
		return src, false
	}
	return append(dst, src[copied:]...), true
}

// The content is aligned with the last character of its match.
func (r *replace) lead(src []byte, lead int, s *Scratch) int {
	growth := 0
	for s.searcher.Reset(r.pattern, src); ; {
		start, end := s.searcher.Next()
		if start == end || end > lead {
			return min(start, lead) + growth
		}
		growth += len(r.content) - (end - start)
	}
}
