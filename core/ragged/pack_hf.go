package ragged

import "headrace/arrowio/mem"

// writeModelInputs writes one row in the style HuggingFace.
//
// A model shifts the labels itself, so they are the tokens or the given ones, but for the first of each piece, which
// would be predicted from the document before it. It finds a new document wherever a position is not
// one more than the last. The padding counts as one document, not one for each token, since kernels
// for sequences of varying length pay for each.
func (p *Packer) writeModelInputs(ids, positions, labels []int64, pieces []Piece) {
	tokens, given := &p.columns[0], p.packing.givenLabels()
	widen := wideners[tokens.item.Kind]
	for i := range pieces {
		n := pieces[i].Len
		if widen(ids, pieces[i].tokens) < n {
			widen(ids[n-1:], mem.Borrow(tokens.eos))
		}
		countUp(positions[:n])
		if given < 0 {
			copy(labels, ids[:n])
		} else if c := &p.columns[given]; wideners[c.item.Kind](labels, *pieces[i].part(given)) < n {
			widenTokens[int64](labels[n-1:], mem.Borrow(c.eos))
		}
		labels[0] = noLabel
		ids, positions, labels = ids[n:], positions[n:], labels[n:]
	}
	var pad [1]int64
	widen(pad[:], mem.Borrow(tokens.pad))
	fill(ids, pad[:])
	countUp(positions)
	fill(labels, []int64{noLabel})
}

func countUp(positions []int64) {
	for i := range positions {
		positions[i] = int64(i)
	}
}
