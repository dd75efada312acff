// Package remote runs a dataset in other processes, as on_ray does. It knows nothing of Ray: the host
// carries requests to its actors, and messages back.
//
//	consumer:  ... → OnRay, with a receiver for each actor
//	actor:     the same plan → ActorShare → Send
//
// Its contract:
//  1. Each actor runs one share, as rewrite.ShareOf builds it, with the consumer's seed and epoch.
//  2. The consumer keeps every share's position, so replacing a lost actor is an ordinary restore.
//  3. Both sides run the same build, and no message is stored, so the wire form may change.
//
// A message is one row of Type, which a host can pass on without looking inside:
//
//	tokens   the host's token for each failure of its functions, which it swaps for the receiver's
//	bytes    | Arrow IPC messages | the footer, in JSON | the footer's length, 8 bytes |
//
// Each chunk is two record batches: its data and its tags.
package remote
