#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool ascii_has_avx2(void);

// Translates up to the first byte that is not ASCII or does not become ASCII, and returns how many it did. It may
// write all n bytes. n is at least 32.
size_t ascii_translate(uint8_t *dst, const uint8_t *src, size_t n, const uint8_t *table);

// Writes one mask for every 64 bytes or part of them. n is at least 64.
void ascii_masks(uint64_t *masks, const uint8_t *text, size_t n, const uint8_t *set);
