// The expressions on 64 bytes at once. Each class is a mask with a bit for each byte, and so is the result:
// the bytes at which pieces start.
//
// No expression looks behind, so a window that starts with a piece needs nothing from the one before. It keeps the
// starts that the bytes after it cannot change, and the next window begins at the last of those. A piece that fills a
// window, or has a character that the masks cannot describe, is left to match.c.
//
// The file that includes this defines SPLIT, TARGET, the type window, and load, equal, between, high, low_bits and write_places.

typedef uint64_t mask;

KERNEL mask after(mask m) { return m << 1; }
KERNEL mask before(mask m) { return m >> 1; }
KERNEL mask firsts(mask m) { return m & ~after(m); }
KERNEL mask bit(int i) { return low_bits(i + 1) & ~low_bits(i); } // None, beyond the window.
KERNEL mask through_last(mask m) { return m ? ~(mask)0 >> __builtin_clzll(m) : 0; }

// Extends each seed to the end of its run, by the carry of an addition.
KERNEL mask extend(mask seeds, mask runs) { return (((runs + seeds) ^ runs) & runs) | seeds; }

// Every byte of a character has the character's class.
typedef struct {
  mask upper, lower, letter, digit, space, blank, other; // A blank is U+0020.
  mask following;                                        // The bytes of a character after its first.
  mask unknown;
} classes;

// Extends bits from the first byte of their characters to all.
KERNEL mask whole(mask first_bytes, classes c) { return first_bytes | extend(after(first_bytes) & c.following, c.following); }

// Whether the masks can describe a character that is not ASCII. They count spaces and digits in bytes, and give each
// letter one case.
KERNEL bool fits_masks(pattern_rule rule, int found) {
  bool either_case = rule.family == PATTERN_O200K && found & UPPER && found & LOWER;
  return !(found & (SPACE | NUMBER)) && !either_case;
}

// Looks up the characters that are not ASCII, as far as they are valid and fit the masks.
KERNEL classes classify_wide(pattern_rule rule, window w, const uint8_t *p, mask within, size_t readable) {
  mask leads = between(w, 0xc0, 0xff) & within;
  classes c = {.following = high(w) & within & ~leads};
  mask invalid = c.following ^ (leads << 1 | (between(w, 0xe0, 0xff) & within) << 2 | (between(w, 0xf0, 0xff) & within) << 3);
  // Four bytes are read for each.
  mask beyond = invalid | (readable < PATTERN_WINDOW ? ~(mask)0 << readable : 0);
  c.unknown = invalid | (leads & (beyond >> 1 | beyond >> 2 | beyond >> 3 | (mask)7 << 61));
  int in_words = rule.family == PATTERN_CL100K ? rule.run : LETTER;
  for (leads &= (c.unknown - 1) & ~c.unknown; leads; leads &= leads - 1) {
    int i = __builtin_ctzll(leads), shorter = (p[i] < 0xe0) + (p[i] < 0xf0);
    uint32_t bits = (p[i] & ((8 << shorter) - 1)) << 18 | (p[i + 1] & 0x3f) << 12 | (p[i + 2] & 0x3f) << 6 | (p[i + 3] & 0x3f);
    int found = pattern_classes[bits >> 6 * shorter];
    if (!fits_masks(rule, found)) {
      c.unknown |= (mask)1 << i;
      break;
    }
    c.letter |= (mask)((found & in_words) != 0) << i;
    if (rule.family == PATTERN_O200K) c.upper |= (mask)((found & UPPER) != 0) << i;
  }
  c.letter = whole(c.letter, c), c.upper = whole(c.upper, c);
  return c;
}

// Adds the ASCII to the classes of the other characters, and keeps only the bytes that are known.
KERNEL classes classify(window w, classes c, mask known) {
  c.upper = (c.upper | between(w, 'A', 'Z')) & known;
  c.letter = ((c.letter | between(w, 'a', 'z')) & known) | c.upper;
  c.lower = c.letter & ~c.upper;
  c.digit = between(w, '0', '9') & known, c.blank = equal(w, ' ') & known;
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

  mask words = (firsts(c.letter) & ~after(inline_space | whole(symbols, c))) | (cased ? c.upper & after(c.lower) : 0);
  mask starts = symbols | spaces | words | number_starts(c.digit, rule.digits);
  if (!rule.contractions) return starts;

  // A contraction is a piece of its own in cl100k. In o200k it ends a word, unless one has just done so.
  int last_end = -1;
  for (mask m = (cased ? after(c.letter) : symbols) & equal(w, '\'') & before(c.letter); m; m &= m - 1) {
    int i = __builtin_ctzll(m), size = pattern_contraction(p + i, end, true);
    if (!size || (cased && i == last_end)) continue;
    last_end = i + size;
    if (cased) starts &= ~(low_bits(size) << i);
    starts |= bit(last_end);
  }
  return starts;
}

// Returns the ends of pieces that the window at p is sure of.
KERNEL mask window_ends(pattern_rule rule, const uint8_t *p, const uint8_t *end, const uint8_t *readable) {
  size_t left = end - p;
  window w = load(p, readable - p);
  __builtin_prefetch(p + 16 * PATTERN_WINDOW);
  mask within = left < PATTERN_WINDOW ? ((mask)1 << left) - 1 : ~(mask)0;
  classes c = {0};
  if (rule.family == PATTERN_DEEPSEEK)
    c.unknown = between(w, '0', '9') | between(w, 0, '\t' - 1) | between(w, '\r' + 1, ' ' - 1) | between(w, 0x7f, 0xff);
  else if (__builtin_expect((high(w) & within) != 0, 0))
    c = classify_wide(rule, w, p, within, readable - p);
  mask unknown = c.unknown | ~within, known = (unknown - 1) & ~unknown;
  c = classify(w, c, known);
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
      } else if ((found = window_ends(rule, p, end, readable))) {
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
