package ops

import (
	"errors"
	"io"

	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/remote"
)

// Send is the last step in one of OnRay's actors. It runs a Share in the consumer's setting, from Skip
// elements after a position, and yields parcels. The last one tells how the share ended, so only closing
// fails a Send. It has no position of its own: the consumer keeps that.
type Send struct {
	Setting core.Setting   `json:"setting"`
	From    *core.Position `json:"from"`
	Skip    int64          `json:"skip"`

	Records bool `json:"records"` // A cache follows, and is to be told what the functions read.
}

// A parcel takes the chunks that are ready, up to about this much, so a slow link carries larger ones.
const (
	parcelBytes  = 8 << 20
	parcelChunks = 256
)

// Describe implements core.Op.
func (*Send) Describe(n *core.Node) error {
	if _, ok := n.Inputs[0].Op.(*Share); !ok {
		return errors.New("it must come straight after on_ray_share")
	}
	n.Element, n.Depth, n.Length = remote.Type, 0, core.UnknownLength
	return nil
}

// Open implements core.Op.
func (d *Send) Open(s *core.Scope, _ *core.Position) (core.Stream, error) {
	share := s.Node.Inputs[0].Op.(*Share)
	deputy, err := s.Deputize(share.whole, d.Setting)
	if err != nil {
		fault := core.AsError(err, core.PlanError)
		return nil, core.Errorf(fault.Kind, "on_ray: actor %d of %d: %s", share.Number, share.Workers, fault.Message)
	}
	if d.Records {
		s.Context, _ = diskcache.WithRecorder(s.Context, "", nil)
	}
	s.WatchSuspects()
	input := skipping(core.Lazy(func() (core.Stream, error) { return s.OpenInput(d.From) }), d.Skip)
	if s.Ahead {
		work := core.PrefetchWork(input, 0)
		work.Jobs, work.Bytes = parcelChunks, parcelBytes
		input = s.Start(work)
	}
	return &sender{Cursor: core.NewCursor(input, d.From), scope: s, deputy: deputy, own: numbering(s, "", elementsOf("on_ray"))}, nil
}

type sender struct {
	*core.Cursor
	scope   *core.Scope
	deputy  *core.Deputy
	own     numbered
	parcels int64
	places  int // How many have been sent.
	ended   bool
}

func (d *sender) Next() (*core.Chunk, error) {
	if d.ended {
		return nil, io.EOF
	}
	pieces, err := d.collect()
	defer func() {
		for _, piece := range pieces {
			piece.Release()
		}
	}()
	s := d.scope
	d.ended = err != nil
	news := remote.News{Tallies: d.deputy.Tallies(), Notices: s.Notices.Take(), Suspect: s.Suspects.File(), Ended: d.ended}
	if d.ended && !errors.Is(err, io.EOF) {
		if news.Failure = core.AsError(err, core.InternalError); news.Failure.Kind == core.Cancelled {
			return nil, err
		}
	}
	if recorder := diskcache.RecorderOf(s.Context); recorder != nil {
		news.Reads = recorder.Take()
	}
	for _, place := range s.Places.List()[d.places:] {
		news.Places = append(news.Places, []byte(place.ID))
	}
	d.places += len(news.Places)
	c := &core.Chunk{Data: remote.Pack(s.Memory, pieces, news), Mark: core.Counting(d.parcels)}
	d.parcels++
	return d.own.labelFrom(s, c, d.parcels-1), nil
}

// collect waits for one chunk, and takes those that are ready after it.
func (d *sender) collect() (pieces []remote.Piece, _ error) {
	for size := 0; len(pieces) == 0 || size < parcelBytes && len(pieces) < parcelChunks && d.Ready() != nil; {
		c, err := d.Take(1 << 62)
		if err != nil {
			return pieces, err
		}
		pieces, size = append(pieces, remote.Piece{Chunk: c, After: d.Point().Position()}), size+c.Size()
	}
	return pieces, nil
}
