// Keys and entries, as the table and its hot loops share them.
#pragma once

#include <string.h>

#include "table.h"

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(x) __builtin_expect(!!(x), 1)

typedef wordcache_entry entry;

enum {
  SHORT = 15,     // The most bytes of a word that is its own key.
  INLINE_IDS = 4, // The most ids in an entry.
  BLOCK = 64,     // The words between prefetching a line of the table and reading it.
};

// The top four bits of key[1] are not part of the key. They hold the count of inline ids, or this flag.
#define ELSEWHERE (UINT64_C(8) << 60)
#define COUNT_BITS (UINT64_C(7) << 60)

typedef struct {
  uint64_t low, high;
} key;

// The words text[starts[i]:ends[i]].
typedef struct {
  const uint8_t *text;
  size_t size;
  const int32_t *starts, *ends;
} words;

// A block that is not full ends with a key that no entry has.
typedef struct {
  key keys[BLOCK + 1];
  uint32_t homes[BLOCK]; // The offset in the table of each key's own line.
} __attribute__((aligned(64))) block;

// The hash multiplies the halves of each word of a key, after adding these. Vectors can do that too.
static const uint32_t salts[] = {0x9e3779b9, 0x85ebca6b, 0xc2b2ae35, 0x7feb352d};

INLINE uint32_t home_mask(const wordcache_table *t) { return (sizeof(entry) << t->bits) - 2 * sizeof(entry); }

INLINE uint32_t home_of(key k, uint32_t mask) {
  uint64_t hash = (uint64_t)((uint32_t)k.low + salts[0]) * ((uint32_t)(k.low >> 32) + salts[1]) ^
                  (uint64_t)((uint32_t)k.high + salts[2]) * ((uint32_t)(k.high >> 32) + salts[3]);
  return (hash ^ hash >> 32) & mask;
}

INLINE entry *entry_at(const entry *entries, uint32_t offset) { return (entry *)((char *)entries + offset); }

// Sets the keys and homes of the words from first to count. Returns false if one is not in the text.
typedef bool preparer(block *to, const words *w, uint32_t mask, size_t first, size_t count);

// Writes the ids of the words from first on, while they are short and first in their lines, and returns where it stops.
// It prefetches a later block's lines. Ids in the arena are copied only up to spare, so that the rest still fit.
typedef size_t copier(const wordcache_table *t, const block *b, const block *later, size_t first, int32_t **out,
                      const int32_t *spare);

preparer wordcache_prepare, wordcache_prepare_avx2;
copier wordcache_copy_hits, wordcache_copy_hits_avx2;
