package codec

import "encoding/binary"

const ogg format = "Ogg"

// An oggPage holds parts of packets (RFC 3533).
type oggPage struct {
	start, end             int
	continues, first, last bool // It goes on with a packet; it begins its stream; it ends it.
	granule                int  // The time at the end of the last packet that ends in it.
	serial, sequence       uint32
	sizes, body            []byte // A part of under 255 bytes ends its packet.
}

const oggHeaderSize = 27

func oggPageAt(data []byte, at int) (oggPage, error) {
	h := data[at:]
	if len(h) >= 5 && !hasAt(h, 0, "OggS\x00") {
		return oggPage{}, ogg.corrupt("there is no page at byte %d", at)
	} else if len(h) < oggHeaderSize || len(h) < oggHeaderSize+int(h[26]) {
		return oggPage{}, ogg.truncated(data)
	}
	le := binary.LittleEndian
	p := oggPage{
		start: at, continues: h[5]&1 != 0, first: h[5]&2 != 0, last: h[5]&4 != 0,
		granule: int(le.Uint64(h[6:])), serial: le.Uint32(h[14:]), sequence: le.Uint32(h[18:]), sizes: h[oggHeaderSize:][:h[26]],
	}
	body := at + oggHeaderSize + len(p.sizes)
	p.end = body
	for _, size := range p.sizes {
		p.end += int(size)
	}
	if p.end > len(data) {
		return oggPage{}, ogg.truncated(data)
	}
	p.body = data[body:p.end]
	return p, nil
}

var noChecksum [4]byte

func (p *oggPage) check(data []byte) error {
	crc, page := crcOgg(), data[p.start:p.end]
	if crc.update(crc.update(crc.update(0, page[:22]), noChecksum[:]), page[26:]) != binary.LittleEndian.Uint32(page[22:]) {
		return ogg.corrupt("the page at byte %d fails its checksum", p.start)
	}
	return nil
}

// oggPackets reads the packets of one stream, past the pages of any others. A copy goes on from the same place.
type oggPackets struct {
	data    []byte
	page    oggPage // Without the parts that have been read.
	checked bool    // The pages' checksums are known to be right.
}

// next returns nil at the stream's end.
func (r *oggPackets) next() (packet []byte, err error) {
	for {
		size, parts, ended := 0, 0, false
		for ; parts < len(r.page.sizes) && !ended; parts++ {
			size, ended = size+int(r.page.sizes[parts]), r.page.sizes[parts] < 255
		}
		if packet != nil {
			packet = append(packet, r.page.body[:size]...)
		} else if parts > 0 {
			packet = r.page.body[:size:size] // With no room, so that append never writes to the file.
		}
		r.page.sizes, r.page.body = r.page.sizes[parts:], r.page.body[size:]
		switch {
		case ended || r.page.last && packet == nil:
			return packet, nil
		case r.page.last:
			return nil, ogg.corrupt("its last packet is not whole")
		}
		if err := r.turnPage(packet != nil); err != nil {
			return nil, err
		}
	}
}

func (r *oggPackets) turnPage(withinPacket bool) error {
	for at := r.page.end; ; {
		p, err := oggPageAt(r.data, at)
		if err == nil && !r.checked {
			err = p.check(r.data)
		}
		if at = p.end; err != nil {
			return err
		} else if p.serial != r.page.serial {
			continue
		}
		if p.sequence != r.page.sequence+1 || p.continues != withinPacket {
			return ogg.corrupt("a page is missing before byte %d", p.start)
		}
		r.page = p
		return nil
	}
}
