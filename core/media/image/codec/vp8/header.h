// What a picture's header says of all its macroblocks.
#include "bool_reader.h"

enum { MAX_PARTITIONS = 8 };

typedef uint8_t token_probabilities[CONTEXTS][16];

typedef struct {
  bool_reader modes, tokens[MAX_PARTITIONS];  // Rows of macroblocks take the partitions of tokens in turn.
  int partitions;
  segment segments[SEGMENTS];
  bool has_segment_map, has_skips, is_filtered;
  uint8_t segment_probabilities[SEGMENTS - 1], skip_probability;
  token_probabilities probabilities[BLOCK_KINDS][16 + 1];  // by place in the zigzag
} header;

// Returns false for a header that is damaged, or that only libwebp follows.
bool vp8_read_header(header *h, const uint8_t *data, size_t size);
