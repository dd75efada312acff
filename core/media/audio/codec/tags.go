package codec

import "encoding/binary"

const id3v1Size, apeFooterSize = 128, 32

// skipID3 returns where the ID3v2 tags at a place end. That is beyond the data if they are cut short.
func skipID3(data []byte, at int) int {
	for hasAt(data, at, "ID3") {
		if len(data)-at < 10 {
			return at + 10
		}
		size := 0
		for _, b := range data[at+6 : at+10] {
			size = size<<7 | int(b&0x7f)
		}
		const hasFooter = 0x10
		if data[at+5]&hasFooter != 0 {
			size += 10
		}
		at += 10 + size
	}
	return at
}

// withoutEndTags returns data without the ID3v1 and APE tags at its end.
func withoutEndTags(data []byte) []byte {
	// An APE tag has the letters of an ID3v1 tag in its own name.
	if at := len(data) - id3v1Size; at >= 3 && hasAt(data, at, "TAG") && !hasAt(data, at-3, "APETAGEX") {
		data = data[:at]
	}
	if at := len(data) - apeFooterSize; at >= 0 && hasAt(data, at, "APETAGEX") {
		hasHeader := int(data[at+23] >> 7)
		if size := int(binary.LittleEndian.Uint32(data[at+12:])) + hasHeader*apeFooterSize; size <= len(data) {
			data = data[:len(data)-size]
		}
	}
	return data
}
