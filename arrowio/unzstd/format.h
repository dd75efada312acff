// The facts of RFC 8878 that more than one file needs.
#include <string.h>

#include "unzstd.h"

#define INLINE static inline __attribute__((always_inline))

enum { LITERAL_LENGTHS, OFFSETS, MATCH_LENGTHS };

// Below these codes, a length is the code itself, or 3 more for a match, and fits one vector.
enum { SHORT_LITERAL_CODES = 16, SHORT_MATCH_CODES = 30, LEAST_MATCH = 3 };

// One load gives at least this many bits, which is the most that a short sequence takes.
enum { WINDOW_BITS = 57 };

// A move among the recent offsets is chosen by the sum of these. They count a table's 8-byte words.
enum { ODD_VALUE = 2, WITHOUT_LITERALS = 4, CODE_0 = 0, CODE_1 = 8, LARGER_CODE = 16 };

// Takes a little-endian number of up to 8 bytes. Returns false if the input ends first.
INLINE bool take(unzstd_input *in, size_t bytes, uint64_t *number) {
  if (bytes > (size_t)(in->end - in->at)) return false;
  *number = 0;
  for (size_t i = 0; i < bytes; i++) *number |= (uint64_t)*in->at++ << 8 * i;
  return true;
}
