// Package ops holds what sources and operators are built from. The operators are in the packages beneath it.
//
// The contract of every operator:
//  1. It is a struct in a file of its own, whose JSON fields are its arguments in a plan.
//  2. It implements core.Op. Traits says what kind of step it is, Describe checks the arguments and gives the
//     type and length, and Open starts a stream at a position.
//  3. Its comment gives the form of its position. Saved states depend on that, so it cannot change.
//  4. Its output does not depend on where its input's chunks begin and end, nor on timing.
//  5. A failed element keeps its place in the stream, unless the operator's purpose is to drop it.
//  6. It learns about other steps from their traits and properties, never from their types or names. No package
//     of operators imports another.
package ops
