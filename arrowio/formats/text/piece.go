package text

import (
	"io"
	"math"
	"strconv"
	"unicode/utf8"

	"headrace/arrowio/formats"
	"headrace/arrowio/mem"
)

// A Piece is a run of whole records. Its holder may write to it.
type Piece struct {
	Data    []byte // Ends with Newline, and has Padding zeros beyond its length.
	Line    int64  // The number of the first line, from 1.
	Lines   int
	Newline byte
	Account *mem.Account

	offset int64
	charset
	buffer mem.Buffer
}

// Start implements formats.Block.
func (p *Piece) Start() formats.Checkpoint { return formats.Checkpoint{p.offset, p.Line} }

// Release implements formats.Block.
func (p *Piece) Release() {
	p.buffer.Release()
	p.buffer, p.Data = mem.Buffer{}, nil
}

// Quote shows the start of a value in a message.
func Quote(value []byte) string {
	const most = 60
	if len(value) <= most {
		return strconv.Quote(string(value))
	}
	end := most
	for end > most-utf8.UTFMax && !utf8.RuneStart(value[end]) {
		end--
	}
	return strconv.Quote(string(value[:end])) + "..."
}

// Scan consumes the input, and returns a scanner whose blocks are its pieces from a checkpoint on.
func (in *Input) Scan(from formats.Checkpoint, decode func(*Piece, formats.Sink), split Splitter) (formats.Scanner, error) {
	if from != nil {
		if err := in.resume(from); err != nil {
			in.Close()
			return nil, err
		}
	}
	return &scanner{in, decode, split, math.MaxInt64}, nil
}

type scanner struct {
	*Input
	decode func(*Piece, formats.Sink)
	split  Splitter
	stop   int64 // No piece starts from this offset on.
}

func (s *scanner) StopAt(stop formats.Checkpoint) { s.stop = stop[0] }

func (s *scanner) Next() (formats.Block, error) {
	if s.offset >= s.stop {
		return nil, io.EOF
	}
	piece, err := s.Input.Next()
	if err != nil {
		return nil, err
	}
	return block{piece, s}, nil
}

type block struct {
	*Piece
	of *scanner
}

func (b block) Decode(out formats.Sink) { b.of.decode(b.Piece, out) }
