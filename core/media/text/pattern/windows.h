// The expressions on 64 bytes of ASCII at once. Each class is a mask with a bit for each byte, and so is the result:
// the bytes at which pieces start.
//
// No expression looks behind, so a window that starts with a piece needs nothing from the one before. It keeps the
// starts that the bytes after it cannot change, and the next window begins at the last of those. A piece that holds
// other characters, or fills a window, is left to match.c.
//
// The file that includes this defines SPLIT, TARGET, the type window, and load, equal, between, high and write_places.

typedef uint64_t mask;

KERNEL mask after(mask m) { return m << 1; }
KERNEL mask before(mask m) { return m >> 1; }
KERNEL mask firsts(mask m) { return m & ~after(m); }
KERNEL mask bit(int i) { return _bzhi_u64(-1, i + 1) & ~_bzhi_u64(-1, i); } // None, beyond the window.
KERNEL mask through_last(mask m) { return m ? ~(mask)0 >> __builtin_clzll(m) : 0; }

// Extends each seed to the end of its run, by the carry of an addition.
KERNEL mask extend(mask seeds, mask runs) { return (((runs + seeds) ^ runs) & runs) | seeds; }

typedef struct {
  mask upper, lower, letter, digit, space, blank, other; // A blank is U+0020.
} classes;

KERNEL classes classify(window w, mask known) {
  classes c = {.upper = between(w, 'A', 'Z') & known, .lower = between(w, 'a', 'z') & known,
               .digit = between(w, '0', '9') & known, .blank = equal(w, ' ') & known};
  c.letter = c.upper | c.lower;
  c.space = (between(w, '\t', '\r') & known) | c.blank;
  c.other = known & ~(c.letter | c.digit | c.space);
  return c;
}

KERNEL mask gpt2_starts(window w, classes c, const uint8_t *p, const uint8_t *end) {
  mask words = firsts(c.letter) | firsts(c.digit) | firsts(c.other);
  mask starts = (words & ~after(c.blank)) | firsts(c.space) | (c.space & before(words));
  for (mask m = starts & equal(w, '\'') & before(c.lower); __builtin_expect(m != 0, 0); m &= m - 1) {
    int i = __builtin_ctzll(m), size = pattern_contraction(p + i, end, false);
    if (size) starts = (starts & ~bit(i + 1)) | bit(i + size);
  }
  return starts;
}

KERNEL mask number_starts(mask digit, int most) {
  if (most == 1) return digit;
  mask starts = firsts(digit), fourth = digit & digit << 1 & digit << 2 & digit << 3;
  for (mask m = starts << 3 & fourth; most == 3 && m; m = m << 3 & fourth) starts |= m;
  return starts;
}

// The families of cl100k and o200k, and DeepSeek's, which differs from the first only in bytes that are not known.
KERNEL mask cl100k_starts(pattern_rule rule, window w, classes c, const uint8_t *p, const uint8_t *end) {
  bool cased = rule.family == PATTERN_O200K;
  mask newline = (equal(w, '\n') | equal(w, '\r')) & c.space, inline_space = c.space & ~newline;
  mask trailing = extend(after(c.other) & newline, cased ? newline | (equal(w, '/') & c.other) : newline);
  mask symbols = firsts(c.other & ~trailing) & ~after(c.blank);

  mask before_newline = 0;
  for (mask m = inline_space & before(newline); m; m = before(m) & inline_space) before_newline |= m;
  mask spaces = firsts(c.space & ~trailing) | (inline_space & after(newline) & ~before_newline) |
                (inline_space & before(c.letter | c.digit | c.other));

  mask words = (firsts(c.letter) & ~after(inline_space | symbols)) | (cased ? c.upper & after(c.lower) : 0);
  mask starts = symbols | spaces | words | number_starts(c.digit, rule.digits);
  if (!rule.contractions) return starts;

  // A contraction is a piece of its own in cl100k. In o200k it ends a word, unless one has just done so.
  int last_end = -1;
  for (mask m = (cased ? after(c.letter) : symbols) & equal(w, '\'') & before(c.letter); m; m &= m - 1) {
    int i = __builtin_ctzll(m), size = pattern_contraction(p + i, end, true);
    if (!size || (cased && i == last_end)) continue;
    last_end = i + size;
    if (cased) starts &= ~(_bzhi_u64(-1, size) << i);
    starts |= bit(last_end);
  }
  return starts;
}

