// Puts the lanes' tokens together into the scan's.
//
// A scalar decoder, the walker, is always in the right place. It goes on until it stands exactly where a lane stood at
// a checkpoint. The lane's tokens are right from there, so it takes them and jumps to the lane's end. No guess is
// trusted without that proof, and if every guess is wrong, the walker decodes the whole scan.
#include "jpeg_baseline.h"

#ifdef IMAGE_X86

enum {
  MOST_ROUND_BITS = 8 * 112000,  // The tokens of one run of the lanes should stay in the L2 cache.
  LEAST_ROUND_BITS = 8 * 3000,  // In less, the lanes have no time to find their places.
  WALK_BITS = 512,              // A symbol has a bit or more, so this also bounds the tokens of a walk.
  WALKER_TOKENS = 2048,
};

typedef struct {
  const baseline_scan *scan;
  baseline_blocks *blocks;
  baseline_place place;
  int count;  // of the tokens that blocks has not taken. The first starts a block.
  uint8_t reaches[WALKER_TOKENS + DCTSIZE2];
  int16_t values[WALKER_TOKENS + DCTSIZE2];
} walker;

IMAGE_AVX512 size_t image_baseline_unstuff(const uint8_t *data, size_t size, uint8_t *out) {
  size_t written = 0;
  uint64_t carried = 0;
  for (size_t i = 0; i < size; i += 64) {
    uint64_t present = size - i < 64 ? _bzhi_u64(-1, size - i) : -1;
    __m512i bytes = _mm512_maskz_loadu_epi8(present, data + i);
    uint64_t full = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1)), stuffed = full << 1 | carried;
    uint64_t markers = stuffed & (_mm512_test_epi8_mask(bytes, bytes) | ~present), kept = present & ~stuffed;
    _mm512_storeu_si512(out + written, _mm512_maskz_compress_epi8(kept, bytes));
    if (markers) return written + __builtin_popcountll(_bzhi_u64(kept, _tzcnt_u64(markers))) - 1;
    written += __builtin_popcountll(kept), carried = full >> 63;
  }
  return written - carried;
}

BASELINE_KERNEL void move_tokens(baseline_tokens to, baseline_tokens from, int n) {
  memmove(to.reaches, from.reaches, n);
  memmove(to.values, from.values, n * sizeof *to.values);
}

// Gives tokens to the blocks, and keeps what is left over. Like all below, it returns whether to go on.
BASELINE_KERNEL bool give(walker *w, baseline_tokens tokens, int n) {
  if ((w->count = image_baseline_take_tokens(w->blocks, tokens, n)) == BASELINE_STOP) return false;
  move_tokens((baseline_tokens){w->reaches, w->values}, baseline_after(tokens, n - w->count), w->count);
  return true;
}

BASELINE_KERNEL bool flush(walker *w) { return give(w, (baseline_tokens){w->reaches, w->values}, w->count); }

BASELINE_KERNEL uint64_t bits_at(const uint8_t *data, uint32_t bit) {
  uint64_t word;
  memcpy(&word, data + bit / 8, 8);
  return __builtin_bswap64(word) << bit % 8;
}

BASELINE_KERNEL void read_symbols(walker *w, uint32_t until) {
  const baseline_scan scan = *w->scan;
  const uint32_t(*entries)[BASELINE_ENTRIES] = scan.codes->entries;
  baseline_place at = w->place;
  size_t n = w->count;
  const uint32_t *ac = entries[scan.ac[at.block]], *code = at.reach ? ac : entries[scan.dc[at.block]];
  // The lookup needs only 17 bits, which are left from the last load. So it does not wait for the next.
  for (uint64_t left = bits_at(scan.data, at.bit); at.bit < until; n++) {
    uint32_t entry = code[baseline_index(left >> 32)], length = entry & 63;
    uint64_t bits = bits_at(scan.data, at.bit);
    w->values[n] = (bits >> (64 - length)) + (entry >> 8);
    w->reaches[n] = at.reach += entry >> 24;
    at.bit += length, left = bits << length, code = ac;
    if (at.reach >= DCTSIZE2) {
      at.reach = 0, at.block = (int)at.block + 1 == scan.mcu_blocks ? 0 : at.block + 1;
      code = entries[scan.dc[at.block]], ac = entries[scan.ac[at.block]];
    }
  }
  w->place = at, w->count = n;
}

// Goes to the first symbol that starts at the bit until or later.
IMAGE_AVX512 static bool walk(walker *w, uint32_t until) {
  while (w->place.bit < until) {
    if (w->count + WALK_BITS > WALKER_TOKENS && !flush(w)) return false;
    read_symbols(w, until - w->place.bit > WALK_BITS ? w->place.bit + WALK_BITS : until);
    if (w->place.bit > w->scan->bits) {
      w->count--;  // The last symbol is not all there.
      flush(w);
      return false;
    }
  }
  return true;
}

IMAGE_INLINE baseline_place place_of(const baseline_checkpoint *c, int lane) {
  return (baseline_place){c->bit[lane % 2][lane / 2], c->reach[lane], c->block[lane]};
}

BASELINE_KERNEL bool follow_lane(walker *w, const baseline_lanes *lanes, int lane, int last) {
  while (last && place_of(&lanes->checkpoints[last], lane).bit > w->scan->bits) last--;
  for (int i = 0; i < last; i++) {
    baseline_place there = place_of(&lanes->checkpoints[i], lane);
    if (there.bit < w->place.bit) continue;
    if (!walk(w, there.bit)) return false;
    if (there.bit != w->place.bit || there.reach != w->place.reach || there.block != w->place.block) continue;
    if (!flush(w)) return false;
    baseline_tokens start =
        baseline_after(lanes->tokens, (ptrdiff_t)lanes->stride * lane + i * BASELINE_INTERVAL_TOKENS - w->count);
    move_tokens(start, (baseline_tokens){w->reaches, w->values}, w->count);
    w->place = place_of(&lanes->checkpoints[last], lane);
    return give(w, start, w->count + (last - i) * BASELINE_INTERVAL_TOKENS);
  }
  return true;
}

// Guesses how many more bits the region needs, as if the rows that are left were alike. It errs on the high side, since
// another round costs more than a longer one.
static uint32_t bits_wanted(const walker *w, int rows) {
  const baseline_blocks *b = w->blocks;
  uint64_t across = b->mcus_across * b->mcu_blocks, left = w->scan->bits - w->place.bit;
  uint64_t wanted = left * ((b->last_row + 1 - b->row) * across - b->block) / ((rows - b->row) * across - b->block);
  wanted += wanted / 16 + 1;
  return wanted < left ? wanted : left;
}

IMAGE_AVX512 void image_baseline_read_scan(const baseline_scan *scan, const baseline_lanes *lanes,
                                           baseline_blocks *blocks, int rows) {
  walker w;
  w.scan = scan, w.blocks = blocks, w.place = (baseline_place){0}, w.count = 0;
  while (w.place.bit < scan->bits) {
    uint32_t wanted = bits_wanted(&w, rows), until = w.place.bit + wanted / (wanted / MOST_ROUND_BITS + 1);
    if (wanted >= LEAST_ROUND_BITS) {
      int last = image_baseline_run_lanes(lanes, scan, w.place, until);
      for (int lane = 0; lane < BASELINE_LANES; lane++)
        if (!follow_lane(&w, lanes, lane, last)) return;
      if (last) continue;
    }
    if (!walk(&w, until) || !flush(&w)) return;
  }
}

#endif
