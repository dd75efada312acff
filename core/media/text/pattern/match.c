// The expressions, one character at a time. Each function tries its alternatives in the expression's order.
#include <string.h>

#include "rules.h"

typedef const uint8_t *place;

uint8_t pattern_classes[1 << 21];

static const uint32_t class_runs[] = {
#include "class_runs.h"
};

int pattern_init(void) {
  for (size_t i = 0; i + 1 < sizeof class_runs / sizeof *class_runs; i++) {
    uint32_t first = class_runs[i] >> 8, next = class_runs[i + 1] >> 8;
    if (class_runs[i] & 0xff) memset(pattern_classes + first, class_runs[i] & 0xff, next - first);
  }
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2") ? PATTERN_AVX512 : PATTERN_AVX2;
#elif defined(__aarch64__)
  return PATTERN_NEON;
#endif
  return PATTERN_SCALAR;
}

typedef struct {
  place next;
  uint32_t point;
  int classes;
} character;

// Returns the character at p, which must be before end. Invalid UTF-8 gives some character, and is never read past.
static inline character at(place p, place end) {
  uint32_t c = p[0];
  if (c < 0x80) return (character){p + 1, c, pattern_classes[c]};
  int size = c < 0xe0 ? 2 : c < 0xf0 ? 3 : 4;
  if (c < 0xc0 || end - p < size) return (character){p + 1, 0xfffd, 0};
  c = (c & (0x7f >> size)) << 6 | (p[1] & 0x3f);
  if (size > 2) c = c << 6 | (p[2] & 0x3f);
  if (size > 3) c = c << 6 | (p[3] & 0x3f);
  return (character){p + size, c, pattern_classes[c]};
}

// Passes over the characters that have one of the classes, or with among false, those that have none.
static inline place skip(place p, place end, int wanted, bool among) {
  for (character c; p < end && !((c = at(p, end)).classes & wanted) != among;) p = c.next;
  return p;
}

static inline bool is_newline(uint32_t c) { return c == '\r' || c == '\n'; }
static inline bool is_ascii_letter(uint8_t c) { return (uint8_t)((c | 0x20) - 'a') < 26; }

int pattern_contraction(place p, place end, bool any_case) {
  if (end - p < 2 || p[0] != '\'') return 0;
  int fold = any_case ? 0x20 : 0, a = p[1] | fold, b = end - p > 2 ? p[2] | fold : 0;
  if (a == 's' || a == 't' || a == 'm' || a == 'd') return 2;
  if (((a == 'r' || a == 'v') && b == 'e') || (a == 'l' && b == 'l')) return 3;
  return any_case && end - p > 2 && p[1] == 0xc5 && p[2] == 0xbf ? 3 : 0; // The long s folds to s.
}

// \p{N}{1,most}
static inline place number(place p, place end, int wanted, int most) {
  if (!most) return skip(p, end, wanted, true);
  for (character c; most-- && p < end && (c = at(p, end)).classes & wanted;) p = c.next;
  return p;
}

// \s*[\r\n]+|\s+(?!\S)|\s+, or without lines only the last two.
static inline place spaces(place p, place end, bool lines) {
  place first = p, last = p, after_newline = NULL;
  for (character c; p < end && (c = at(p, end)).classes & SPACE; p = c.next) {
    last = p;
    if (lines && is_newline(c.point)) after_newline = c.next;
  }
  return after_newline ? after_newline : p < end && last > first ? last : p;
}

// A space if there is one, a run as for skip, and then [\r\n]* or [\r\n/]*. Returns p if the run is empty.
static inline place symbols(place p, place end, int wanted, bool among, bool slashes) {
  place first = p + (*p == ' '), last = skip(first, end, wanted, among);
  if (last == first) return p;
  while (last < end && (is_newline(*last) || (slashes && *last == '/'))) last++;
  return last;
}

// Whether a character is in [^\r\n...], and so may go before a word.
static inline bool leads(character c, int excluded) { return !(c.classes & excluded) && !is_newline(c.point); }

static place gpt2(place p, place end) {
  int size = *p == '\'' ? pattern_contraction(p, end, false) : 0;
  if (size) return p + size;
  character c = at(p + (*p == ' ' && p + 1 < end), end);
  if (c.classes & SPACE) return spaces(p, end, false);
  if (c.classes & (LETTER | NUMBER)) return skip(c.next, end, c.classes & (LETTER | NUMBER), true);
  return skip(c.next, end, SPACE | LETTER | NUMBER, false);
}

