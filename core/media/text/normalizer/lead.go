package normalizer

import "unicode/utf8"

// An edit is one character of a step's result, as the reference records it in order to align the two texts.
type edit struct {
	size int // In bytes.
	// taken is how many characters of the input it stands for. It is aligned with the first of those, or, if there are
	// none, with the character that was taken last.
	taken int
}

// leadAfter returns the lead of the text that some edits make. They must go beyond the input's lead, or to its end.
func leadAfter(edits []edit, inputLead []byte) (lead int) {
	left := utf8.RuneCount(inputLead)
	for _, e := range edits {
		if left < min(e.taken, 1) {
			break
		}
		lead, left = lead+e.size, left-e.taken
	}
	return lead
}
