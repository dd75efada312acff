#include <stddef.h>
#include <stdint.h>

// One column. A row has a value of each, with nothing between them.
typedef struct {
  uintptr_t values;
  size_t width;
} packed_field;

// Writes count rows from the n fields.
void indexed_pack(char *rows, size_t stride, size_t count, const packed_field *fields, size_t n);

// Fills the n fields from count rows, which picks gives by number.
void indexed_unpack(const char *rows, size_t stride, const int64_t *picks, size_t count, const packed_field *fields, size_t n);
