package parquet

// seek passes over the pages of a repeated column that lie before a row, if the file has an offset
// index. Without one, they must be decompressed to count their rows. The index is only an aid, so
// one that cannot be read is left alone.
func (c *columnChunk) seek(row int64) {
	if c.flat() || row == 0 || c.indexSize == 0 || c.indexOffset <= 0 || int64(c.indexSize) > min(c.end, int64(c.limits.MaxRecordBytes)) {
		return
	}
	data := make([]byte, c.indexSize)
	if _, err := c.file.ReadAt(data, c.indexOffset); err != nil {
		return
	}
	var target seekTarget
	w := newThriftReader(data)
	w.fields(func(id int64) {
		if id == indexPages {
			w.items(func() {
				if next := readSeekTarget(w); target.row < next.row && next.row <= row {
					target = next
				}
			})
		}
	})
	if w.err == nil {
		c.seekTarget = target
	}
}

// A seekTarget is a page that starts with a row.
type seekTarget struct{ offset, row int64 }

func readSeekTarget(w *thriftReader) (l seekTarget) {
	w.fields(func(id int64) {
		switch id {
		case locationOffset:
			l.offset = w.integer()
		case locationFirstRow:
			l.row = w.integer()
		}
	})
	return l
}
