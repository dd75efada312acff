package chars

import (
	"sync"
	"unicode/utf8"
)

// graphemeClass has a bit for each property that the rules of UAX #29 ask about.
type graphemeClass uint16

const (
	control    graphemeClass = 1 << iota
	prepend                  // Joins what follows.
	attached                 // Extend, ZWJ and SpacingMark, which join what precedes.
	extend                   // May stand between a pictograph and its ZWJ.
	pictograph               // Extended_Pictographic.
	consonant                // These three make up Indic conjuncts.
	linker
	conjunct
	jamoL
	jamoV
	jamoT
	syllableLV
	syllableLVT
	regional // Half of a flag.
)

const zeroWidthJoiner = 0x200D

// Graphemes finds extended grapheme clusters.
type Graphemes struct {
	// classes is in pages of 256 code points. Those with no class share one page.
	classes [(utf8.MaxRune + 1) / 256]*[256]graphemeClass
}

// LoadGraphemes returns the one value that all callers share.
var LoadGraphemes = sync.OnceValue(func() *Graphemes {
	g, empty := new(Graphemes), new([256]graphemeClass)
	for i := range g.classes {
		g.classes[i] = empty
	}
	add := func(r rune, class graphemeClass) {
		if g.classes[r/256] == empty {
			g.classes[r/256] = new([256]graphemeClass)
		}
		g.classes[r/256][r%256] |= class
	}
	for name, class := range map[string]graphemeClass{
		"control": control, "prepend": prepend, "attached": attached, "extend": extend, "pictograph": pictograph,
		"consonant": consonant, "linker": linker, "conjunct": conjunct, "L": jamoL, "V": jamoV, "T": jamoT,
	} {
		for r := range readSet("grapheme:" + name).All() {
			add(r, class)
		}
	}
	for r := rune(FirstSyllable); r <= LastSyllable; r++ {
		if (r-FirstSyllable)%Trailing == 0 {
			add(r, syllableLV)
		} else {
			add(r, syllableLVT)
		}
	}
	for r := rune(0x1F1E6); r <= 0x1F1FF; r++ {
		add(r, regional)
	}
	return g
})

// Hangul's syllables are in the order of their leading consonant, their vowel and their trailing consonant, if any.
const (
	FirstSyllable, LastSyllable = 0xAC00, 0xD7A3
	Leading, Vowels, Trailing   = 19, 21, 28
)

func (g *Graphemes) class(r rune) graphemeClass { return g.classes[r>>8][uint8(r)] }

// IsBase reports whether a character is one of those that never share a cluster with a neighbour of the same kind, or
// with ASCII. Most letters are.
func (g *Graphemes) IsBase(r rune) bool {
	return g.class(r)&^(pictograph|consonant|syllableLV|syllableLVT) == 0
}

// First returns the length of the first cluster of a text, which must not be empty.
func (g *Graphemes) First(text []byte) int {
	r, end := utf8.DecodeRune(text)
	last := g.class(r)
	if last&control != 0 {
		if r == '\r' && len(text) > 1 && text[1] == '\n' {
			return 2
		}
		return end
	}
	// awaited holds the classes that a longer sequence lets join: a flag's second half, and so on.
	var awaited graphemeClass
	var inEmoji, inConjunct bool
	for end < len(text) {
		awaited = awaited&(consonant|regional) ^ last&regional
		if last&regional == 0 {
			awaited &^= regional
		}
		if inEmoji && r == zeroWidthJoiner {
			awaited |= pictograph
		}
		inEmoji = last&pictograph != 0 || inEmoji && last&extend != 0
		if last&conjunct == 0 {
			inConjunct, awaited = last&consonant != 0, awaited&^consonant
		} else if inConjunct && last&linker != 0 {
			awaited |= consonant
		}
		var size int
		r, size = utf8.DecodeRune(text[end:])
		next := g.class(r)
		if next&control != 0 || last&prepend == 0 && next&(attached|awaited|last.hangulAfter()) == 0 {
			break
		}
		last, end = next, end+size
	}
	return end
}

// hangulAfter returns the classes that continue a Hangul syllable.
func (c graphemeClass) hangulAfter() graphemeClass {
	switch {
	case c&jamoL != 0:
		return jamoL | jamoV | syllableLV | syllableLVT
	case c&(jamoV|syllableLV) != 0:
		return jamoV | jamoT
	case c&(jamoT|syllableLVT) != 0:
		return jamoT
	}
	return 0
}
