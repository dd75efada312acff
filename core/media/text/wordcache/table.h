// The table of a word cache. cache.go describes it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  WORDCACHE_BATCH = 2048,  // The most words in one look-up.
  WORDCACHE_LONGEST = 512, // The most bytes, and the most ids, of a word that is kept.
  WORDCACHE_OVERRUN = 16,  // How many ids a copy may write, or read, beyond its end.
  WORDCACHE_SLACK = 272,   // The room that a look-up needs beyond its ids.
};

typedef struct {
  uint64_t key[2];
  int32_t value[4];
} wordcache_entry;

typedef struct {
  wordcache_entry *entries;
  int32_t *arena;
  uint32_t bits; // There are 1 << bits entries.
  uint32_t used; // Of the entries.
  uint32_t arena_size, arena_used;
} wordcache_table;

// What a look-up leaves to be done. A miss is a word that the table lacks, and a gap is one of its occurrences.
typedef struct {
  int32_t words, ids, misses, gaps; // How many were read, written, and found.
  int32_t wanted;                   // The room that the next word needs, if there was not enough.
  int32_t miss_start[WORDCACHE_BATCH], miss_end[WORDCACHE_BATCH], miss_entry[WORDCACHE_BATCH];
  int32_t gap_place[WORDCACHE_BATCH], gap_miss[WORDCACHE_BATCH];
  int32_t bounds[WORDCACHE_BATCH + 1]; // The caller's answer: where each miss's ids lie.
} wordcache_batch;

bool wordcache_has_avx2(void);

// Writes the ids of the words that the table has, end to end, until the words or the room run out.
// Returns false if a word does not lie within the text.
bool wordcache_look_up(wordcache_table *table, wordcache_batch *batch, const uint8_t *text, size_t size,
                       const int32_t *starts, const int32_t *ends, size_t count, int32_t *out, size_t room, bool avx2);

// Stores the ids of a batch's misses, and opens the gaps in out to put them there. They take shift ids in all.
void wordcache_fill(wordcache_table *table, const wordcache_batch *batch, const uint8_t *text, const int32_t *ids,
                    int32_t *out, size_t shift);

// Copies the words of a table to an empty one that is larger.
void wordcache_move(wordcache_table *to, const wordcache_table *from);

// Forgets the words that are in the arena.
void wordcache_empty_arena(wordcache_table *table);
