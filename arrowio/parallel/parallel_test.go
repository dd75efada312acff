package parallel

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheFirstErrorCancelsTheOtherCalls(t *testing.T) {
	err := For(t.Context(), 2, 2, func(ctx context.Context, i int) error {
		if i == 0 {
			<-ctx.Done()
			return ctx.Err()
		}
		return io.EOF
	})
	require.Equal(t, io.EOF, err)
}

func TestAPanicIsTheErrorOfItsOwnCall(t *testing.T) {
	errs := Errors(3, 1, func(i int) error { return []error{nil, io.EOF}[i] })
	require.Equal(t, []error{nil, io.EOF}, errs[:2])
	require.ErrorContains(t, errs[2], "internal error, please report it")
}
