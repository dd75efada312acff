package bpe

import (
	"fmt"
	"unicode/utf8"

	"headrace/core/media/text/chars"
)

// An alphabet holds the ids of the symbols that words start as, or absent.
type alphabet struct {
	characters []int32    // Of the first plane, up to the last that is a token.
	fallback   [256]int32 // <0x00> to <0xFF>, if the model falls back on bytes.
	spelled    [256]int32 // The characters that ByteLevel spells bytes with.
	unknown    int32
}

func (m *Model) newAlphabet() (a alphabet) {
	v := &m.vocabulary
	for i, id := range v.ids {
		if r, size := utf8.DecodeRune(v.token(i)); size == len(v.token(i)) && size > 0 && r <= 0xffff {
			for len(a.characters) <= int(r) {
				a.characters = append(a.characters, absent)
			}
			a.characters[r] = id
		}
	}
	for b := range 256 {
		a.fallback[b], a.spelled[b] = absent, v.id(chars.AppendByteLevel(nil, []byte{byte(b)}))
		if m.byteFallback {
			a.fallback[b] = v.id(fmt.Appendf(nil, "<0x%02X>", b))
		}
	}
	if a.unknown = absent; m.unknown != nil {
		a.unknown = v.id([]byte(*m.unknown))
	}
	return a
}

func (m *Model) hasAffixes() bool { return m.prefix != "" || m.suffix != "" }

// appendSymbols appends what a word is before any merge. A character that has no token, no bytes to fall back on and
// no unknown token is dropped. As in tokenizers, an unknown token comes after any bytes that directly follow it.
func (m *Model) appendSymbols(ids []int32, word []byte) ([]int32, error) {
	a, affixes, unknown := &m.alphabet, m.hasAffixes(), false
	var space [32]byte
	for at := 0; at < len(word); {
		r, size := utf8.DecodeRune(word[at:])
		token, id := word[at:at+size], int32(absent)
		if affixes {
			token = m.withAffixes(space[:0], token, at == 0, at+size == len(word))
		}
		if at += size; affixes || r > 0xffff {
			id = m.vocabulary.id(token)
		} else if int(r) < len(a.characters) {
			id = a.characters[r]
		}
		switch {
		case id != absent && unknown:
			ids, unknown = append(ids, a.unknown, id), false
		case id != absent:
			ids = append(ids, id)
		case a.hasBytes(token):
			for _, b := range token {
				ids = append(ids, a.fallback[b])
			}
		case m.unknown == nil:
		case a.unknown == absent:
			return ids, fmt.Errorf("the tokenizer has no token for %q, and its vocabulary lacks its unk_token %q", string(r), *m.unknown)
		case unknown && !m.fuseUnknown:
			ids = append(ids, a.unknown)
		default:
			unknown = true
		}
	}
	if unknown {
		ids = append(ids, a.unknown)
	}
	return ids, nil
}

func (m *Model) withAffixes(token, character []byte, first, last bool) []byte {
	if !first {
		token = append(token, m.prefix...)
	}
	if token = append(token, character...); last {
		token = append(token, m.suffix...)
	}
	return token
}

func (a *alphabet) hasBytes(token []byte) bool {
	for _, b := range token {
		if a.fallback[b] == absent {
			return false
		}
	}
	return true
}
