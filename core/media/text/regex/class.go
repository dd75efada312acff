package regex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"headrace/core/media/text/chars"
)

// members returns the characters of a class. The result may be the class's own set.
func (c class) members() chars.Set {
	if c.set == nil {
		c.set.Add(c.char, c.char)
	}
	if c.negated {
		return c.set.Complement()
	}
	return c.set
}

// countClass bounds the memory of the sets.
func (p *parser) countClass() {
	if p.classes++; p.classes > maxClasses {
		p.refuse("having more than %d classes", maxClasses)
	}
}

// bracketed reads what follows an opening bracket.
func (p *parser) bracketed() class {
	negated := p.take("^")
	set := p.union()
	for p.take("&&") {
		outside := set.Complement()
		outside.AddSet(p.union().Complement())
		set = outside.Complement()
	}
	p.take("]")
	return class{set: set, negated: negated}
}

// union reads the members of a class, up to its end or an intersection.
func (p *parser) union() chars.Set {
	p.countClass()
	if p.endsUnion() {
		p.refuse("a class that is empty or starts with ]")
	}
	set := chars.Set{}
	for p.err == nil && !p.endsUnion() {
		switch {
		case p.take("[:"):
			p.refuse("a POSIX class")
		case p.take("["):
			set.AddSet(p.bracketed().members())
			if p.startsRange() {
				p.refuse("a hyphen after a class")
			}
		default:
			p.addRange(&set)
		}
	}
	return set
}

func (p *parser) endsUnion() bool {
	return strings.HasPrefix(p.rest, "]") || strings.HasPrefix(p.rest, "&&")
}

func (p *parser) startsRange() bool { return !strings.HasPrefix(p.rest, "-]") && p.take("-") }

// addRange reads a character, a range or a named class.
func (p *parser) addRange(set *chars.Set) {
	first := p.character(true)
	if !p.startsRange() {
		set.AddSet(first.members())
		return
	}
	nested := strings.HasPrefix(p.rest, "[") || strings.HasPrefix(p.rest, "&&")
	if last := p.character(true); nested || first.set != nil || last.set != nil || last.char < first.char {
		p.refuse("a range that does not go from one character up to another")
	} else {
		set.Add(first.char, last.char)
	}
}

var (
	property = regexp.MustCompile(`^\{(\^?)(\w+)\}`)
	// Oniguruma takes \x80 and above as bytes.
	codePoint = regexp.MustCompile(`^(?:x([0-7][[:xdigit:]])|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4}))`)
)

// character reads a character, or an escape that stands for one or for a class.
func (p *parser) character(inBrackets bool) class {
	if !p.take(`\`) {
		return class{char: p.next()}
	}
	if m := codePoint.FindStringSubmatch(p.rest); m != nil {
		if code, _ := strconv.ParseInt(m[1]+m[2]+m[3], 16, 32); utf8.ValidRune(rune(code)) {
			p.take(m[0])
			return class{char: rune(code)}
		}
	}
	r := p.next()
	lower := unicode.ToLower(r)
	if i := strings.IndexRune("tnvfr", r); i >= 0 {
		return class{char: '\t' + rune(i)}
	}
	switch m := property.FindStringSubmatch(p.rest); {
	case r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r):
		return class{char: r}
	case lower == 'w' && inBrackets: // Outside brackets, it also has a few of Latin-1's numbers.
		return p.named(`[\w]`, r != lower)
	case lower == 'w' || lower == 's' || lower == 'd':
		return p.named(`\`+string(lower), r != lower)
	case lower == 'p' && m != nil:
		p.take(m[0])
		return p.named(`\p{`+m[2]+"}", (r != lower) != (m[1] != ""))
	}
	p.refuse(`the escape \%c`, r)
	return class{}
}

func (p *parser) named(name string, negated bool) class {
	p.countClass()
	set := chars.RegexClass(name)
	if set == nil {
		p.refuse("the class %s", name)
	}
	return class{set: set, negated: negated}
}
