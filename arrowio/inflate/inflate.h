// What the Go and C halves of the package share. No struct holds a pointer, so all can live in Go's heap.
#ifndef INFLATE_H
#define INFLATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LITERAL_BITS = 12, MATCH_BITS = 12, DISTANCE_BITS = 8, MAX_CODE_BITS = 15, MAX_SYMBOLS = 288 };

// How far back a match can reach, and how far past the ends of its input and its output inflate_more may go.
enum { INFLATE_WINDOW = 32768, INFLATE_INPUT_SLACK = 64, INFLATE_OUTPUT_SLACK = 384 };

typedef struct {
  uint16_t counts[MAX_CODE_BITS + 1];  // of the codes of each length
  uint16_t symbols[MAX_SYMBOLS];       // in the order of their codes
} inflate_code;

// The codes of one block.
typedef struct {
  inflate_code literal_code, distance_code;
  uint32_t distances[1 << DISTANCE_BITS];
} inflate_codes;

typedef struct {
  uint32_t entry, code;
} inflate_literal_run;

// prefix.c describes the entries.
typedef struct {
  inflate_codes codes;
  uint32_t literals[1 << LITERAL_BITS];
  inflate_literal_run runs[MAX_SYMBOLS + (1 << LITERAL_BITS)];  // of one literal or two, while the table is filled
} inflate_prefix_tables;

// Fills out with the first out_size bytes of a deflate stream, and returns whether it could. Slack must follow both.
bool inflate_prefix(inflate_prefix_tables *z, const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size, bool avx2);

// whole_matches.h describes the entries.
typedef struct {
  uint8_t code_bits, length;
  uint16_t base;
} inflate_match;

typedef struct {
  uint8_t takes[1 << MATCH_BITS];
  inflate_match matches[1 << MATCH_BITS];
} inflate_match_table;

typedef enum { AT_HEADER, IN_STORED, IN_CODED } inflate_phase;

// A stream that is between two symbols.
typedef struct {
  size_t bit;         // the next one of the input
  size_t first, out;  // where the stream's bytes begin and end in the output
  inflate_phase phase;
  bool last;        // this block is
  uint32_t stored;  // the bytes that a stored block has left
  inflate_codes codes;
  inflate_match_table table;
} inflate_stream;

typedef enum { INFLATE_FULL, INFLATE_NEEDS_INPUT, INFLATE_ENDED, INFLATE_CORRUPT } inflate_status;
typedef enum { INFLATE_PLAIN, INFLATE_FAST, INFLATE_FAST_AVX2 } inflate_method;

inflate_method inflate_best_method(void);

// Decodes until the output has reached out_size, or something else stops it. z->out must be at least INFLATE_WINDOW.
inflate_status inflate_more(inflate_stream *z, const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size, inflate_method method);

#endif
