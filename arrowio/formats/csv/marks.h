#include <stddef.h>
#include <stdint.h>

// Writes the place after each delimiter and LF, and returns their count. out has room for size + 1.
size_t csv_marks(const uint8_t *data, size_t size, uint8_t delimiter, uint32_t *restrict out);
