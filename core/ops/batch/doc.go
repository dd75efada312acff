// Package batch holds the operators that group elements and take groups apart: batch, padded_batch,
// bucket_by_sequence_length, batch_by_budget, pack, unbatch and collate. The kernels that pad and pack are in
// core/ragged.
//
//  1. A group is filled from good elements. A failed one is passed on as soon as it comes.
//  2. A position is the input's at a point from which the step can begin again, and a count of what it has
//     given since. A restore makes those outputs again and drops them.
//  3. The elements that wait for a group reserve their memory, and fail by name if that does not fit.
package batch
