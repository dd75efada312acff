// Merging many short words together.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  BPE_ID_BITS = 21,
  BPE_RANK_BITS = 22,
  BPE_NO_RANK = (1 << BPE_RANK_BITS) - 1,
  BPE_SHORT = 63,    // The most symbols in a word.
  BPE_TOGETHER = 64, // The most words in a call.
};

// The table that merges.go builds and describes.
typedef struct {
  const uint64_t *slots;
  const uint16_t *pilots;
  const int32_t *merged;
  uint64_t multiplier;
  uint32_t slot_shift, pilot_shift;
} bpe_merges;

#define BPE_SLOT_MIXER UINT64_C(0xd6e8feb86659fd93)

bool bpe_has_avx2(void);

// Merges words in place. The first starts at symbols[start], and each ends where ends says, before and after the call.
void bpe_merge(bpe_merges merges, int32_t *symbols, int32_t start, int32_t *ends, size_t count, bool avx2);
