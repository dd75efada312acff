// Package combine holds the operators that read several datasets: zip, concatenate, sample_from_datasets and
// choose_from_datasets, whose inputs the plan gives, and interleave, flat_map and group_by_window, whose function
// returns them.
//
//  1. The order does not depend on how far any input has run ahead.
//  2. An element's key is derived from its input's number or its parent's key, so a record that arrives by two
//     paths draws differently on each.
//  3. The output has one type. Where the plan cannot tell it, the first element fixes it.
//  4. Streams that are open together divide the memory limit.
package combine
