// Each merge of a word waits for two look-ups in a table that is too large for the nearest caches, and whether another
// follows cannot be foreseen. So the words take turns, one merge each, in loops without a branch on the data.
#include "merge.h"

#define INLINE static inline __attribute__((always_inline))

enum { PLACE_BITS = 6, NONE = BPE_NO_RANK << PLACE_BITS, LANES = 16 };

typedef struct {
  int32_t pairs[BPE_SHORT + 1]; // For each symbol: the rank of it and the next, and then its place.
  uint64_t alive;               // The places that still have a symbol, and the one after the word.
  int32_t *symbols;
  int32_t size, best;
} __attribute__((aligned(64))) word;

// A look-up whose slot has been prefetched.
typedef struct {
  const uint64_t *slot;
  uint64_t key;
  int32_t *pair; // Holds its place, and waits for its rank.
} request;

INLINE request ask(const bpe_merges *m, uint64_t left, uint64_t right, int32_t *pair) {
  uint64_t key = left << BPE_ID_BITS | right, hash = key * m->multiplier;
  const uint64_t *slot = &m->slots[(hash ^ m->pilots[hash >> m->pilot_shift]) * BPE_SLOT_MIXER >> m->slot_shift];
  __builtin_prefetch(slot);
  return (request){slot, key << BPE_RANK_BITS, pair};
}

INLINE void answer(const request *r, const request *end) {
  for (; r < end; r++) {
    uint64_t rank = *r->slot ^ r->key;
    *r->pair = (rank < BPE_NO_RANK ? rank : BPE_NO_RANK) << PLACE_BITS | (*r->pair & BPE_SHORT);
  }
}

INLINE request *begin(const bpe_merges *m, word *w, request *r) {
  for (int i = 0; i < LANES; i++) w->pairs[i] = NONE | i;
  if (w->size > LANES)
    for (int i = LANES; i <= BPE_SHORT; i++) w->pairs[i] = NONE | i;
  w->alive = ~UINT64_C(0) >> (BPE_SHORT - w->size);
  for (int i = 0, size = w->size; i + 1 < size; i++) *r++ = ask(m, w->symbols[i], w->symbols[i + 1], &w->pairs[i]);
  return r;
}

INLINE int32_t least(const int32_t *values, int n) {
  int32_t best = NONE;
#pragma GCC unroll 1
  for (int i = 0; i < n; i++) best = values[i] < best ? values[i] : best;
  return best;
}

INLINE request *merge_best(const bpe_merges *m, word *w, request *r) {
  int at = w->best & BPE_SHORT;
  uint64_t later = w->alive & ~UINT64_C(1) << at, earlier = w->alive & ((UINT64_C(1) << at) - 1);
  int gone = __builtin_ctzll(later), next = __builtin_ctzll(later & (later - 1)), previous = 63 - __builtin_clzll(earlier | 1);
  int32_t *symbols = w->symbols, id = symbols[at] = m->merged[w->best >> PLACE_BITS], has_next = next < w->size;
  w->alive ^= UINT64_C(1) << gone;
  w->pairs[at] |= NONE, w->pairs[gone] = NONE;
  // At either end of the word a request is made all the same, of a pair that is always at hand, and then dropped.
  *r = ask(m, symbols[previous] & -(at > 0), id & -(at > 0), &w->pairs[previous]), r += at > 0;
  *r = ask(m, id & -has_next, symbols[next - !has_next] & -has_next, &w->pairs[at]);
  return r + has_next;
}

INLINE void merge_all(const bpe_merges *m, word **active, size_t count, int lanes, request *requests) {
  while (count) {
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
      word *w = active[left] = active[i];
      left += (w->best = least(w->pairs, lanes)) < NONE;
      __builtin_prefetch(&m->merged[w->best < NONE ? w->best >> PLACE_BITS : 0]);
    }
    request *r = requests;
    for (size_t i = 0; i < left; i++) r = merge_best(m, active[i], r);
    answer(requests, r);
    count = left;
  }
}

INLINE void merge(const bpe_merges m, int32_t *symbols, int32_t start, int32_t *ends, size_t count) {
  word words[BPE_TOGETHER], *narrow[BPE_TOGETHER], *wide[BPE_TOGETHER];
  request requests[2 * BPE_TOGETHER + BPE_SHORT], *r = requests;
  size_t narrow_count = 0, wide_count = 0;
  int32_t *out = symbols + start;
  for (size_t i = 0; i < count; start = ends[i++]) {
    word *w = &words[i];
    w->symbols = symbols + start, w->size = ends[i] - start;
    if ((r = begin(&m, w, r)) >= requests + 2 * BPE_TOGETHER) answer(requests, r), r = requests;
    if (w->size <= LANES) narrow[narrow_count++] = w;
    else wide[wide_count++] = w;
  }
  answer(requests, r);
  merge_all(&m, narrow, narrow_count, LANES, requests);
  merge_all(&m, wide, wide_count, BPE_SHORT + 1, requests);
  for (size_t i = 0; i < count; i++) {
    const word *w = &words[i];
    for (uint64_t alive = w->alive; alive & (alive - 1); alive &= alive - 1) *out++ = w->symbols[__builtin_ctzll(alive)];
    ends[i] = out - symbols;
  }
}

#ifdef __x86_64__
bool bpe_has_avx2(void) {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}
#define AVX2 __attribute__((target("avx2,bmi,bmi2")))
#else
bool bpe_has_avx2(void) { return false; }
#define AVX2
#endif

AVX2 static void merge_avx2(bpe_merges merges, int32_t *symbols, int32_t start, int32_t *ends, size_t count) {
  merge(merges, symbols, start, ends, count);
}

void bpe_merge(bpe_merges merges, int32_t *symbols, int32_t start, int32_t *ends, size_t count, bool avx2) {
  if (avx2) merge_avx2(merges, symbols, start, ends, count);
  else merge(merges, symbols, start, ends, count);
}
