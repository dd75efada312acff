#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What the text so far has left open. It is all zeros just inside an array or an object.
typedef struct {
  int64_t depth;
  bool in_string, escaped;
  bool closed;  // The array or object has ended.
} json_nesting;

// Writes the places of the commas that part an array's items or an object's members, and of the bracket that closes it, where it
// stops. It returns how many there are. size is at most 65,536, and `places` has room for so many.
size_t json_separators(const uint8_t *text, size_t size, json_nesting *nesting, uint16_t *places);
