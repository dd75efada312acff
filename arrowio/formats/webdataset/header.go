package webdataset

import (
	"bytes"
	"encoding/binary"
	"strconv"
)

const blockSize = 512

// maxSize keeps sums of offsets and sizes far from overflow.
const maxSize = 1 << 60

// A header is the block before each member of a tar archive. Package archive/tar is not used: it
// allocates for each member, and hides the offsets that pread and resuming need.
//
//	0     100   124   136   148       156   157   257    263      345     500
//	name  ...   size  ...   checksum  type  link  magic  version  prefix
type header [blockSize]byte

func (h *header) name() []byte { return untilZero(h[:100]) }

func (h *header) size() (int64, bool) { return parseNumber(h[124:136]) }

func (h *header) flag() byte { return h[156] }

func (h *header) link() []byte { return untilZero(h[157:257]) }

// prefix returns the start of a long name. GNU's format keeps times in the same place.
func (h *header) prefix() []byte {
	if string(h[257:263]) != "ustar\x00" {
		return nil
	}
	return untilZero(h[345:500])
}

func (h *header) zero() bool { return *h == header{} }

// valid checks the checksum, which takes its own field for spaces.
func (h *header) valid() bool {
	stored, ok := parseNumber(h[148:156])
	if !ok {
		return false
	}
	// Each 16-bit quarter adds up 128 bytes, so it cannot overflow.
	const evenBytes = 0x00ff00ff00ff00ff
	var sums uint64
	for i := 0; i < blockSize; i += 8 {
		word := binary.LittleEndian.Uint64(h[i:])
		sums += word&evenBytes + word>>8&evenBytes
	}
	sum := int64(sums&0xffff + sums>>16&0xffff + sums>>32&0xffff + sums>>48)
	for _, b := range h[148:156] {
		sum += ' ' - int64(b)
	}
	if sum == stored {
		return true
	}
	// Some old writers add signed bytes.
	for _, b := range h {
		sum -= 256 * int64(b>>7)
	}
	return sum == stored
}

func untilZero(field []byte) []byte {
	if end := bytes.IndexByte(field, 0); end >= 0 {
		return field[:end]
	}
	return field
}

// parseNumber reads octal digits or, after a first byte of 0x80, GNU's big-endian binary.
func parseNumber(field []byte) (n int64, ok bool) {
	if field[0] == 0x80 {
		for _, b := range field[1:] {
			if n >= maxSize>>8 {
				return 0, false
			}
			n = n<<8 | int64(b)
		}
		return n, true
	}
	i := 0
	for i < len(field) && field[i] == ' ' {
		i++
	}
	for ; i < len(field) && field[i]-'0' < 8; i++ {
		n = n<<3 | int64(field[i]-'0')
	}
	return n, i == len(field) || field[i] == 0 || field[i] == ' '
}

// overrides are what PAX records and GNU's long-name members say about the next member.
type overrides struct {
	name, link []byte // Empty where the header's own holds.
	size       int64  // Negative where the header's own holds.
	sparse     bool
}

func (o *overrides) reset() { *o = overrides{name: o.name[:0], link: o.link[:0], size: -1} }

// parsePAX reads records of the form "LENGTH KEY=VALUE\n".
func (o *overrides) parsePAX(records []byte) bool {
	realName := false
	for len(records) > 0 && records[0] != 0 {
		digits, _, _ := bytes.Cut(records, []byte(" "))
		length, err := strconv.Atoi(string(digits))
		if err != nil || length < len(digits)+2 || length > len(records) || records[length-1] != '\n' {
			return false
		}
		key, value, _ := bytes.Cut(records[len(digits)+1:length-1], []byte("="))
		records = records[length:]
		switch string(key) {
		case "path":
			if !realName {
				o.name = append(o.name[:0], value...)
			}
		case "linkpath":
			o.link = append(o.link[:0], value...)
		case "size":
			if o.size, err = strconv.ParseInt(string(value), 10, 64); err != nil || o.size < 0 || o.size > maxSize {
				return false
			}
		case "GNU.sparse.name":
			o.name, o.sparse, realName = append(o.name[:0], value...), true, true
		case "GNU.sparse.size", "GNU.sparse.realsize":
			o.sparse = true
		}
	}
	return true
}
