package tokenizer

// partBytes is the size of the parts in which a long text is encoded, which bounds the scratch memory.
const partBytes = 64 << 10

// bytesFor returns how much text is likely to give so many ids.
func bytesFor(ids int) int { return 6*min(ids, partBytes) + 32 }

// appendAtMost appends a text's first ids, or its last if the tokenizer truncates on the left.
// It reads little more of the text than it needs.
func (e *Encoder) appendAtMost(out *Output, text []byte, most int) error {
	start := out.Len()
	if most == unlimited || !e.truncatesLeft {
		return e.appendFrom(out, text, 0, most)
	}
	for size := bytesFor(most); ; size *= 4 {
		from := e.cuts.before(text, len(text)-size)
		if err := e.appendFrom(out, text, from, unlimited); err != nil {
			return err
		}
		if from == 0 || out.Len()-start >= most {
			out.remove(start, max(out.Len()-most, start))
			return nil
		}
		out.remove(start, out.Len())
		size = len(text) - from
	}
}

// appendFrom appends the first ids of what follows a cut.
func (e *Encoder) appendFrom(out *Output, text []byte, from, most int) error {
	start := out.Len()
	for from < len(text) && out.Len()-start < most {
		to := e.cuts.after(text, from+min(bytesFor(most-(out.Len()-start)), partBytes))
		if err := e.appendWhole(out, text[from:to]); err != nil {
			return err
		}
		from = to
	}
	out.ids = out.ids[:start+min(out.Len()-start, most)]
	return nil
}
