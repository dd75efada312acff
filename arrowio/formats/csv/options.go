package csv

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/text"
)

// Options are the arguments of read_csv. What is nil is detected.
type Options struct {
	text.Options
	Dtypes        column.Declared `json:"dtypes"` // A dict of some columns' types, or the type of all.
	Delimiter     *string         `json:"delimiter"`
	Header        *bool           `json:"header"`
	Names         []string        `json:"names"` // Of the columns of files that have no header.
	SkipRows      *int64          `json:"skip_rows"`
	Decimal       *string         `json:"decimal"`
	NullValues    []string        `json:"null_values"`
	Quote         string          `json:"quote"` // Empty if quotes are ordinary characters.
	SkipEmptyRows *bool           `json:"skip_empty_rows"`
	QuoteGiven    bool            `json:"quote_given,omitempty"` // Quote is the user's word, and no default.
}

// Defaults returns the options that a plan's arguments are decoded over.
func Defaults() Options { return Options{Options: text.Defaults(), Quote: `"`} }

func (o *Options) keepEmptyRows() bool { return o.SkipEmptyRows != nil && !*o.SkipEmptyRows }

// isMark reports whether s is one ASCII character that is no part of a number or a line end.
func isMark(s string) bool {
	return len(s) == 1 && 0 < s[0] && s[0] < 0x7f && s[0]-'0' > 9 && s[0]|0x20-'a' > 25 && !strings.Contains("\r\n.+-", s)
}

func (o *Options) check() error {
	switch {
	case o.Delimiter != nil && (!isMark(*o.Delimiter) || *o.Delimiter == o.Quote):
		return fmt.Errorf(`delimiter=%q must be one ASCII character that is neither the quote nor part of a number, such as "," or "\t"`, *o.Delimiter)
	case o.Quote != "" && (!isMark(o.Quote) || strings.Contains(" \t,;|:^~", o.Quote)):
		return fmt.Errorf(`quote=%q must be one character such as '"' or "'", or None`, o.Quote)
	case o.Decimal != nil && *o.Decimal != "." && *o.Decimal != ",":
		return fmt.Errorf(`decimal=%q must be "." or ","`, *o.Decimal)
	case o.SkipRows != nil && *o.SkipRows < 0:
		return fmt.Errorf("skip_rows=%d must not be negative", *o.SkipRows)
	case o.Names != nil && (len(o.Names) == 0 || !slices.Equal(o.Names, uniqueNames(o.Names))):
		return errors.New("header= must give each column a name of its own")
	}
	return o.Check()
}

// defaultNulls stand for a missing value in a column that is not text, unless null_values= is given.
var defaultNulls = []string{"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "NaN", "nan", `\N`}

type nullValues struct {
	words   []string // Without the empty one.
	starts  [256]bool
	given   bool // By the user, so they apply to text too.
	empty   bool // An empty field without quotes is null in a column of text.
	numeric bool // One of them is a number, such as -999.
}

func newNullValues(given []string) nullValues {
	n := nullValues{words: defaultNulls, given: given != nil, empty: given == nil || slices.Contains(given, "")}
	if n.given {
		n.words = slices.DeleteFunc(slices.Clone(given), func(word string) bool { return word == "" })
	}
	for _, word := range n.words {
		n.starts[word[0]] = true
		n.numeric = n.numeric || word[0] == '-' || word[0]-'0' <= 9
	}
	return n
}

func (n *nullValues) has(value []byte) bool {
	return len(value) > 0 && n.starts[value[0]] && slices.Contains(n.words, string(value))
}
