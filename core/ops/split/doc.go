// Package split holds the operators that keep one of several disjoint parts of their input.
//
//  1. An element's part depends on its place alone, so processes that never talk agree on it. Each
//     operator therefore refuses an input whose order could differ between them.
//  2. A failed element has a place like any other, and only its own part sees it.
//  3. split_by_rank has the same position on every rank. rewrite.FollowRanks tracks how far that lasts.
package split
