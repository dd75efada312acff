// Package hostfn runs the host's functions for the operators that take one. It holds no operator.
//
//  1. The engine never calls the host. A WorkerPool submits tasks, which the host's threads pull.
//  2. Results come in the order of their arguments, however many calls run at once.
//  3. A call that fails is one failed element, unless the host marks it as fatal.
//  4. A function's results have one type: the declared one, or else that of the first.
//  5. A function's random words depend on the step's seed and the element's key alone.
package hostfn
