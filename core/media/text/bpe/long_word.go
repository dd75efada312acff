package bpe

// mergeLong merges a word of any length in place, in n log n time, and returns how many symbols are left.
func (t *mergeTable) mergeLong(symbols []int32) int {
	const gone = -1
	n := int32(len(symbols))
	// A merge takes one candidate and adds at most two, so there are never more than 2n.
	next, previous, candidates := make([]int32, n), make([]int32, n), make(queue, 0, 2*n)
	offer := func(left int32) {
		if left >= 0 && next[left] < n {
			if rank := t.rank(symbols[left], symbols[next[left]]); rank != noRank {
				candidates.push(rank<<32 | uint64(left))
			}
		}
	}
	for i := range n {
		next[i], previous[i] = i+1, i-1
		offer(i)
	}
	for len(candidates) > 0 {
		best := candidates.pop()
		rank, left := best>>32, int32(best)
		right := next[left]
		if symbols[left] == gone || right == n || t.rank(symbols[left], symbols[right]) != rank {
			continue
		}
		symbols[left], symbols[right] = t.merged[rank], gone
		if next[left] = next[right]; next[left] < n {
			previous[next[left]] = left
		}
		offer(previous[left])
		offer(left)
	}
	left := 0
	for i := int32(0); i < n; i = next[i] {
		symbols[left] = symbols[i]
		left++
	}
	return left
}

// A queue is a binary heap with the least value on top. Package container/heap would allocate for each value.
type queue []uint64

func (q *queue) push(value uint64) {
	*q = append(*q, value)
	q.rise(len(*q)-1, value)
}

func (q queue) rise(i int, value uint64) {
	for ; i > 0 && q[(i-1)/2] > value; i = (i - 1) / 2 {
		q[i] = q[(i-1)/2]
	}
	q[i] = value
}

// pop sinks the hole at the top to a leaf, and fills it with the last value, which seldom rises far.
func (q *queue) pop() uint64 {
	heap, last := *q, len(*q)-1
	top, hole := heap[0], 0
	for child := 1; child < last; child = 2*hole + 1 {
		child += int((heap[child+1] - heap[child]) >> 63)
		heap[hole], hole = heap[child], child
	}
	heap.rise(hole, heap[last])
	*q = heap[:last]
	return top
}
