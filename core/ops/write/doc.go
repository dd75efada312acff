// Package write holds the steps that store their input as files: write_parquet, write_webdataset and write_tokens.
//
// Each writes all of its input when it is first asked for an element, and then yields {"file", "records"} for
// each file. They keep these rules:
//
//  1. The files, in the order of their names, hold the input's examples in order. Batches are taken apart.
//  2. Where a file ends, and every byte of it, is the same under any threads and chunks.
//  3. Any failure ends the run, and leaves the folder marked as unfinished or else as it was. See package fileset.
//  4. They have no position to resume from.
package write
