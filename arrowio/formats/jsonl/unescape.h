#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t read, written;
} jsonl_progress;

// Fills the tables of jsonl_unescape, and reports whether this processor can run it.
bool jsonl_init_vectors(void);

// Decodes the inside of a string to out, which has room for size bytes. It stops at a quote, near the end of its
// input, and at any escape that it leaves to the caller: \f, half of a surrogate pair, or one that is not valid.
jsonl_progress jsonl_unescape(const uint8_t *in, size_t size, uint8_t *out);
