#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t read, written;
} jsonl_progress;

bool jsonl_has_avx2(void);

// Decodes the inside of a string to out, which has room for size bytes. It stops at a quote, at an escape that is not
// valid or is half of a surrogate pair, and near the end of its input.
jsonl_progress jsonl_unescape(const uint8_t *in, size_t size, uint8_t *out);
