package text

import (
	"context"
	"errors"
	"io"
	"sync"

	"headrace/arrowio/mem"
	"headrace/arrowio/parallel"
	"headrace/arrowio/storage"
)

// OpenForTypes is OpenFile for a reading that may come before memory_limit is known.
func (o Options) OpenForTypes(ctx context.Context, a *mem.Account, file storage.File) (*Input, error) {
	in, err := o.OpenFile(ctx, a, file)
	if err == nil && o.MaxRecordBytes == storage.DefaultLimit {
		in.longest = min(in.longest, maxSampledRecord)
	}
	return in, err
}

// ObserveAll calls observe with each of the input's remaining pieces, on several threads, and merge with the
// results, one at a time and in order. It returns nil at a clean end.
func ObserveAll[T any](in *Input, threads int, observe func(*Piece) T, merge func(T)) error {
	var reading sync.Mutex
	var ended error
	latest := make(chan struct{}) // Closed once the latest piece has been merged.
	close(latest)
	step := func() (more bool) {
		reading.Lock()
		unlock := sync.OnceFunc(reading.Unlock)
		defer unlock()
		var piece *Piece
		if ended == nil {
			piece, ended = in.Next()
		}
		if ended != nil {
			return false
		}
		previous, own := latest, make(chan struct{})
		defer close(own)
		defer piece.Release()
		if latest = own; len(piece.Data) <= blockBytes { // Only one long record is held at a time.
			unlock()
		}
		found := observe(piece)
		<-previous
		merge(found)
		return true
	}
	err := parallel.For(context.Background(), threads, threads, func(context.Context, int) error {
		for step() {
		}
		return nil
	})
	if err != nil || errors.Is(ended, io.EOF) {
		return err
	}
	return ended
}
