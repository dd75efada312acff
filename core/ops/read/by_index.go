package read

import (
	"errors"
	"path"
	"slices"
	"strings"

	"headrace/arrowio/formats"
	"headrace/arrowio/storage"
	"headrace/arrowio/storage/offsets"
	"headrace/arrowio/storage/readahead"
	"headrace/core"
	"headrace/core/ops"
)

// A read at a random place in a local file costs about as much as streaming and shuffling this many bytes.
const worthALocalRead = 512

const (
	heldBytes        = core.TagBytes + 8 // What a record takes in memory beside its data.
	mostHeldBytes    = 1 << 30           // Of local files. More would keep the first element waiting too long.
	mostOffsetsBytes = 64 << 20          // That a pass keeps in memory, for local files.
	remoteRecords    = 10                // In a job. Each is a request.
)

var compressedNames = []string{".gz", ".tgz", ".zst", ".zstd", ".tzst", ".zz", ".z", ".zlib"}

// MaySeek implements rewrite.SeekingReader.
func (f *Files) MaySeek() bool {
	_, seeks := f.format.(formats.RandomAccess)
	return seeks && !slices.ContainsFunc(f.files, func(file storage.File) bool {
		return !file.Seekable() || slices.Contains(compressedNames, strings.ToLower(path.Ext(file.Name)))
	})
}

// FindIndex implements rewrite.SeekingReader.
func (f *Files) FindIndex(s *core.Scope, rank core.RankShare) (*core.Index, func(), error) {
	if len(f.files)*min(f.cycle(), len(f.files)) > mostOrderEntries {
		return nil, nil, nil
	}
	pieces, err := f.locatedPieces(s, rank)
	if errors.Is(err, formats.ErrCannotSeek) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	index, release := f.indexOf(s, pieces, f.cycle(), s.Optimize)
	return index, release, nil
}

// indexOf returns the index of some located pieces, in an interleaver's order. It returns nil if they have no records,
// or if a shuffle may hold them and would be faster for that.
func (f *Files) indexOf(s *core.Scope, pieces []filePart, cycle int, mayHold bool) (_ *core.Index, release func()) {
	var records, bytes, longest int64
	tables := make([]*offsets.Table, len(f.files))
	for _, piece := range pieces {
		t := f.counter.Offsets(piece.file)
		if tables[piece.file] = t; t == nil { // Another pass has just found it wrong.
			return nil, nil
		}
		n := piece.end - piece.first
		bytes += int64(float64(f.files[piece.file].Size) * float64(n) / float64(max(t.Records, n, 1)))
		records, longest = records+n, max(longest, t.Longest)
	}
	remote := slices.ContainsFunc(f.files, storage.File.Remote)
	if records == 0 || mayHold && betterInMemory(s, records, bytes, remote) {
		return nil, nil
	}
	budget := min(s.MemoryLimit/16, mostOffsetsBytes)
	if remote {
		budget = s.MemoryLimit / 8
	}
	r := f.newRecordReader(s, tables, budget/int64(max(s.Streams, 1)))
	index := &core.Index{Len: records, Locate: newRecordOrder(pieces, cycle).locate}
	index.Fetch, index.RowBytes = r.fetch, int(bytes/records)
	r.data.Mapped = f.mapFiles(s, index.RowBytes)
	if index.Waits = index.RowBytes >= core.LargeElement; remote {
		index.RemoteRows = min(max(ops.FetchBytes*4/(index.RowBytes+1), 1), remoteRecords)
	}
	if longest > max(8*int64(index.RowBytes), s.JobBytes()/4) {
		index.SizeOf = r.sizeOf
	}
	return index, r.close
}

// betterInMemory reports whether records are so small and few that it is faster to stream them all into a shuffle's memory.
func betterInMemory(s *core.Scope, records, bytes int64, remote bool) bool {
	held, room := bytes+records*heldBytes, s.MemoryLimit/int64(max(s.Streams, 1))
	if remote {
		return bytes/records < readahead.WorthARequest && held <= room
	}
	return bytes/records < worthALocalRead && held <= min(room/4, mostHeldBytes)
}

// locatedPieces returns the pieces of files that the scope's pass reads, once their offsets are known.
func (f *Files) locatedPieces(s *core.Scope, rank core.RankShare) ([]filePart, error) {
	if s.RankShare == nil {
		if err := f.locate(s, rank, f.allFiles()); err != nil {
			return nil, err
		}
		order := ops.Consecutive(0, len(f.parts))
		if locate := f.order(s); locate != nil {
			locate(order)
		}
		pieces := make([]filePart, len(order))
		for i, number := range order {
			pieces[i] = f.counted(f.parts[number])
		}
		return pieces, nil
	}
	if err := f.count(s, *s.RankShare, false); err != nil {
		return nil, err
	}
	all := f.Records()
	first, n := int64(0), all
	for share := s.RankShare; share != nil; share = share.Then {
		first, n = first+share.First(n), share.Of(n)
	}
	pieces := f.run(s, first, n)
	files := make([]int, len(pieces))
	for i, piece := range pieces {
		files[i] = piece.file
	}
	err := f.locate(s, core.RankShare{World: 1}, files)
	if err == nil && f.Records() != all {
		err = core.Errorf(core.DataError, "%s or a file beside it no longer has the number of records that were counted in it, so the "+
			"ranks' shares would be wrong. Call write_index() again. Then build the dataset anew.", f.files[files[0]].Path)
	}
	return pieces, err
}
