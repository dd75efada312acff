package tokenizer

import (
	"unsafe"

	"headrace/arrowio/mem"
)

// An Output collects ids in memory that can become a column's, and claims that memory as it grows.
type Output struct {
	account *mem.Account
	buffer  mem.Buffer
	ids     []int32 // Its capacity is the whole buffer.
	claimed int     // For the buffer.
	scratch int     // What has been claimed for the encoder.
}

// NewOutput returns an empty output. The caller must call Release.
func NewOutput(a *mem.Account) *Output { return &Output{account: a} }

// Len returns the number of ids so far.
func (o *Output) Len() int { return len(o.ids) }

// Reserve makes room for so many more ids.
func (o *Output) Reserve(more int) error {
	if len(o.ids)+more <= cap(o.ids) && o.buffer.Present() {
		return nil
	}
	return o.move(max(len(o.ids)+more, cap(o.ids)/2*3))
}

func (o *Output) move(capacity int) error {
	if err := o.account.Claim(4 * capacity); err != nil {
		return err
	}
	buffer, ids := mem.Make[int32](o.account, capacity)
	o.ids = ids[:copy(ids, o.ids)]
	o.buffer.Release()
	_ = o.account.Claim(-o.claimed)
	o.buffer, o.claimed = buffer, 4*capacity
	return nil
}

// room returns an empty slice over the unused memory. Whatever is appended to it must then be passed to add.
func (o *Output) room() []int32 { return o.ids[len(o.ids):] }

// add appends ids, without a copy if they lie in the room already.
func (o *Output) add(ids []int32) error {
	if len(ids) <= cap(o.room()) && unsafe.SliceData(ids) == unsafe.SliceData(o.room()) {
		o.ids = o.ids[:len(o.ids)+len(ids)]
		return nil
	}
	err := o.Reserve(len(ids))
	if err == nil {
		o.ids = append(o.ids, ids...)
	}
	return err
}

func (o *Output) addOne(id int32) error {
	err := o.Reserve(1)
	if err == nil {
		o.ids = append(o.ids, id)
	}
	return err
}

// remove takes out the ids from i to j.
func (o *Output) remove(i, j int) { o.ids = o.ids[:i+copy(o.ids[i:], o.ids[j:])] }

// claimScratch makes sure that so many bytes are claimed for the encoder's own use.
func (o *Output) claimScratch(bytes int) error {
	more := bytes - o.scratch
	if more <= 0 {
		return nil
	}
	o.scratch = bytes
	return o.account.Claim(more)
}

// Buffer returns a new reference to the ids. They are moved if most of the memory would lie unused beside them.
func (o *Output) Buffer() (mem.Buffer, error) {
	if !o.buffer.Present() || cap(o.ids) > 2*len(o.ids)+1024 {
		if err := o.move(len(o.ids)); err != nil {
			return mem.Buffer{}, err
		}
	}
	return o.buffer.Slice(0, 4*len(o.ids)), nil
}

// Release drops the output's own reference, and gives back what was claimed for the encoder.
func (o *Output) Release() {
	o.buffer.Release()
	_ = o.account.Claim(-o.scratch)
}
