#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uintptr_t address;
  size_t count;
} take_part;

void take_near(void *dst, const void *src, const uint16_t *rows, size_t count, const void *coming, size_t width);
void take_far(const take_part *parts, size_t n, const void *src, const uint32_t *rows, bool past_cache, size_t width);
