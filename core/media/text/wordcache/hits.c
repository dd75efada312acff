// The two loops that nearly all words pass through.
#include "entry.h"

INLINE uint64_t load(const uint8_t *p) {
  uint64_t word;
  return memcpy(&word, p, sizeof word), word;
}

INLINE uint64_t mix(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Reads 16 bytes, whatever the size.
INLINE key short_key(const uint8_t *word, size_t size) {
  static const uint8_t masks[32] = {[0 ... 15] = 0xff};
  const uint8_t *mask = masks + 16 - size;
  return (key){load(word) & load(mask), (load(word + 8) & load(mask + 8)) | (uint64_t)size << 56};
}

static key any_key(const uint8_t *word, size_t size) {
  if (size <= SHORT) {
    uint8_t padded[SHORT + 1] = {0};
    for (size_t i = 0; i < size; i++) padded[i] = word[i];
    return short_key(padded, size);
  }
  uint64_t hash = mix(load(word + size - 16), load(word + size - 8));
  for (size_t i = 0; i + 16 < size && size <= WORDCACHE_LONGEST; i += 16) hash = mix(load(word + i) ^ hash, load(word + i + 8));
  return (key){hash, size};
}

bool wordcache_prepare(block *restrict to, const words *w, uint32_t mask, size_t first, size_t count) {
  for (size_t i = first; i < count; i++) {
    size_t start = (uint32_t)w->starts[i], end = (uint32_t)w->ends[i];
    key k;
    if (LIKELY(end - start <= SHORT && start + sizeof k <= w->size)) k = short_key(w->text + start, end - start);
    else if (start <= end && end <= w->size) k = any_key(w->text + start, end - start);
    else return false;
    to->keys[i] = k, to->homes[i] = home_of(k, mask);
  }
  return true;
}

INLINE bool is_inline_hit(const entry *e, const key *k) {
  return !((e->key[0] ^ k->low) | ((e->key[1] ^ k->high) & ~COUNT_BITS));
}

#define COPY_HITS size_t wordcache_copy_hits
#include "copy_hits.h"
