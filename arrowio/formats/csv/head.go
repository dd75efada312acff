package csv

import (
	"bytes"
	"slices"
	"strings"

	"headrace/arrowio/formats/textvalue"
)

// A row is one of the first records of a file that are not blank.
type row struct {
	values     []string // Trimmed.
	start, end int
	afterBlank bool
	spaced     bool // Each unquoted value after the first starts with a space.
	err        error
}

// A head is the start of a file, split by one dialect.
type head struct {
	*dialect
	data  []byte
	rows  []row
	width int // The commonest number of fields.
	used  int // The width, less the last columns that are empty throughout.
	score int
}

const (
	headRows     = 100
	headBytes    = 64 << 10
	maxHeadBytes = 16 << 20
	enoughRows   = 16
)

func splitHead(data []byte, whole bool, d *dialect) *head {
	h := &head{dialect: d, data: data}
	var scratch []byte
	counts := map[int]int{}
	for i, afterBlank := 0, false; i < len(data) && len(h.rows) < headRows; {
		if end := d.blankEnd(data, i); end >= 0 {
			i, afterBlank = nextRecord(data, end), true
			continue
		}
		r := row{start: i, afterBlank: afterBlank, spaced: true}
		r.end = d.record(data, i, &scratch, func(place int, f field) {
			r.spaced = r.spaced && (place == 0 || data[i] == ' ' || i == f.end || f.quoted)
			r.values, i = append(r.values, string(trim(f.text))), f.end+1
			if r.err == nil {
				r.err = f.err
			}
		})
		if i, afterBlank = r.end, false; i == len(data) && !whole {
			break
		}
		if h.rows = append(h.rows, r); r.err == nil {
			counts[len(r.values)]++
		}
	}
	for width, count := range counts {
		if count > counts[h.width] || count == counts[h.width] && width > h.width {
			h.width = width
		}
	}
	for h.used = h.width; h.used > 1 && h.emptyColumn(h.used-1); {
		h.used--
	}
	for _, r := range h.rows {
		if h.fits(r) {
			h.score++
		}
	}
	return h
}

func trim(value []byte) []byte {
	for len(value) > 0 && (value[0] == ' ' || value[0] == '\t') {
		value = value[1:]
	}
	for len(value) > 0 && (value[len(value)-1] == ' ' || value[len(value)-1] == '\t') {
		value = value[:len(value)-1]
	}
	return value
}

func (h *head) emptyColumn(place int) bool {
	return !slices.ContainsFunc(h.rows, func(r row) bool { return len(r.values) == h.width && r.values[place] != "" })
}

// fits reports whether a row has the table's width, give or take empty fields at its end.
func (h *head) fits(r row) bool {
	return r.err == nil && len(r.values) >= h.used && filled(r.values[min(len(r.values), h.width):]) == 0
}

// complete reports whether a row could name every column. pandas leaves its index unnamed.
func (h *head) complete(r row) bool {
	if !h.fits(r) {
		return false
	}
	for place := 1; place < h.used; place++ {
		if r.values[place] == "" && !h.emptyColumn(place) {
			return false
		}
	}
	return true
}

func filled(values []string) (n int) {
	for _, c := range values {
		if c != "" {
			n++
		}
	}
	return n
}

// detectDialect splits the head by the usual delimiter under which most rows have one width.
// Of equals the earlier wins: commas are common inside the fields of files that use the first two.
func detectDialect(data []byte, whole bool, quote string) *head {
	var best *head
	for _, delimiter := range []byte("\t;,|") {
		if bytes.IndexByte(data, delimiter) < 0 {
			continue
		}
		h := splitHead(data, whole, newDialect(delimiter, quote))
		if h.width > 1 && (best == nil || h.score*len(best.rows) > best.score*len(h.rows)) {
			best = h
		}
	}
	if best != nil {
		return best
	}
	// There is one column, unless the first row says otherwise and the others are faulty.
	for _, delimiter := range []byte("\t;") {
		if h := splitHead(data, whole, newDialect(delimiter, quote)); len(h.rows) > 0 && h.rows[0].err == nil && len(h.rows[0].values) > 1 {
			return h
		}
	}
	return splitHead(data, whole, newDialect(',', quote))
}

// A class is what a field looks like.
type class int

const (
	isMissing class = iota
	isText
	isNumber
	isBool
	isTime
	classes
)

func classOf(value string) class {
	if value == "" || slices.Contains(defaultNulls, value) {
		return isMissing
	} else if _, ok := numberIn(value); ok {
		return isNumber
	} else if _, ok := textvalue.ReadBool([]byte(value)); ok {
		return isBool
	} else if _, ok := textvalue.ReadTime([]byte(value)); ok {
		return isTime
	}
	return isText
}

func numberIn(value string) (textvalue.Number, bool) {
	if n, ok := textvalue.ReadNumber([]byte(value), '.'); ok || !strings.ContainsAny(value, ",.") {
		return n, ok
	}
	return textvalue.ReadNumber([]byte(value), ',')
}

// compare counts the columns of numbers, booleans or times in which a row's value stands out from
// those below it, as a name would, and those in which it looks like one more value.
func (h *head) compare(at int) (unlike, like int) {
	for place, value := range h.rows[at].values {
		var counts [classes]int
		for _, r := range h.rows[at+1 : min(len(h.rows), at+21)] {
			if place < len(r.values) {
				counts[classOf(r.values[place])]++
			}
		}
		counts[isMissing] = 0
		below := class(slices.Index(counts[:], slices.Max(counts[:])))
		switch own := classOf(value); {
		case own == isMissing || below == isText || below == isMissing && own == isText:
		case own == below || below == isMissing:
			like++
		default:
			unlike++
		}
	}
	return unlike, like
}
