// Package core is the engine: what an operator is written against, and the iterator that runs a dataset.
//
// A dataset is a graph of [Node] values, each with an [Op]. A run opens each step in a [Scope], and gets a
// [Stream]. Four ideas explain the rest:
//
//   - Streams pass a [Chunk] at a time: many elements, or one batch, or one failed element.
//   - [Parallel] is the one parallel stage. A step gives it jobs, and gets their output in order.
//   - A [Position] is where a stream resumes. Each chunk has a [Mark], which gives the position after
//     any of its elements, so no stage is ever asked for its state.
//   - Each example has a [Tag]: the key behind its random draws, and its origin for errors.
//
// The contract, which package optest checks of an operator:
//
//  1. Output depends on plan, seed, epoch and input alone. Where chunks begin and end is arbitrary.
//  2. Opening a step at a position that one of its marks gave yields exactly the elements that followed.
//  3. A failed record is an element like any other, until it reaches the consumer.
//  4. Every blocking call watches its Scope's context, and every goroutine belongs to a [Group].
//  5. What the consumer waits for is always made; all other work yields to the memory limit.
//
// A function that "consumes" or "takes over" a value must release it. One that "borrows" it must not.
//
// A file's name begins with the idea that it belongs to: chunk, stream, position, tag, parallel, node,
// scope, host or iterator. The packages that core imports know nothing of chunks or nodes:
//
//	random      hashes and permutations
//	state       the format of a saved state, and the checks that one fits
//	admission   the memory limit
//	tune        budgets, statistics and the tuner
//	traits      what an operator says of itself
//	explain     advice from a run's statistics
//	launcher    ranks, from a launcher's variables
package core
