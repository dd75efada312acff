package writers

import (
	"bufio"
	"errors"
	"fmt"
	"math"

	"headrace/arrowio/column"
	"headrace/arrowio/formats/megatron"
	"headrace/arrowio/mem"
)

// Tokens writes each row as one document of a dataset of Megatron-LM's: its tokens to the first file, and the
// index to the second.
type Tokens struct {
	memory *mem.Account
	token  *column.Type
}

// NewTokens returns the format for rows that are lists or one-dimensional tensors of integers. token is the type
// to store, or nil for their own.
func NewTokens(a *mem.Account, rows, token *column.Type) (*Tokens, error) {
	if rows.Elem == nil || len(rows.Shape) > 1 || !rows.Elem.Kind.Integer() {
		return nil, fmt.Errorf("a document must be a list or a one-dimensional array of integers, not %s. "+
			"Tokenize the text first, or name the column with the tokens in column=", rows)
	} else if token == nil {
		token = column.Scalar(rows.Elem.Kind)
	}
	return &Tokens{a, token}, nil
}

// WorkingBytes implements Format.
func (*Tokens) WorkingBytes(*column.Column) int64 { return 0 }

// Create implements Format.
func (t *Tokens) Create(out []*bufio.Writer, _ int64) (File, error) {
	return &tokenFile{Tokens: t, tokens: out[0], index: out[1]}, nil
}

type tokenFile struct {
	*Tokens
	tokens, index *bufio.Writer
	lengths       []int32
}

func (f *tokenFile) Write(rows *column.Column) error {
	const nulls = "is null, or holds a null, and a file of tokens has none. Filter such elements out, or use fill_null()"
	if row := firstNull(rows, 0, rows.Len); row >= 0 {
		return &column.RowError{Row: row, Reason: nulls}
	}
	for row := range rows.Len {
		from, to := rows.Span(row, row+1)
		if to-from > math.MaxInt32 {
			return &column.RowError{Row: row, Reason: "has 2^31 tokens or more, which the index cannot count. Split it"}
		}
		f.lengths = append(f.lengths, int32(to-from))
	}
	items := rows.Values()
	defer items.Release()
	if item := firstNull(&items, 0, items.Len); item >= 0 {
		return &column.RowError{Row: rows.RowOfItem(item), Reason: nulls}
	} else if items.Len == 0 {
		return nil
	}
	stored, err := column.Convert(f.memory, &items, f.token)
	if bad := (*column.RowError)(nil); errors.As(err, &bad) {
		return &column.RowError{Row: rows.RowOfItem(bad.Row), Reason: "has a token that " + bad.Reason + ". Pass a wider dtype="}
	} else if err != nil {
		return err
	}
	defer stored.Release()
	_, err = f.tokens.Write(stored.Data.Bytes)
	return err
}

func (f *tokenFile) Close() error { return megatron.WriteIndex(f.index, f.token.Kind, f.lengths) }
