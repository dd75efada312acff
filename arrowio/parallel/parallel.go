// Package parallel runs a loop on several goroutines, and waits for them all.
//
// The library lives in another program's process, so a panic on any goroutine must become an error.
// For does that for its own goroutines. One that is started in another way defers Recover.
package parallel

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// For calls body with 0 to n-1, at most limit at a time. The first error cancels the context that
// the calls are given, and is returned.
func For(ctx context.Context, n, limit int, body func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() (err error) {
			defer Recover(&err)
			return body(ctx, i)
		})
	}
	return group.Wait()
}

// Errors calls body with 0 to n-1, at most limit at a time, and returns the error of each call.
func Errors(n, limit int, body func(i int) error) []error {
	errs := make([]error, n)
	_ = For(context.Background(), n, limit, func(_ context.Context, i int) error {
		defer Recover(&errs[i])
		errs[i] = body(i)
		return nil
	})
	return errs
}

// Recover, when deferred, turns a panic into an error.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error, please report it: %v", cause)
	}
}
