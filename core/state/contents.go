package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"headrace/arrowio/storage"
	"headrace/core/random"
)

// Contents is what a state keeps of a source's data: digests of samples, whose cost does not grow
// with the data. One that could not be taken is empty, and only those that two states share are compared.
type Contents struct {
	Ends   string `json:"ends,omitempty"`   // Of both ends of a few files, in any store.
	Spread string `json:"spread,omitempty"` // Of more files, and their middles, if they are local.
	Values string `json:"values,omitempty"` // Of arrays or a table.
}

// A Sampler is a source whose values lie in the host's memory.
type Sampler interface {
	// Sample returns a checksum of about so many bytes of the values, or of all if they are fewer.
	Sample(bytes int) uint32
}

// What the sources of one pipeline may read between them. Saved states depend on these.
const (
	mostEndFiles, endBytes       = 16, 64 << 10
	mostSpreadFiles, spreadBytes = 2048, 16 << 20
	mostPieces, leastPieceBytes  = 16, 4 << 10
)

// samplingTimeout keeps a store that is down from holding up the checkpoint of a failing run.
const samplingTimeout = 10 * time.Second

func endsSampling(sources int) storage.Sampling {
	return storage.Sampling{Files: max(mostEndFiles/sources, 1), Pieces: 2, PieceBytes: endBytes}
}

func spreadSampling(sources, files int) storage.Sampling {
	files = min(files, max(mostSpreadFiles/sources, 1))
	each := spreadBytes / sources / files
	pieces := min(max(each/leastPieceBytes, 2), mostPieces)
	return storage.Sampling{Files: files, Pieces: pieces, PieceBytes: max(each/pieces, leastPieceBytes)}
}

// Sample returns the Contents of each step. It reads files, and gives up on those that take too long.
func (p Pipeline) Sample() []Contents {
	ctx, cancel := context.WithTimeout(context.Background(), samplingTimeout)
	defer cancel()
	contents, sources := make([]Contents, len(p)), p.sources()
	var group errgroup.Group
	group.SetLimit(mostEndFiles)
	for i, step := range p {
		if step.Values != nil && !step.ValuesFreed {
			contents[i].Values = fmt.Sprintf("%08x", step.Values.Sample(max(spreadBytes/sources, leastPieceBytes)))
		} else if l := step.Listing; l != nil {
			group.Go(func() error {
				defer func() { _ = recover() }() // What has failed is left empty.
				contents[i].Ends = l.digest(ctx, endsSampling(sources), true)
				contents[i].Spread = l.LocalDigest(ctx, spreadSampling(sources, len(l.Files)))
				return nil
			})
		}
	}
	_ = group.Wait()
	return contents
}

func (p Pipeline) sources() (sources int) {
	for _, step := range p {
		if step.Values != nil || step.Listing != nil {
			sources++
		}
	}
	return sources
}

// differs reports whether two samples of a source show that it has changed.
func (c Contents) differs(other Contents) bool {
	return differ(c.Ends, other.Ends) || differ(c.Spread, other.Spread) || differ(c.Values, other.Values)
}

func differ(a, b string) bool { return a != b && a != "" && b != "" }

// A keptDigest holds for as long as its files have that stamp.
type keptDigest struct{ stamp, digest string }

// digest returns the sum of the files' checksums, and their sum with each times its number. If one
// file changes, the second sum moves by that number times as much as the first.
func (l *Listing) digest(ctx context.Context, sampling storage.Sampling, remote bool) string {
	files := sampling.Choose(l.Files)
	if slices.ContainsFunc(files, func(f storage.File) bool { return f.Remote() && (!remote || !f.Seekable()) }) {
		return ""
	}
	stamp := storage.Stamp(files)
	if kept, ok := l.digests.Load(sampling); ok && stamp != "" && kept.(keptDigest).stamp == stamp {
		return kept.(keptDigest).digest
	}
	checksums, err := sampling.Checksums(ctx, files)
	if err != nil {
		return ""
	}
	var plain, weighted uint64
	for i, checksum := range checksums {
		term := random.Hash(uint64(i), uint64(checksum))
		plain, weighted = plain+term, weighted+uint64(i)*term
	}
	digest := fmt.Sprintf("%016x%016x", plain, weighted)
	l.digests.Store(sampling, keptDigest{stamp, digest})
	return digest
}

// LocalDigest returns a digest of a sample of the files, or "" if one of those is remote or cannot be read.
func (l *Listing) LocalDigest(ctx context.Context, sampling storage.Sampling) string {
	return l.digest(ctx, sampling, false)
}

// changedFile returns the name of the one file in which two digests differ, or "".
func (l *Listing) changedFile(sampling storage.Sampling, was, is string) string {
	var plain, weighted [2]uint64
	for i, digest := range []string{was, is} {
		if _, err := fmt.Sscanf(digest, "%16x%16x", &plain[i], &weighted[i]); err != nil || was == is {
			return ""
		}
	}
	for i, file := range sampling.Choose(l.Files) {
		if uint64(i)*(plain[1]-plain[0]) == weighted[1]-weighted[0] {
			return file.Name
		}
	}
	return ""
}

// CheckContents compares saved steps, which have passed CheckSteps, with what Sample gave.
func (p Pipeline) CheckContents(saved []Step, now []Contents) error {
	for i, step := range p {
		switch was, is, l := saved[i].Contents, now[i], step.Listing; {
		case !was.differs(is):
		case l == nil:
			return refuse("the values of step %d, %s, have changed since the state was saved. %s", i+1, step.Name, cure)
		default:
			sources, change := p.sources(), "several have other contents of the same size"
			if name := cmp.Or(l.changedFile(spreadSampling(sources, len(l.Files)), was.Spread, is.Spread),
				l.changedFile(endsSampling(sources), was.Ends, is.Ends)); name != "" {
				change = fmt.Sprintf("%q has other contents of the same size", name)
			}
			return p.filesChanged(i, change)
		}
	}
	return nil
}

// innerSampling is small, since a run may open a dataset for each of very many files.
var innerSampling = storage.Sampling{Files: 4, Pieces: 4, PieceBytes: leastPieceBytes}

// InnerFiles returns the digest that a position keeps of the files of a dataset which a function
// returned. Names do not count, since they may be those of temporary copies.
func InnerFiles(listings []*Listing) string {
	var sizes, contents uint64
	sampled := true
	for _, l := range listings {
		digest := l.LocalDigest(context.Background(), innerSampling)
		sizes = random.HashAll(sizes, uint64(l.Summary.Count), uint64(l.Summary.Bytes))
		contents, sampled = random.Hash(contents, random.HashText(digest)), sampled && digest != ""
	}
	if !sampled {
		return fmt.Sprintf("%08x", uint32(sizes))
	}
	return fmt.Sprintf("%08x%08x", uint32(sizes), uint32(contents))
}

// SameFiles reports whether two results of InnerFiles agree as far as both go.
func SameFiles(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }
