package regex

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"headrace/core/media/text/chars"
)

// These limits bound the time and the memory that one character of text can cost.
const (
	maxInstructions = 2048
	maxForks        = 256
	maxClasses      = 128
)

type opcode uint8

const (
	opChar     opcode = iota // Takes one character of a class.
	opAssert                 // Goes on if a condition holds.
	opJump                   // Goes to the offset.
	opFork                   // Goes on, and if that fails goes to the offset.
	opLazyFork               // The same in the other order.
	opMatch
)

type instruction struct {
	op     opcode
	offset int // From this instruction, so that code can be copied.
	fork   int // The fork's number.
	class  class
	holds  func(text []byte, at int) bool
}

// A class is a set of characters, or one character if set is nil.
type class struct {
	char    rune
	set     chars.Set
	negated bool
}

func (c *class) has(r rune) bool {
	if c.set == nil {
		return r == c.char != c.negated
	}
	return c.set.Has(r) != c.negated
}

func (c *class) follows(text []byte, at int) bool {
	r, size := utf8.DecodeRune(text[at:])
	return size > 0 && c.has(r)
}

func (c *class) precedes(text []byte, at int) bool {
	r, size := utf8.DecodeLastRune(text[:at])
	return size > 0 && c.has(r)
}

// A fragment is the code of a part of an expression. It matches if it runs off its end.
type fragment struct {
	code     []instruction
	nullable bool // It may match without taking a character.
}

func oneOf(c class) fragment { return fragment{code: []instruction{{op: opChar, class: c}}} }

func assertion(holds func(text []byte, at int) bool) fragment {
	return fragment{[]instruction{{op: opAssert, holds: holds}}, true}
}

// single returns the class of a fragment that takes just one character.
func (f fragment) single() (*class, bool) {
	if len(f.code) != 1 || f.code[0].op != opChar {
		return nil, false
	}
	return &f.code[0].class, true
}

func (f fragment) then(next fragment) fragment {
	return fragment{slices.Concat(f.code, next.code), f.nullable && next.nullable}
}

func (f fragment) or(other fragment) fragment {
	fork, jump := instruction{op: opFork, offset: len(f.code) + 2}, instruction{op: opJump, offset: len(other.code) + 1}
	return fragment{slices.Concat([]instruction{fork}, f.code, []instruction{jump}, other.code), f.nullable || other.nullable}
}

// repeat matches from least to most times, or with no limit if most is negative.
func (f fragment) repeat(least, most int, fork opcode) fragment {
	code, size := slices.Repeat(f.code, least), len(f.code)+1
	if most < 0 {
		code = slices.Concat(code, []instruction{{op: fork, offset: size + 1}}, f.code, []instruction{{op: opJump, offset: -size}})
	}
	for left := most - least; left > 0; left-- {
		code = append(append(code, instruction{op: fork, offset: left * size}), f.code...)
	}
	return fragment{code, f.nullable || least == 0}
}

func compile(source string) (*Regex, error) {
	whole, err := parse(source)
	if err != nil {
		return nil, err
	}
	if whole.nullable {
		return nil, errors.New("a match can be empty, which is not supported")
	}
	re := &Regex{program: append(whole.code, instruction{op: opMatch})}
	for i := range re.program {
		if in := &re.program[i]; in.op == opFork || in.op == opLazyFork {
			in.fork = re.forks
			re.forks++
		}
	}
	if re.forks > maxForks {
		return nil, fmt.Errorf("there are more than %d alternatives and repeats, which is not supported", maxForks)
	}
	for _, in := range re.program {
		if in.op != opChar || in.class.set != nil || in.class.negated {
			break
		}
		re.prefix = utf8.AppendRune(re.prefix, in.class.char)
	}
	re.addStarts(0, make([]bool, len(re.program)))
	return re, nil
}

// addStarts notes the first bytes of the characters that can be taken first from pc on.
func (re *Regex) addStarts(pc int, seen []bool) {
	for ; !seen[pc]; pc++ {
		seen[pc] = true
		switch in := &re.program[pc]; in.op {
		case opChar:
			for b := range re.starts {
				re.starts[b] = re.starts[b] || b >= 0xC0 || b < utf8.RuneSelf && in.class.has(rune(b))
			}
			return
		case opJump:
			pc += in.offset - 1
		case opFork, opLazyFork:
			re.addStarts(pc+in.offset, seen)
		}
	}
}
