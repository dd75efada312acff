// Package transform holds the operators that take one input and keep its order: those that change, test,
// count or repeat elements, and those that only affect how a pipeline runs.
//
//  1. None holds elements back, so a position is the input's, with at most a count or two. Only scan and
//     unique remember more, and a restore reads some of their input again.
//  2. Expressions give the same values however their rows are cut into jobs, since a draw depends on
//     the element's key.
//  3. Map, and the steps that embed a Predicate, run either expressions or a function of the host's.
package transform
