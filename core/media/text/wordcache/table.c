#include "entry.h"

enum {
  GROUP = 8,    // The entries that may hold a word.
  PENDING = -1, // In the place of a count of ids: they will come with wordcache_fill.
};

_Static_assert(WORDCACHE_SLACK >= BLOCK * INLINE_IDS + WORDCACHE_OVERRUN, "a block's inline ids are written unchecked");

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

bool wordcache_has_avx2(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
#else
  return false;
#endif
}

INLINE size_t block_size(size_t first, size_t count) { return count - first < BLOCK ? count - first : BLOCK; }

bool wordcache_look_up(wordcache_table *t, wordcache_batch *b, const uint8_t *text, size_t size, const int32_t *starts,
                       const int32_t *ends, size_t count, int32_t *out, size_t room, bool avx2) {
  preparer *prepare = wordcache_prepare;
  copier *copy_hits = wordcache_copy_hits;
#ifdef __x86_64__
  if (avx2) prepare = wordcache_prepare_avx2, copy_hits = wordcache_copy_hits_avx2;
#endif
  block blocks[2];
  memset(blocks[0].homes, 0, sizeof blocks[0].homes), memset(blocks[1].homes, 0, sizeof blocks[1].homes);
  if (!prepare(blocks, &(words){text, size, starts, ends}, home_mask(t), 0, block_size(0, count))) return false;
  for (size_t i = 0; i < block_size(0, count); i++) __builtin_prefetch(entry_at(t->entries, blocks[0].homes[i]));

  int32_t *next = out;
  size_t first = 0, i = 0;
  b->misses = b->gaps = 0, b->wanted = WORDCACHE_SLACK;
  for (; first < count && (size_t)(next - out) + WORDCACHE_SLACK <= room; first += i, i = 0) {
    block *now = &blocks[first / BLOCK % 2], *later = &blocks[~(first / BLOCK) % 2];
    size_t n = block_size(first, count);
    words rest = {text, size, starts + first + n, ends + first + n};
    if (!prepare(later, &rest, home_mask(t), 0, block_size(first + n, count))) return false;
    now->keys[n] = (key){1, 0};
    for (; (i = copy_hits(t, now, later, i, &next, out + room - WORDCACHE_SLACK)) < n; i++) {
      int written = look_further(t, b, text, starts[first + i], ends[first + i], now->keys[i],
                                 entry_at(t->entries, now->homes[i]), out, next - out, room);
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
    entry *e = old->key[1] ? probe(entry_at(to->entries, home_of(key_of(old), home_mask(to))), key_of(old)) : NULL;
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
