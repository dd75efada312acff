// Package shuffle holds the operators that draw an order: shuffle, and sample.
//
//  1. The order is a permutation of each window that depends on the seed, the epoch, the pass, the shard and
//     the window's number alone. It is the same by index, in memory and on a disk.
//  2. Gathering by column, deferred columns and list views only change what is copied, and when.
//  3. A window reserves its memory, and fails by name if that does not fit. A whole input spills to a disk instead.
package shuffle
