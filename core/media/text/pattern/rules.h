// What the Go side, the matchers and the vector splitters share.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The classes of a character. A letter without case, or a mark, is both UPPER and LOWER.
enum { LETTER = 1, NUMBER = 2, SPACE = 4, MARK = 8, SYMBOL = 16, UPPER = 32, LOWER = 64, NUMERIC = 128 };

// The classes of whatever four bytes of UTF-8 can hold. Only the pages of assigned characters are ever written.
extern uint8_t pattern_classes[1 << 21];

// The families of expressions. pattern.go spells out their members.
enum { PATTERN_GPT2, PATTERN_CL100K, PATTERN_O200K, PATTERN_DEEPSEEK, PATTERN_CLIP, PATTERN_NUMBERS, PATTERN_CJK };

typedef struct {
  uint8_t family;
  uint8_t digits;    // The most characters in a number: 1, 3, or 0 for any.
  uint8_t run;       // The classes of a word in PATTERN_CL100K, and of a number in PATTERN_NUMBERS.
  bool contractions; // Whether 's, 't, 're, 've, 'm, 'll and 'd are matched.
  bool markers;      // Whether CLIP's <|startoftext|> and <|endoftext|> are.
} pattern_rule;

enum { PATTERN_SCALAR, PATTERN_AVX2, PATTERN_AVX512, PATTERN_NEON = 1 };

// The bytes that a vector splitter looks at together, and so the most ends that it writes at once.
enum { PATTERN_WINDOW = 64 };

// Must be called once before any matching. Returns the widest kernel that this processor runs.
int pattern_init(void);

// Returns the end of the match that starts at p, or p if none does. p must be before end.
const uint8_t *pattern_match(pattern_rule rule, const uint8_t *p, const uint8_t *end);

// Returns where the first match from p on starts, or end.
const uint8_t *pattern_search(pattern_rule rule, const uint8_t *p, const uint8_t *end);

// Returns the length of the contraction whose apostrophe is at p, or 0.
int pattern_contraction(const uint8_t *p, const uint8_t *end, bool any_case);

// Splits the text from at on, as if it ended at each of the limits in turn. Writes the ends of the pieces while
// PATTERN_WINDOW more would fit in room, and returns their number.
typedef size_t pattern_splitter(pattern_rule rule, const uint8_t *text, int32_t at, const int32_t *limits,
                                size_t limit_count, int32_t *ends, size_t room);
pattern_splitter pattern_split_scalar, pattern_split_avx2, pattern_split_avx512, pattern_split_neon;

static inline const uint8_t *pattern_piece(pattern_rule rule, const uint8_t *p, const uint8_t *end) {
  const uint8_t *matched = pattern_match(rule, p, end);
  return matched > p ? matched : pattern_search(rule, p, end);
}
