#include "table.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(x) __builtin_expect(!!(x), 1)

typedef wordcache_entry entry;

enum {
  SHORT = 15,     // The most bytes of a word that is its own key.
  INLINE_IDS = 4, // The most ids in an entry.
  GROUP = 8,      // The entries that may hold a word.
  AHEAD = 32,     // The words between asking for a line of the table and reading it.
  RING = 64,      // Holds the keys of those words.
  PENDING = -1,   // In the place of a count of ids: they will come with wordcache_fill.
};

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
INLINE size_t home_of(key k, uint32_t bits) { return mix(k.low, k.high) >> (64 - bits) & ~(size_t)1; }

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

// Returns the entry with a key, or else the first empty one of its group, or NULL.
INLINE entry *probe(const wordcache_table *t, size_t home, key k) {
  for (size_t i = 0; i < GROUP; i++) {
    entry *e = &t->entries[home ^ i];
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
static __attribute__((noinline)) int look_further(wordcache_table *t, wordcache_batch *b, const uint8_t *text, int32_t start,
                                                  int32_t end, key k, entry *home, int32_t *out, size_t place, size_t room) {
  size_t size = end - start;
  if (!size) return 0;
  entry *e = size <= WORDCACHE_LONGEST ? probe(t, home - t->entries, k) : NULL;
  if (e && e->key[1] && (size <= SHORT || holds(t, b, e, text, text + start, size))) {
    if (is_pending(e)) return add_gap(b, e->value[0], place), 0;
    int count = e->key[1] >> 60;
    if (e->key[1] & ELSEWHERE) {
      count = e->value[1];
      if (place + count + WORDCACHE_OVERRUN > room) return b->wanted = count + WORDCACHE_OVERRUN, -1;
      int i = 0;
      do memcpy(out + place + i, t->arena + e->value[0] + i, WORDCACHE_OVERRUN * sizeof *out);
      while ((i += WORDCACHE_OVERRUN) < count);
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
  if (!e) e = &t->entries[(home - t->entries) ^ ((start + miss) % GROUP | 1)];
  t->used += !e->key[1];
  *e = (entry){{k.low, k.high | ELSEWHERE}, {miss, PENDING}};
  b->miss_entry[miss] = e - t->entries;
  return 0;
}

bool wordcache_look_up(wordcache_table *t, wordcache_batch *b, const uint8_t *text, size_t size, const int32_t *starts,
                       const int32_t *ends, size_t count, int32_t *out, size_t room) {
  struct {
    uint64_t low[RING], high[RING];
    entry *home[RING];
  } keys;
  entry *const entries = t->entries;
  const uint32_t bits = t->bits;
  size_t place = 0, done = 0;
  b->misses = b->gaps = 0, b->wanted = INLINE_IDS;
  for (size_t next = 0; done < count; next++) {
    if (LIKELY(next < count)) {
      size_t start = (uint32_t)starts[next], end = (uint32_t)ends[next];
      key k;
      if (LIKELY(end - start <= SHORT && start + SHORT < size)) k = short_key(text + start, end - start);
      else if (start <= end && end <= size) k = any_key(text + start, end - start);
      else return false;
      keys.low[next % RING] = k.low, keys.high[next % RING] = k.high;
      __builtin_prefetch(keys.home[next % RING] = entries + home_of(k, bits));
      if (next < AHEAD) continue;
    }
    if (place + INLINE_IDS > room) break;
    entry *e = keys.home[done % RING];
    uint64_t high = e->key[1] ^ keys.high[done % RING];
    if (LIKELY(!((e->key[0] ^ keys.low[done % RING]) | (high & ~COUNT_BITS)))) {
      memcpy(out + place, e->value, sizeof e->value);
      place += high >> 60;
    } else {
      int n = look_further(t, b, text, starts[done], ends[done], (key){keys.low[done % RING], keys.high[done % RING]}, e, out, place, room);
      if (n < 0) break;
      place += n;
    }
    done++;
  }
  b->words = done, b->ids = place;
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
    entry *e = old->key[1] ? probe(to, home_of(key_of(old), to->bits), key_of(old)) : NULL;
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
