package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"

	"headrace/arrowio/formats/text"
)

// A layout is how one file holds its table.
type layout struct {
	*dialect
	names      []string
	header     bool
	headerText []byte // Without its line end. It is nil unless it names several columns.
	spare      int    // How many empty fields may follow the last column, where delimiters trail.
	spaced     bool   // Spaces around values are the writer's.
}

// separatorLine is how a file tells Excel its delimiter.
var separatorLine = regexp.MustCompile(`^"?[sS][eE][pP]=([\t ,;|:^~])"?[,;\t]*(\r\n|\r|\n|$)`)

// readLayout moves the input to its first record. It returns io.EOF for a file with no rows at all.
// first is the layout of the dataset's first file, or nil if this is that file.
func (o *Options) readLayout(in *text.Input, first *layout) (*layout, error) {
	delimiter, err := o.skipPreamble(in)
	if err != nil {
		return nil, err
	}
	h, err := o.readHead(in, delimiter, first)
	if err != nil {
		return nil, err
	}
	data := h.data
	header := o.Header
	if o.Names != nil {
		header = new(false)
	} else if first != nil {
		header = &first.header
	}
	line := func(at int) int64 { return in.Line() + int64(bytes.Count(data[:h.rows[at].start], []byte{in.Newline})) }
	at, sure := 0, true
	if o.SkipRows == nil && (first == nil || !h.startsWith(first.names)) {
		at, sure = h.tableStart(header == nil || *header)
	}
	top := h.rows[at]
	if !sure {
		return nil, fmt.Errorf("line %d has %s, and the table from line %d on has %d, set apart by %q. Pass skip_rows=%d if that is where "+
			"the table starts, or else the right delimiter=", line(0), fields(filled(h.rows[0].values)), line(at), h.used, string(h.delimiter), line(at)-1)
	}
	if header == nil {
		if header = h.hasHeader(at); header == nil {
			return nil, fmt.Errorf("line %d, %s, could be the names of the columns or a row of values. Pass header=True or header=False",
				line(at), text.Quote(bytes.TrimSpace(data[top.start:top.end])))
		}
	}
	l := &layout{dialect: h.dialect, header: *header, names: o.Names}
	l.spaced = bytes.Contains(data[top.start:top.end], []byte{h.delimiter, ' '}) && !bytes.Contains(data[top.start:top.end], []byte{h.delimiter, '"'}) &&
		!slices.ContainsFunc(h.rows[at:], func(r row) bool { return !r.spaced })
	start := 0
	switch {
	case l.header && top.err != nil:
		return nil, fmt.Errorf("in the header on line %d, %w", line(at), top.err)
	case l.header && !in.Valid(data[top.start:top.end]):
		return nil, fmt.Errorf("the header on line %d %w", line(at), in.Invalid(data[top.start:top.end]))
	case l.header:
		if l.names, start = h.columnNames(top.values), top.end; len(l.names) > 1 {
			l.headerText = bytes.Clone(bytes.TrimRight(data[top.start:top.end], "\r\n"))
		}
	case first != nil:
		l.names = first.names
	case l.names == nil:
		l.names = uniqueNames(make([]string, max(h.width, 1)))
	}
	if len(l.names) >= h.used {
		l.spare = max(0, h.width-len(l.names))
	}
	in.Discard(min(start, len(data)-1))
	in.Cut = func(data []byte) int { return l.cut(data, in.Newline) }
	return l, nil
}

// isHeader reports whether a record repeats the header, as where files have been joined with cat.
func (l *layout) isHeader(record []byte) bool {
	const mark = "\ufeff" // Each file may bring its byte order mark.
	if len(l.headerText) == 0 || record[0] != l.headerText[0] && record[0] != mark[0] {
		return false
	}
	rest, found := bytes.CutPrefix(bytes.TrimPrefix(record, []byte(mark)), l.headerText)
	return found && len(bytes.TrimRight(rest, "\r\n")) == 0
}

// readHead splits enough of the file to tell its layout.
func (o *Options) readHead(in *text.Input, delimiter string, first *layout) (*head, error) {
	for size := headBytes; ; {
		data, err := in.Peek(size)
		whole := errors.Is(err, io.EOF)
		if !whole { // A part of a row is of no use, and an endless one would split into millions of fields.
			data = data[:max(text.LastLineEnd(data, '\n'), text.LastLineEnd(data, '\r'))]
		}
		padded := append(append(make([]byte, 0, len(data)+1+text.Padding), data...), '\n')
		h := o.split(padded, whole, delimiter, first)
		switch {
		case len(h.rows) >= enoughRows, len(h.rows) > 0 && (err != nil || size >= maxHeadBytes):
			return h, nil
		case err != nil:
			return nil, err
		case size >= maxHeadBytes && size > in.Longest():
			in.Cut = func(data []byte) int { return h.cut(data, in.Newline) } // So that the error speaks of quotes.
			return nil, in.FailTooLong()
		case size >= maxHeadBytes:
			size = in.NextSize(size, 4)
		default:
			size *= 4
		}
	}
}

