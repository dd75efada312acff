#ifndef HEADRACE_POOL_H
#define HEADRACE_POOL_H

#include <stddef.h>

/* Returns at least `size` bytes, 64-byte aligned and not zeroed, or NULL. The block is a pinned one
   only with `prefer_pinned`. With more than `max_idle` bytes idle, a large new block takes the place
   of idle ones, so the pool does not grow. */
void *pool_alloc(size_t size, int prefer_pinned, size_t max_idle, size_t *capacity);

/* What the owner of a block notes in its header, which spares a call from Go for every buffer. */
typedef struct {
  int delivered; /* The host has it, and a forked child may read it. Kept only for pinned blocks. */
} pool_marks;

#define POOL_MARKS_BEFORE 24 /* The block's data. */

/* Returns a block. Never enters Go, and does nothing in a forked child. */
void pool_free(void *data);

/* Frees the blocks that have lain idle since the previous sweep, and returns the bytes left. */
size_t pool_sweep(void);

void pool_usage(size_t *live, size_t *idle);

/* Keeps the mapping that contains `address` from being unmapped, or shared with a forked child.
   Returns 0 if there is none. */
int pool_pin(const void *address, void **base, size_t *size);

/* Undoes one pool_pin. Returns 0 if `base` is not pinned. */
int pool_unpin(const void *base);

#endif
