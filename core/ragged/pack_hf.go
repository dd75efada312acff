package ragged

// writeModelInputs writes one row in the style HuggingFace.
//
// A model shifts the labels itself, so they are the tokens, but for the first of each piece, which
// would be predicted from the document before it. It finds a new document wherever a position is not
// one more than the last. The padding counts as one document, not one for each token, since kernels
// for sequences of varying length pay for each.
func (p *Packer) writeModelInputs(ids, positions, labels []int64, pieces []Piece) {
	widen := wideners[p.Token.Kind]
	for i := range pieces {
		n := pieces[i].Len
		if widen(ids, pieces[i].tokens) < n {
			ids[n-1] = *p.packing.EOS
		}
		countUp(positions[:n])
		copy(labels, ids[:n])
		labels[0] = noLabel
		ids, positions, labels = ids[n:], positions[n:], labels[n:]
	}
	fill(ids, []int64{p.packing.Pad})
	countUp(positions)
	fill(labels, []int64{noLabel})
}

func countUp(positions []int64) {
	for i := range positions {
		positions[i] = int64(i)
	}
}
