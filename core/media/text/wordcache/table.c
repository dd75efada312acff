#include "table.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline)) // So that a hot loop has all the registers.
#define LIKELY(x) __builtin_expect(!!(x), 1)

typedef wordcache_entry entry;

enum {
  SHORT = 15,     // The most bytes of a word that is its own key.
  INLINE_IDS = 4, // The most ids in an entry.
  GROUP = 8,      // The entries that may hold a word.
  BLOCK = 64,     // The words whose lines of the table are prefetched together, one block before they are read.
  PENDING = -1,   // In the place of a count of ids: they will come with wordcache_fill.
};

_Static_assert(WORDCACHE_SLACK >= BLOCK * INLINE_IDS + WORDCACHE_OVERRUN, "a block's inline ids are written unchecked");

// The top four bits of key[1] are not part of the key. They hold the count of inline ids, or this flag.
#define ELSEWHERE (UINT64_C(8) << 60)
#define COUNT_BITS (UINT64_C(7) << 60)

typedef struct {
  uint64_t low, high;
} key;

INLINE uint64_t load(const uint8_t *p) {
  uint64_t word;
  return memcpy(&word, p, sizeof word), word;
}

INLINE uint64_t mix(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// The first of the two entries in a key's own cache line.
INLINE entry *home_of(const wordcache_table *t, key k) {
  return (entry *)((char *)t->entries + (mix(k.low, k.high) & ((sizeof(entry) << t->bits) - 2 * sizeof(entry))));
}

#define BYTES(n) ((n) >= 8 ? ~UINT64_C(0) : (n) <= 0 ? 0 : (UINT64_C(1) << (8 * (n) & 63)) - 1)
#define EACH_SIZE(f) {f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)}
#define HIGH_BYTES(n) BYTES(n - 8)
#define SIZE_BYTE(n) ((uint64_t)n << 56)
static const struct {
  uint64_t low[SHORT + 1], high[SHORT + 1], size[SHORT + 1];
} key_parts = {EACH_SIZE(BYTES), EACH_SIZE(HIGH_BYTES), EACH_SIZE(SIZE_BYTE)};

// Reads 16 bytes, whatever the size.
INLINE key short_key(const uint8_t *word, size_t size) {
  return (key){load(word) & key_parts.low[size], (load(word + 8) & key_parts.high[size]) | key_parts.size[size]};
}

static key any_key(const uint8_t *word, size_t size) {
  if (size <= SHORT) {
    uint8_t padded[SHORT + 1] = {0};
    return short_key(memcpy(padded, word, size), size);
  }
  uint64_t hash = mix(load(word + size - 16), load(word + size - 8));
  for (size_t i = 0; i + 16 < size && size <= WORDCACHE_LONGEST; i += 16) hash = mix(load(word + i) ^ hash, load(word + i + 8));
  return (key){hash, size};
}

INLINE key key_of(const entry *e) { return (key){e->key[0], e->key[1] & ~(ELSEWHERE | COUNT_BITS)}; }
INLINE bool is_pending(const entry *e) { return e->key[1] & ELSEWHERE && e->value[1] == PENDING; }

// A group is aligned, as the table is.
INLINE entry *neighbour(entry *home, size_t i) { return (entry *)((uintptr_t)home ^ i * sizeof(entry)); }

// Returns the entry with a key, or else the first empty one of its group, or NULL.
INLINE entry *probe(entry *home, key k) {
  for (size_t i = 0; i < GROUP; i++) {
    entry *e = neighbour(home, i);
    key held = key_of(e);
    if ((held.low == k.low && held.high == k.high) || !held.high) return e;
  }
  return NULL;
}

// Whether an entry with a long word's hash and size is that word's.
INLINE bool holds(const wordcache_table *t, const wordcache_batch *b, const entry *e, const uint8_t *text,
                  const uint8_t *word, size_t size) {
  const void *held = is_pending(e) ? (const void *)(text + b->miss_start[e->value[0]]) : t->arena + e->value[0] + e->value[1];
  return !memcmp(held, word, size);
}

INLINE void add_gap(wordcache_batch *b, int32_t miss, ptrdiff_t place) {
  b->gap_place[b->gaps] = place;
  b->gap_miss[b->gaps++] = miss;
}

// Looks up any word. Returns how many ids it wrote at out[place], or -1 if they do not fit.
INLINE int look_further(wordcache_table *t, wordcache_batch *b, const uint8_t *text, int32_t start, int32_t end, key k,
                        entry *home, int32_t *out, size_t place, size_t room) {
  size_t size = end - start;
  if (!size) return 0;
  entry *e = size <= WORDCACHE_LONGEST ? probe(home, k) : NULL;
  if (e && e->key[1] && (size <= SHORT || holds(t, b, e, text, text + start, size))) {
    if (is_pending(e)) return add_gap(b, e->value[0], place), 0;
    int count = e->key[1] >> 60;
    if (e->key[1] & ELSEWHERE) {
      count = e->value[1];
      if (place + count + WORDCACHE_SLACK > room) return b->wanted = count + WORDCACHE_SLACK, -1;
      for (int i = 0; i < count; i += WORDCACHE_OVERRUN)
        memcpy(out + place + i, t->arena + e->value[0] + i, WORDCACHE_OVERRUN * sizeof *out);
    } else {
      memcpy(out + place, e->value, sizeof e->value);
    }
    if (e != home && !is_pending(home)) {
      entry displaced = *home;
      *home = *e, *e = displaced;
    }
    return count;
  }

  int32_t miss = b->misses++;
  b->miss_start[miss] = start, b->miss_end[miss] = end, b->miss_entry[miss] = -1;
  add_gap(b, miss, place);
  if (size > WORDCACHE_LONGEST) return 0;
  // A full group gives up any entry that is second in its line, since those that were used last are first.
  if (!e) e = neighbour(home, (uint32_t)(start ^ miss) % GROUP | 1);
  t->used += !e->key[1];
  *e = (entry){{k.low, k.high | ELSEWHERE}, {miss, PENDING}};
  b->miss_entry[miss] = e - t->entries;
  return 0;
}

typedef struct {
  uint64_t low[BLOCK], high[BLOCK];
  entry *home[BLOCK];
} block;

// Makes the keys of a block of words, and prefetches their lines. Returns false if a word is not in the text.
APART bool prepare(block *restrict to, const wordcache_table t, const uint8_t *text, size_t size, const int32_t *starts,
                   const int32_t *ends, size_t count) {
  size_t near_end = size > SHORT ? size - SHORT : 0;
  for (size_t i = 0; i < count; i++) {
    size_t start = (uint32_t)starts[i], end = (uint32_t)ends[i];
    key k;
    if (LIKELY(end - start <= SHORT && start < near_end)) k = short_key(text + start, end - start);
    else if (start <= end && end <= size) k = any_key(text + start, end - start);
    else return false;
    to->low[i] = k.low, to->high[i] = k.high;
    __builtin_prefetch(to->home[i] = home_of(&t, k));
  }
  return true;
}

// Writes the ids of the words from i on, while they are short and first in their lines. Returns where it stops.
// Those in the arena are copied only up to spare, so that the rest of the block still fits.
APART size_t copy_hits(const block *keys, size_t i, size_t count, const int32_t *arena, int32_t **to, const int32_t *spare) {
  int32_t *out = *to;
#pragma GCC unroll 4
  for (; i < count; i++) {
    const entry *e = keys->home[i];
    uint64_t low = e->key[0] ^ keys->low[i], high = e->key[1] ^ keys->high[i];
    if (LIKELY(!(low | (high & ~COUNT_BITS)))) {
      memcpy(out, e->value, sizeof e->value);
      out += high >> 60;
    } else if (!low && high == ELSEWHERE && keys->high[i] >> 56 && (uint32_t)e->value[1] <= WORDCACHE_OVERRUN && out <= spare) {
      memcpy(out, arena + e->value[0], WORDCACHE_OVERRUN * sizeof *out);
      out += e->value[1];
    } else {
      break;
    }
  }
  *to = out;
  return i;
}

INLINE size_t block_size(size_t first, size_t count) { return count - first < BLOCK ? count - first : BLOCK; }

bool wordcache_look_up(wordcache_table *t, wordcache_batch *b, const uint8_t *text, size_t size, const int32_t *starts,
                       const int32_t *ends, size_t count, int32_t *out, size_t room) {
  block blocks[2];
  int32_t *next = out;
  size_t first = 0, i = 0;
  b->misses = b->gaps = 0, b->wanted = WORDCACHE_SLACK;
  if (!prepare(blocks, *t, text, size, starts, ends, block_size(0, count))) return false;
  for (; first < count && (size_t)(next - out) + WORDCACHE_SLACK <= room; first += i, i = 0) {
    const block *keys = &blocks[first / BLOCK % 2];
    size_t n = block_size(first, count), later = first + n;
    if (later < count && !prepare(&blocks[later / BLOCK % 2], *t, text, size, starts + later, ends + later, block_size(later, count)))
      return false;
    for (; (i = copy_hits(keys, i, n, t->arena, &next, out + room - WORDCACHE_SLACK)) < n; i++) {
      int written = look_further(t, b, text, starts[first + i], ends[first + i], (key){keys->low[i], keys->high[i]},
                                 keys->home[i], out, next - out, room);
      if (written < 0) goto full;
      next += written;
    }
  }
full:
  b->words = first + i, b->ids = next - out;
  return true;
}

static void store(wordcache_table *t, entry *e, const uint8_t *word, size_t size, const int32_t *ids, size_t count) {
  if (size <= SHORT && count <= INLINE_IDS) {
    e->key[1] = key_of(e).high | (uint64_t)count << 60;
    memcpy(e->value, ids, sizeof e->value);
    return;
  }
  size_t kept = size > SHORT ? size : 0, needed = count + (kept + 3) / 4;
  if (count > WORDCACHE_LONGEST || t->arena_used + needed + WORDCACHE_OVERRUN > t->arena_size) {
    *e = (entry){0}, t->used--;
    return;
  }
  e->value[0] = t->arena_used, e->value[1] = count;
  memcpy(t->arena + t->arena_used, ids, count * sizeof *ids);
  memcpy(t->arena + t->arena_used + count, word, kept);
  t->arena_used += needed;
}

void wordcache_fill(wordcache_table *t, const wordcache_batch *b, const uint8_t *text, const int32_t *ids, int32_t *out,
                    size_t shift) {
  const int32_t *bounds = b->bounds;
  for (int32_t miss = 0; miss < b->misses; miss++) {
    if (b->miss_entry[miss] < 0) continue;
    entry *e = &t->entries[b->miss_entry[miss]];
    if (is_pending(e) && e->value[0] == miss)
      store(t, e, text + b->miss_start[miss], b->miss_end[miss] - b->miss_start[miss], ids + bounds[miss],
            bounds[miss + 1] - bounds[miss]);
  }
  size_t end = b->ids;
  for (int32_t gap = b->gaps; gap--;) {
    size_t place = b->gap_place[gap], miss = b->gap_miss[gap], count = bounds[miss + 1] - bounds[miss];
    memmove(out + place + shift, out + place, (end - place) * sizeof *out);
    shift -= count, end = place;
    memcpy(out + place + shift, ids + bounds[miss], count * sizeof *out);
  }
}

void wordcache_move(wordcache_table *to, const wordcache_table *from) {
  for (const entry *old = from->entries; old < from->entries + ((size_t)1 << from->bits); old++) {
    entry *e = old->key[1] ? probe(home_of(to, key_of(old)), key_of(old)) : NULL;
    if (e && !e->key[1]) *e = *old, to->used++;
  }
  memcpy(to->arena, from->arena, from->arena_used * sizeof *to->arena);
  to->arena_used = from->arena_used;
}

void wordcache_empty_arena(wordcache_table *t) {
  for (entry *e = t->entries; e < t->entries + ((size_t)1 << t->bits); e++)
    if (e->key[1] & ELSEWHERE) *e = (entry){0}, t->used--;
  t->arena_used = 0;
}
