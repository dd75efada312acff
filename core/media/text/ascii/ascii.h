#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool ascii_has_vectors(void);

// Translates up to the first byte that is not ASCII or does not become ASCII, and returns how many it did. It may
// write all n bytes. n is at least 32.
size_t ascii_translate(uint8_t *dst, const uint8_t *src, size_t n, const uint8_t *table);

// Writes one mask for every 64 bytes or part of them. n is at least 64.
void ascii_masks(uint64_t *masks, const uint8_t *text, size_t n, const uint8_t *set);

enum { ASCII_OVERRUN = 8 };

// Writes base plus the number of each bit that is set in n masks, and up to ASCII_OVERRUN values more.
void ascii_places(int32_t *places, const uint64_t *masks, size_t n, int32_t base, const uint64_t *places_in_byte);

// Copies n bytes, a multiple of 8, with a replacement of some size for each that is old. It returns the length of the
// result, and may write 32 bytes more. replacer.go describes picks.
size_t ascii_replace(uint8_t *dst, const uint8_t *src, size_t n, uint8_t old, const uint8_t *replacement, int size,
                     const uint8_t *picks);
