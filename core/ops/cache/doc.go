// Package cache holds the cache operator, in memory and on disk. The files' format is core/diskcache's.
//
//  1. A warm cache and a cold one give the same elements and positions.
//  2. A cache on disk finds its entry by a fingerprint of the steps before it, whose form must never change.
//     Whatever else the elements depend on is kept in the entry, and checked when a pass begins.
//  3. No entry is overwritten beneath a reader. One that is out of date is passed over.
//  4. Nothing is kept once a file whose records were read has proved corrupt.
package cache