// Returns the ends of pieces that the window at p is sure of.
KERNEL mask window_ends(pattern_rule rule, const uint8_t *p, const uint8_t *end, const uint8_t *readable) {
  size_t left = end - p;
  window w = load(p, readable - p);
  __builtin_prefetch(p + 16 * PATTERN_WINDOW);
  mask unknown = high(w) | (left < PATTERN_WINDOW ? ~(mask)0 << left : 0);
  if (rule.family == PATTERN_DEEPSEEK)
    unknown |= between(w, '0', '9') | between(w, 0, '\t' - 1) | between(w, '\r' + 1, ' ' - 1) | equal(w, 0x7f);
  mask known = (unknown - 1) & ~unknown;
  classes c = classify(w, known);
  mask starts = rule.family == PATTERN_GPT2 ? gpt2_starts(w, c, p, end) : cl100k_starts(rule, w, c, p, end);
  if (left < PATTERN_WINDOW && known + 1 == (mask)1 << left) return (starts | (known + 1)) & ~(mask)1;
  // A start depends on the two bytes after it, and within spaces on the whole run.
  return starts & through_last(known >> 2 & ~c.space) & ~(mask)1;
}

// The piece at p, for an expression that matches no ASCII but digits.
KERNEL const uint8_t *sparse_piece(pattern_rule rule, const uint8_t *p, const uint8_t *end) {
  const uint8_t *next = pattern_match(rule, p, end);
  if (next > p) return next;
  for (; end - p >= PATTERN_WINDOW; p += PATTERN_WINDOW) {
    window w = load(p, PATTERN_WINDOW);
    mask candidates = high(w) | between(w, '0', '9');
    if (candidates) return pattern_search(rule, p + __builtin_ctzll(candidates), end);
  }
  return pattern_search(rule, p, end);
}

KERNEL size_t split(pattern_rule rule, int family, const uint8_t *text, int32_t from, const int32_t *limits,
                    size_t limit_count, int32_t *ends, size_t room) {
  const uint8_t *readable = text + limits[limit_count - 1];
  size_t n = 0;
  rule.family = family;
  for (size_t i = 0; i < limit_count; i++)
    while (from < limits[i]) {
      if (n + PATTERN_WINDOW > room) return n;
      const uint8_t *p = text + from, *end = text + limits[i];
      mask found = 0;
      if (end - p == 1) {
        ends[n++] = ++from;
      } else if (family == PATTERN_NUMBERS || family == PATTERN_CJK) {
        ends[n++] = from = sparse_piece(rule, p, end) - text;
      } else if ((p[0] | p[1]) < 0x80 && (found = window_ends(rule, p, end, readable))) {
        write_places(ends + n, found, from);
        n += __builtin_popcountll(found);
        from += 63 - __builtin_clzll(found);
      } else {
        ends[n++] = from = pattern_piece(rule, p, end) - text;
      }
    }
  return n;
}

TARGET size_t SPLIT(pattern_rule rule, const uint8_t *text, int32_t from, const int32_t *limits, size_t limit_count,
                    int32_t *ends, size_t room) {
#define FAMILY(family) case family: return split(rule, family, text, from, limits, limit_count, ends, room)
  switch (rule.family) {
    FAMILY(PATTERN_GPT2);
    FAMILY(PATTERN_CL100K);
    FAMILY(PATTERN_O200K);
    FAMILY(PATTERN_DEEPSEEK);
    FAMILY(PATTERN_NUMBERS);
    FAMILY(PATTERN_CJK);
  }
  return pattern_split_scalar(rule, text, from, limits, limit_count, ends, room);
}
