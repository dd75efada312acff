package regex

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"headrace/core/media/text/chars"
)

// A parser reads Oniguruma's default syntax. After an error it has nothing left to read, so every loop ends.
type parser struct {
	rest       string
	ignoreCase bool
	depth      int
	classes    int
	err        error
}

const maxDepth = 64

func parse(source string) (fragment, error) {
	p := parser{rest: source}
	whole := p.alternatives()
	if p.rest != "" {
		p.fail(errors.New("a parenthesis was never opened"))
	}
	return whole, p.err
}

func (p *parser) fail(err error) {
	if p.rest = ""; p.err == nil {
		p.err = err
	}
}

func (p *parser) refuse(format string, args ...any) {
	p.fail(fmt.Errorf(format+" is not supported", args...))
}

// take reads a string if it comes next.
func (p *parser) take(s string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, s)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if p.rest = p.rest[size:]; size == 0 {
		p.fail(errors.New("the end comes too early"))
	}
	return r
}

// fits reports whether so many instructions are within the limit.
func (p *parser) fits(instructions int) bool {
	if instructions > maxInstructions {
		p.refuse("a length of more than %d steps", maxInstructions)
	}
	return p.err == nil
}

func (p *parser) alternatives() fragment {
	f := p.sequence()
	for p.take("|") && p.fits(len(f.code)) {
		f = f.or(p.sequence())
	}
	return f
}

func (p *parser) sequence() fragment {
	f := fragment{nullable: true}
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' && p.fits(len(f.code)) {
		f = f.then(p.repeats(p.atom()))
	}
	return f
}

var interval = regexp.MustCompile(`^\{(?:(\d+)|(\d+),(\d*)|,(\d+))\}`)

// count reads a quantifier, if one comes next. most is negative if there is no limit.
func (p *parser) count() (least, most int, spelling string) {
	switch {
	case p.take("?"):
		return 0, 1, "?"
	case p.take("*"):
		return 0, -1, "*"
	case p.take("+"):
		return 1, -1, "+"
	}
	m := interval.FindStringSubmatch(p.rest)
	if m == nil {
		return 1, 1, ""
	}
	p.take(m[0])
	least, _ = strconv.Atoi(m[1] + m[2])
	most, _ = strconv.Atoi(m[1] + m[3] + m[4])
	if m[2] != "" && m[3] == "" {
		most = -1
	}
	return min(least, maxInstructions+1), min(most, maxInstructions+1), m[0]
}

// repeats applies the quantifier that follows an atom, if there is one.
func (p *parser) repeats(f fragment) fragment {
	least, most, spelling := p.count()
	if spelling == "" {
		return f
	}
	// Oniguruma reads "{2}?" and "{1,2}+" as two quantifiers. atom refuses the first.
	fork := opFork
	if (len(spelling) == 1 || strings.Contains(spelling, ",")) && p.take("?") {
		fork = opLazyFork
	}
	possessive := fork == opFork && len(spelling) == 1 && p.take("+")
	c, isSingle := f.single()
	switch {
	case f.nullable && most != 1:
		p.refuse("repeating what can be empty")
	case most >= 0 && most < least:
		p.refuse("the quantifier %s", spelling)
	case possessive && !isSingle:
		p.refuse("a possessive quantifier on a group")
	}
	if !p.fits(max(least, most) * len(f.code)) {
		return f
	}
	if fork == opFork && len(spelling) > 1 && strings.HasPrefix(p.rest, "+") {
		return p.repeats(f.repeat(least, most, fork))
	}
	if !possessive {
		return f.repeat(least, most, fork)
	}
	noMore := assertion(func(text []byte, at int) bool { return !c.follows(text, at) })
	if most == 1 {
		return f.or(noMore)
	}
	return f.repeat(least, most, fork).then(noMore)
}

func (p *parser) atom() fragment {
	if _, _, spelling := p.count(); spelling != "" {
		p.refuse("the quantifier %s at its place", spelling)
	}
	switch {
	case p.take("("):
		return p.group()
	case p.take("["):
		return oneOf(p.fold(p.bracketed()))
	case p.take("."):
		return oneOf(class{char: '\n', negated: true})
	case p.take("^"):
		return assertion(func(text []byte, at int) bool { return at == 0 || text[at-1] == '\n' && at < len(text) })
	case p.take("$"):
		return assertion(func(text []byte, at int) bool { return at == len(text) || text[at] == '\n' })
	case p.take(`\A`):
		return assertion(func(_ []byte, at int) bool { return at == 0 })
	case p.take(`\z`):
		return assertion(func(text []byte, at int) bool { return at == len(text) })
	case p.take(`\b`):
		word := p.named(`\w`, false)
		return assertion(func(text []byte, at int) bool { return word.precedes(text, at) != word.follows(text, at) })
	}
	return oneOf(p.fold(p.character(false)))
}

// group reads what follows an opening parenthesis.
func (p *parser) group() fragment {
	kind := ""
	for _, k := range []string{"?:", "?i:", "?=", "?!", "?<=", "?<!"} {
		if kind == "" && p.take(k) {
			kind = k
		}
	}
	if kind == "" && strings.HasPrefix(p.rest, "?") {
		p.refuse("the group (%.3s", p.rest)
	}
	if p.depth++; p.depth > maxDepth {
		p.refuse("nesting more than %d deep", maxDepth)
	}
	outer := p.ignoreCase
	p.ignoreCase = outer || kind == "?i:"
	f := p.alternatives()
	if p.ignoreCase && hasLigature(f.code) {
		p.refuse("ignoring the case of ss, st, ff, fi or fl")
	}
	p.ignoreCase = outer
	p.depth--
	if !p.take(")") {
		p.fail(errors.New("a parenthesis is never closed"))
	}
	if !strings.ContainsAny(kind, "=!") {
		return f
	}
	c, isSingle := f.single()
	if !isSingle {
		p.refuse("a lookahead or lookbehind of more than one character")
	}
	look, wanted := c.follows, strings.HasSuffix(kind, "=")
	if strings.Contains(kind, "<") {
		look = c.precedes
	}
	return assertion(func(text []byte, at int) bool { return look(text, at) == wanted })
}

// hasLigature reports whether code takes two letters in a row that one character, such as ß, also matches when case is
// ignored.
func hasLigature(code []instruction) bool {
	for i := 1; i < len(code); i++ {
		for _, pair := range []string{"ss", "st", "ff", "fi", "fl"} {
			if code[i-1].class.has(rune(pair[0])) && code[i].class.has(rune(pair[1])) {
				return true
			}
		}
	}
	return false
}

// fold adds the other cases of a class's letters, if case is ignored.
func (p *parser) fold(c class) class {
	if !p.ignoreCase {
		return c
	}
	var folded chars.Set
	for r := range c.members().All() {
		if r >= utf8.RuneSelf || c.negated {
			p.refuse("ignoring case beyond ASCII")
			break
		}
		folded.Add(r, r)
		if lower := r | 0x20; 'a' <= lower && lower <= 'z' {
			folded.Add(r^0x20, r^0x20)
			if other, ok := map[rune]rune{'k': '\u212A', 's': '\u017F'}[lower]; ok {
				folded.Add(other, other)
			}
		}
	}
	return class{set: folded}
}
