package webdataset

import (
	"bytes"
	"fmt"
)

// What is kept of a compressed shard's members, so that a link to one need not decompress the shard
// again: any label, and larger members while there is room.
const (
	smallTarget = 64
	keptTargets = 32 << 20
)

// links resolves hard links, which tar writes for a file that it has stored under another name.
//
// A second reader trails the scan and notes where each member is. It starts at the first link, so
// shards without links cost nothing, and it starts from the top, so links work after a restore.
type links struct {
	shard    *shard
	trail    *archive
	targets  map[string]target
	kept     int
	reread   *input // For targets in a compressed shard that were not kept.
	rereadTo int64
}

type target struct {
	offset, size int64
	data         []byte
}

func (l *links) close() {
	if l.trail != nil {
		l.trail.close()
	}
	if l.reread != nil {
		l.reread.close()
	}
}

// resolve returns a memberRef of b for the data that a link stands for.
func (l *links) resolve(b *block, link *member, sample []memberRef) (_ memberRef, err error) {
	if err := l.catchUp(link.start); err != nil {
		return memberRef{}, err
	}
	t, found := l.targets[string(link.link)]
	switch {
	case !found:
		return memberRef{}, fmt.Errorf("the member %q is a hard link to %q, which is not a file earlier in the archive. "+
			"Write the archive with `tar --hard-dereference`", link.name, link.link)
	case t.size == 0:
		return memberRef{place: inStaged}, nil
	}
	if err := b.checkSize(sample, link.name, t.size); err != nil {
		return memberRef{}, err
	}
	if b.countedBytes += t.size; l.trail.plain && t.data == nil {
		return memberRef{place: inFile, offset: t.offset, size: t.size}, nil
	}
	at := len(b.staged.Bytes)
	if t.data != nil {
		b.staged = b.staged.Resize(l.shard.account, at+len(t.data))
		copy(b.staged.Bytes[at:], t.data)
		return memberRef{place: inStaged, offset: int64(at), size: t.size}, nil
	}
	if l.reread != nil && t.offset < l.rereadTo {
		l.reread.close()
		l.reread = nil
	}
	if l.reread == nil {
		if l.reread, err = openInput(l.shard.account, l.shard.file, l.shard.codec, t.offset); err != nil {
			return memberRef{}, err
		}
	}
	l.rereadTo = t.offset + t.size
	return memberRef{place: inStaged, offset: int64(at), size: t.size}, l.trail.explain(l.reread.appendTo(&b.staged, t.offset, t.size))
}

// catchUp notes the members that start before end.
func (l *links) catchUp(end int64) (err error) {
	if l.trail == nil {
		if l.trail, err = l.shard.archiveAt(0); err != nil {
			return err
		}
		l.targets = map[string]target{}
	}
	for m := l.trail; m.position < end; {
		if err := m.next(); err != nil {
			return m.explain(err)
		}
		switch m.kind {
		case regular:
			t := target{offset: m.offset, size: m.size}
			if m.size <= smallTarget || !m.plain && m.size <= min(maxExtended, int64(keptTargets-l.kept)) {
				data, err := m.peek(m.offset, int(m.size))
				if err != nil {
					return m.explain(err)
				}
				t.data, l.kept = bytes.Clone(data), l.kept+len(data)
			}
			l.targets[string(m.name)] = t
		case hardLink:
			if t, found := l.targets[string(m.link)]; found {
				l.targets[string(m.name)] = t
			}
		}
	}
	return nil
}