func fields(n int) string {
	if n == 1 {
		return "1 field"
	}
	return fmt.Sprint(n, " fields")
}

// skipPreamble passes over skip_rows lines and any sep= line, and returns the delimiter if it is known.
func (o *Options) skipPreamble(in *text.Input) (delimiter string, _ error) {
	start, _ := in.Peek(headBytes)
	// A file whose records end with CR may still have an LF inside quotes.
	if end := bytes.IndexAny(start, "\r\n"); end >= 0 && !bytes.Contains(start, []byte("\r\n")) &&
		bytes.Count(start, []byte{'\r'}) > 1 && start[end] == '\r' && !bytes.ContainsAny(start[:end], o.Quote) {
		in.Newline = '\r'
	}
	if match := separatorLine.FindSubmatch(start[:min(len(start), 1024)]); match != nil {
		delimiter = string(match[1])
		in.Discard(len(match[0]))
	}
	for o.SkipRows != nil && in.Line() <= *o.SkipRows {
		data, err := in.Peek(headBytes)
		if len(data) == 0 {
			return "", err
		}
		rest := data
		for left := *o.SkipRows - in.Line(); left >= 0 && len(rest) > 0; left-- {
			_, rest, _ = bytes.Cut(rest, []byte{in.Newline})
		}
		in.Discard(len(data) - len(rest))
	}
	if o.Delimiter != nil {
		delimiter = *o.Delimiter
	}
	return delimiter, nil
}

func (o *Options) split(data []byte, whole bool, delimiter string, first *layout) *head {
	if delimiter != "" {
		return splitHead(data, whole, newDialect(delimiter[0], o.Quote))
	}
	if first != nil {
		if h := splitHead(data, whole, first.dialect); !first.header || h.startsWith(first.names) {
			return h
		}
	}
	return detectDialect(data, whole, o.Quote)
}

func (h *head) startsWith(names []string) bool {
	return len(h.rows) > 0 && slices.Equal(h.columnNames(h.rows[0].values), names)
}

// tableStart returns the row at which the table starts, below any title. Rows are passed over only
// if a header follows them beyond doubt; if they cannot be in the table either, sure is false.
func (h *head) tableStart(mayHaveHeader bool) (at int, sure bool) {
	if at = slices.IndexFunc(h.rows, h.complete); at <= 0 || h.rows[0].err != nil && !mayHaveHeader {
		return 0, true
	}
	unlike, like := h.compare(at)
	titled := h.rows[at].afterBlank && !slices.ContainsFunc(h.rows[:at], func(r row) bool { return h.fits(r) && filled(r.values) > 1 })
	switch first := h.rows[0]; {
	case mayHaveHeader && like == 0 && (unlike > 0 || titled):
		return at, true
	case first.err != nil, len(first.values) > h.width, h.fits(first) && (filled(first.values) > 1 || !mayHaveHeader):
		return 0, true
	}
	return at, false
}

// hasHeader returns nil if a row might be either names or values. A row of text is taken as names.
func (h *head) hasHeader(at int) *bool {
	unlike, like := h.compare(at)
	if like == 0 {
		return new(true)
	}
	// Numbers that name columns are years, positions or wavelengths, so they rise.
	last, rising := math.Inf(-1), true
	for _, value := range h.rows[at].values {
		if n, ok := numberIn(value); ok {
			next, _ := strconv.ParseFloat(n.Plain, 64)
			last, rising = next, rising && next > last
		}
	}
	if unlike == 0 && !rising {
		return new(false)
	} else if unlike > 0 && like > 1 && rising {
		return new(true)
	}
	return nil
}

// columnNames leaves out the last columns if they have neither names nor values.
func (h *head) columnNames(values []string) []string {
	for len(values) > max(h.used, 1) && values[len(values)-1] == "" {
		values = values[:len(values)-1]
	}
	return uniqueNames(values)
}

// uniqueNames calls a column without a name column_0 and so on, and a second "a" "a.1".
func uniqueNames(values []string) []string {
	names, taken, copies := slices.Clone(values), map[string]bool{}, map[string]int{}
	for _, name := range values {
		taken[name] = true
	}
	for i, name := range values {
		if copies[name]++; name == "" {
			name = fmt.Sprint("column_", i)
		} else if copies[name] == 1 {
			continue
		}
		names[i] = name
		for n := max(1, copies[values[i]]-1); taken[names[i]]; n++ {
			names[i] = fmt.Sprint(name, ".", n)
		}
		taken[names[i]] = true
	}
	return names
}

var errNoHeader = errors.New("there is no row to take the columns from. Check the paths and skip_rows=")
