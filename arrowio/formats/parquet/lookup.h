#include <stddef.h>
#include <stdint.h>

typedef enum { LOOKED_UP, TOO_FEW, BAD_INDEX } outcome;

/* Fills dst with count entries of a dictionary, each of width bytes. Their indices are those from
   skip onwards in the runs at src, and have 0 to 32 bits. It may read 8 bytes past the runs. */
outcome parquet_look_up(uint8_t *dst, size_t count, size_t width, const uint8_t *dictionary, size_t entries,
                        const uint8_t *src, size_t size, unsigned bits, size_t skip);
