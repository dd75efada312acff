package tokenizer

import (
	"fmt"

	"headrace/core/media/text/bpe"
	"headrace/core/media/text/normalizer"
	"headrace/core/media/text/pretokenizer"
	"headrace/core/media/text/unigram"
	"headrace/core/media/text/wordcache"
)

// An Encoder is a tokenizer with what one thread needs to run it.
type Encoder struct {
	*Tokenizer
	cache   *wordcache.Cache
	counted int // The bytes that the pool has charged for it.
	scratch

	bytesRead, idsMade int // Of recent texts, from which the next output's size is guessed.
}

// scratch is the part of an encoder that grows with the longest text.
type scratch struct {
	longest     int
	normalizing normalizer.Scratch
	splitting   pretokenizer.Scratch
	words       *pretokenizer.Model
	bpe         *bpe.Encoder // Set if it takes the words as they are. It divides long ones, so that the cache can serve.
	unigram     *unigram.Encoder
	fused       *bpe.ByteLevelEncoder
}

// A TextError is the fault of one text, as when it has a word for which the model has no token.
type TextError struct{ error }

const (
	longestSegment = 1 << 30       // The steps count bytes in 32 bits.
	longestKept    = 2 * partBytes // The scratch for a longer text is not kept.
)

func (t *Tokenizer) newEncoder() *Encoder {
	e := &Encoder{Tokenizer: t, cache: wordcache.New(0), bytesRead: 3, idsMade: 1}
	e.resetScratch()
	return e
}

func (e *Encoder) resetScratch() {
	e.scratch = scratch{}
	switch m := e.model.(type) {
	case *bpe.Model:
		words := m.NewEncoder(e.cache)
		if e.words = e.preTokenizer.Wrap(words); !e.preTokenizer.Defers() {
			e.bpe = words
		}
		if e.byteLevel != nil {
			e.fused = m.NewByteLevelEncoder(e.cache, *e.byteLevel)
		}
	case *unigram.Model:
		e.unigram = m.NewEncoder()
		e.words = e.preTokenizer.Wrap(e.unigram)
	case wordcache.Model:
		e.words = e.preTokenizer.Wrap(m)
	}
}

// bytes returns what the encoder keeps.
func (e *Encoder) bytes() int {
	bytes := e.cache.Bytes() + e.normalizing.Bytes() + e.splitting.Bytes() + e.words.Bytes()
	if e.unigram != nil {
		bytes += e.unigram.Bytes()
	}
	return bytes
}

func (e *Encoder) dropLargeScratch() {
	if e.longest > longestKept {
		e.resetScratch()
	}
}

// Expect returns how many ids to make room for, before so many texts with so many bytes in all.
func (e *Encoder) Expect(l *Layout, texts, bytes, longest int) int {
	ids := int(1.125 * float64(bytes) * float64(e.idsMade) / float64(e.bytesRead))
	if l.budget != unlimited {
		ids = min(ids, texts*l.budget)
	}
	e.bytesRead, e.idsMade = e.bytesRead/2+3, e.idsMade/2+1
	return ids + texts*l.special + roomFor(min(longest, 2*bytesFor(l.budget), longestKept))
}

// roomFor returns the room in which a model writes the ids of so many bytes in place.
func roomFor(bytes int) int { return bytes + 1 + wordcache.Slack }

// appendWhole appends the ids of all of a text.
func (e *Encoder) appendWhole(out *Output, text []byte) error {
	if len(text) > longestSegment {
		return TextError{fmt.Errorf("it has more than %d bytes in one piece; split it into documents", longestSegment)}
	}
	start, tokens := out.Len(), search{matcher: e.raw, text: text}
	for first := true; ; first = false {
		plain, token := tokens.next()
		if err := e.appendRaw(out, plain, first); err != nil {
			return err
		} else if token == nil {
			e.bytesRead, e.idsMade = e.bytesRead+len(text), e.idsMade+out.Len()-start
			return nil
		} else if err := out.addOne(token.ID); err != nil {
			return err
		}
	}
}

// appendRaw appends the ids of the text between two added tokens, once it is normalized.
func (e *Encoder) appendRaw(out *Output, text []byte, first bool) error {
	if len(text) == 0 {
		return nil
	}
	e.longest = max(e.longest, len(text))
	if err := out.claimScratch(bpe.ScratchBytes(len(text))); err != nil {
		return err
	}
	e.normalizing.Limit = int(min(out.account.LargestRecord(), longestSegment))
	text, lead, err := e.normalizeSegment(text, first)
	if err != nil {
		return TextError{err}
	}
	if e.normalized.empty() {
		return e.appendNormalized(out, text, lead)
	}
	for tokens := (search{matcher: e.normalized, text: text}); ; {
		start := tokens.taken
		plain, token := tokens.next()
		if err := e.appendNormalized(out, plain, max(lead-start, 0)); err != nil || token == nil {
			return err
		} else if err := out.addOne(token.ID); err != nil {
			return err
		}
	}
}

func (e *Encoder) normalizeSegment(text []byte, first bool) (_ []byte, lead int, err error) {
	text, lead, err = e.normalizer.Normalize(text, first && e.preTokenizer.NeedsLead(), &e.normalizing)
	if e.version2 && first { // The text starts here, whatever the normalizer has removed.
		lead = 1
	}
	return text, lead, err
}

// appendNormalized appends the ids of text that has no added tokens. So many of its first bytes come from the
// start of the whole text.
func (e *Encoder) appendNormalized(out *Output, text []byte, lead int) (err error) {
	if len(text) == 0 {
		return nil
	}
	e.longest = max(e.longest, len(text))
	if err = out.claimScratch(bpe.ScratchBytes(len(text))); err != nil {
		return err
	}
	if err = out.Reserve(roomFor(len(text))); err != nil {
		return err
	}
	var ids []int32
	if e.fused != nil {
		ids, err = e.fused.Append(out.room(), text)
	} else {
		ids, err = e.appendWords(out.room(), text, lead)
	}
	if err != nil {
		return TextError{err}
	}
	return out.add(ids)
}

// appendWords runs the pre-tokenizer and the model.
func (e *Encoder) appendWords(ids []int32, text []byte, lead int) ([]int32, error) {
	words, err := e.preTokenizer.Split(text, lead, &e.splitting)
	if err != nil {
		return nil, err
	} else if e.bpe != nil {
		return e.bpe.Append(ids, words.Text, words.Starts, words.Ends)
	} else if e.unigram != nil && !e.preTokenizer.Defers() {
		return e.unigram.Append(ids, words.Text, words.Starts, words.Ends, e.cache)
	}
	return e.cache.Append(ids, words.Text, words.Starts, words.Ends, e.words)
}

// wordsOf returns the words of a short text that has no added tokens.
func (e *Encoder) wordsOf(text string) (all []string) {
	normalized, lead, _ := e.normalizeSegment([]byte(text), true)
	if words, err := e.preTokenizer.Split(normalized, lead, &e.splitting); err == nil {
		for i, start := range words.Starts {
			all = append(all, string(words.Text[start:words.Ends[i]]))
		}
	}
	return all
}