static place cl100k(pattern_rule rule, place p, place end) {
  int size = *p == '\'' && rule.contractions ? pattern_contraction(p, end, true) : 0;
  if (size) return p + size;
  character c = at(p, end);
  if (c.classes & rule.run || leads(c, LETTER | NUMBER)) {
    place last = skip(c.next, end, rule.run, true);
    if (last > c.next || c.classes & rule.run) return last;
  }
  if (c.classes & NUMBER) return number(p, end, NUMBER, rule.digits);
  place last = symbols(p, end, SPACE | NUMBER | rule.run, false, false);
  return last > p ? last : spaces(p, end, true);
}

// UPPER*LOWER+. If no LOWER follows the first run, that gives back characters until it ends with one.
static inline place ending_in_lower(place p, place end) {
  place after_lower = p;
  for (character c; p < end; p = c.next) {
    c = at(p, end);
    if (!(c.classes & UPPER)) return c.classes & LOWER ? skip(c.next, end, LOWER, true) : after_lower;
    if (c.classes & LOWER) after_lower = c.next;
  }
  return after_lower;
}

static place o200k(pattern_rule rule, place p, place end) {
  character c = at(p, end);
  place first = leads(c, LETTER | NUMBER) ? c.next : p, last = ending_in_lower(first, end);
  // A mark may lead a word, but is also one by itself, and that is tried before a word of capitals.
  if (last == first && !(c.classes & MARK)) last = skip(first, end, UPPER, true);
  if (last > first || c.classes & MARK) return last + (rule.contractions ? pattern_contraction(last, end, true) : 0);
  if (c.classes & NUMBER) return number(p, end, NUMBER, rule.digits);
  last = symbols(p, end, SPACE | LETTER | NUMBER, false, true);
  return last > p ? last : spaces(p, end, true);
}

static place deepseek(place p, place end) {
  character c = at(p, end);
  place last = c.next;
  if (c.point < 0x80 && c.classes & SYMBOL)
    while (last < end && is_ascii_letter(*last)) last++;
  else if (c.classes & LETTER || leads(c, SYMBOL))
    last = skip(c.next, end, LETTER | MARK, true);
  if (last > c.next || c.classes & (LETTER | MARK)) return last;
  last = symbols(p, end, SYMBOL, true, false);
  return last > p ? last : spaces(p, end, true);
}

static inline size_t literal(place p, place end, const char *text) {
  return (size_t)(end - p) >= strlen(text) && !memcmp(p, text, strlen(text)) ? strlen(text) : 0;
}

static place clip(pattern_rule rule, place p, place end) {
  size_t size = pattern_contraction(p, end, false);
  if (rule.markers) size += literal(p, end, "<|startoftext|>") + literal(p, end, "<|endoftext|>");
  if (size) return p + size;
  character c = at(p, end);
  if (c.classes & LETTER) return skip(p, end, LETTER, true);
  return c.classes & NUMBER ? c.next : skip(p, end, SPACE | LETTER | NUMBER, false);
}

static inline bool is_cjk(uint32_t c) { return (c >= 0x4e00 && c <= 0x9fa5) || (c >= 0x3040 && c <= 0x30ff); }

static place skip_cjk(place p, place end, bool among) {
  for (character c; p < end && is_cjk((c = at(p, end)).point) == among;) p = c.next;
  return p;
}

place pattern_match(pattern_rule rule, place p, place end) {
  switch (rule.family) {
  case PATTERN_GPT2: return gpt2(p, end);
  case PATTERN_CL100K: return cl100k(rule, p, end);
  case PATTERN_O200K: return o200k(rule, p, end);
  case PATTERN_DEEPSEEK: return deepseek(p, end);
  case PATTERN_CLIP: return clip(rule, p, end);
  case PATTERN_NUMBERS: return number(p, end, rule.run, rule.digits);
  default: return skip_cjk(p, end, true);
  }
}

place pattern_search(pattern_rule rule, place p, place end) {
  if (rule.family == PATTERN_NUMBERS) return skip(p, end, rule.run, false);
  if (rule.family == PATTERN_CJK) return skip_cjk(p, end, false);
  while (p < end && pattern_match(rule, p, end) == p) p = at(p, end).next;
  return p;
}

size_t pattern_split_scalar(pattern_rule rule, const uint8_t *text, int32_t from, const int32_t *limits,
                            size_t limit_count, int32_t *ends, size_t room) {
  size_t n = 0;
  for (size_t i = 0; i < limit_count; i++)
    while (from < limits[i]) {
      if (n + PATTERN_WINDOW > room) return n;
      ends[n++] = from = pattern_piece(rule, text + from, text + limits[i]) - text;
    }
  return n;
}
