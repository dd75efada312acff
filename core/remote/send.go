package remote

import (
	"errors"
	"io"
	"time"

	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
	"headrace/core/traits"
)

// Send is the last step in one of OnRay's actors. It runs a Share in the consumer's setting, from Skip
// elements after a position, and yields messages. The last one tells how the share ended, so only closing
// fails a Send. It has no position of its own: the consumer keeps that.
type Send struct {
	Config core.ScopeConfig `json:"setting"`
	From   *core.Position   `json:"from"`
	Skip   int64            `json:"skip"`

	Records bool `json:"records"` // A cache follows, and is to be told what the functions read.
}

// A message takes the chunks that are ready, up to about this much, so a slow link carries larger ones.
const (
	messageBytes  = 8 << 20
	messageChunks = 256
)

// Ray takes milliseconds of CPU time for any message, so a small one waits for more chunks. It waits no longer than
// the stream has run, which keeps the first ones prompt.
const (
	smallMessageBytes = 1 << 20
	longestLinger     = 200 * time.Millisecond
)

// Traits implements core.Op.
func (*Send) Traits() traits.Set { return traits.Set{} }

// Describe implements core.Op.
func (*Send) Describe(n *core.Node) error {
	if _, ok := n.Inputs[0].Op.(*ActorShare); !ok {
		return errors.New("it must come straight after on_ray_share")
	}
	n.Element, n.Depth, n.Length = Type, 0, core.UnknownLength
	return nil
}

// Open implements core.Op.
func (d *Send) Open(s *core.Scope, _ *core.Position) (core.Stream, error) {
	share := s.Node.Inputs[0].Op.(*ActorShare)
	stats, err := s.ApplyConfig(share.whole, d.Config)
	if err != nil {
		fault := core.AsError(err, core.PlanError)
		return nil, core.Errorf(fault.Kind, "on_ray: actor %d of %d: %s", share.Number, share.Workers, fault.Message)
	}
	if d.Records {
		s.Context, _ = diskcache.WithRecorder(s.Context, "", nil)
	}
	s.WatchCorruption()
	input := ops.Skipping(core.Lazy(func() (core.Stream, error) { return s.OpenInput(d.From) }), d.Skip)
	if s.Ahead {
		work := core.PrefetchWork(input, 0)
		work.Jobs, work.Bytes = messageChunks, messageBytes
		input = s.Start(work)
	}
	return &sender{Cursor: core.NewCursor(input, d.From), scope: s, stats: stats, own: ops.NewTagger(s, "", ops.ElementsOf("on_ray"))}, nil
}

type sender struct {
	*core.Cursor
	scope     *core.Scope
	stats     *core.StatsExporter
	own       ops.Tagger
	messages  int64
	firstSent time.Time
	locations int // How many have been sent.
	ended     bool
}

func (d *sender) Next() (*core.Chunk, error) {
	if d.ended {
		return nil, io.EOF
	}
	chunks, err := d.collect()
	defer func() {
		for _, chunk := range chunks {
			chunk.Release()
		}
	}()
	s := d.scope
	d.ended = err != nil
	status := Status{Stats: d.stats.Deltas(), Notices: s.Notices.Take(), CorruptFile: s.Corruption.File(), Ended: d.ended}
	if d.ended && !errors.Is(err, io.EOF) {
		if status.Failure = core.AsError(err, core.InternalError); status.Failure.Kind == core.Cancelled {
			return nil, err
		}
	}
	if recorder := diskcache.RecorderOf(s.Context); recorder != nil {
		status.Reads = recorder.Take()
	}
	for _, location := range s.Locations.List()[d.locations:] {
		status.Locations = append(status.Locations, []byte(location.ID))
	}
	d.locations += len(status.Locations)
	c := &core.Chunk{Data: Encode(s.Memory, chunks, status), Mark: core.Counting(d.messages)}
	if d.messages++; d.messages == 1 {
		d.firstSent = time.Now()
	}
	return d.own.LabelFrom(s, c, d.messages-1), nil
}

// collect waits for one chunk, and takes those that follow it soon.
func (d *sender) collect() (chunks []PositionedChunk, _ error) {
	var due time.Time
	if d.messages > 0 {
		due = time.Now().Add(min(time.Since(d.firstSent), longestLinger))
	}
	for size := 0; len(chunks) == 0 || size < messageBytes && len(chunks) < messageChunks && d.ReadyWithin(time.Until(due)) != nil; {
		c, err := d.Take(1 << 62)
		if err != nil {
			return chunks, err
		}
		chunks, size = append(chunks, PositionedChunk{Chunk: c, After: d.Point().Position()}), size+c.Size()
		if size >= smallMessageBytes {
			due = time.Time{}
		}
	}
	return chunks, nil
}
