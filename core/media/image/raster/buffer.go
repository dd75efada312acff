package raster

import "headrace/arrowio/mem"

const (
	// Slack is how far vector kernels may read or write past the end of scratch memory.
	Slack = 64

	// MaxKeptBytes is the most that a Buffer keeps for the next image, which finds it in the CPU's cache. That
	// memory is in Go's heap, so the collector frees it when idle. Anything larger comes from the account.
	MaxKeptBytes = 1 << 20
)

// A Buffer is scratch memory that is reused from image to image. Between Attach and Detach, what it holds is
// claimed from an account.
type Buffer struct {
	account *mem.Account
	claimed int
	kept    []byte
	large   mem.Buffer
}

// Refusal is the value with which Take panics if the account refuses a claim. Whoever attached the buffer recovers
// it, and has only to detach its buffers.
type Refusal struct{}

// Attach names the account for later calls of Take.
func (b *Buffer) Attach(a *mem.Account) { b.account = a }

// Detach gives back what was claimed.
func (b *Buffer) Detach() {
	b.release()
	b.account = nil
}

// Take returns n bytes of stale content, and Slack after them. It invalidates what it returned before.
func (b *Buffer) Take(n int) []byte {
	if n += Slack; n > b.claimed {
		b.release()
		if b.claimed = n; b.account.Claim(n) != nil {
			panic(Refusal{})
		}
		if n > MaxKeptBytes {
			b.large = b.account.Alloc(n)
		} else if len(b.kept) < n {
			b.kept = make([]byte, n+n/4)
		}
	}
	if b.large.Present() {
		return b.large.Bytes[:n]
	}
	return b.kept[:n]
}

// TakePixels is Take for an image with no gaps between its rows.
func (b *Buffer) TakePixels(w, h, channels int) Pixels {
	return Pixels{b.Take(w * h * channels), w, h, channels, w * channels}
}

func (b *Buffer) release() {
	if b.claimed > 0 {
		b.large.Release()
		_ = b.account.Claim(-b.claimed)
		b.large, b.claimed = mem.Buffer{}, 0
	}
}
