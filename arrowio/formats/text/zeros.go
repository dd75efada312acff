package text

import "bytes"

// Text may hold a NUL, and a field may be padded with some. But an unfinished download has whole
// sectors of them, or ends with them.
const (
	holeZeros = 256 // A sector of UTF-16.
	tailZeros = 2
)

// findZeros returns where zeros take the place of text, or -1. No hole ends before from.
func findZeros(text []byte, from int, atEnd bool) int {
	// Every hole covers one of the bytes that are looked at, so sound text costs next to nothing.
	for i := from; i < len(text); i += holeZeros {
		if text[i] != 0 {
			continue // Without a call, the loads overlap.
		}
		if start := zerosAround(text, i, holeZeros); start >= 0 {
			return start
		}
	}
	if atEnd {
		return zerosAround(text, len(text)-1, tailZeros)
	}
	return zerosAround(text, len(text)-1, holeZeros)
}

// zerosAround returns the start of the run of zeros that covers i, if that has at least so many, or -1.
func zerosAround(text []byte, i, least int) int {
	if i < 0 || text[i] != 0 {
		return -1
	}
	start := len(bytes.TrimRight(text[:i], "\x00"))
	if run := text[start:min(start+least, len(text))]; bytes.Count(run, []byte{0}) < least {
		return -1
	}
	return start
}
