// Package source holds the sources that read no files: ranges, the host's arrays and tables, and its
// generators and sequences.
//
//  1. Memory that the host owns goes no further than its source. Each fetch is a copy.
//  2. A source whose rows can be found by number is read by index, and its position is a count.
//  3. An element's key depends on its number alone.
package source
