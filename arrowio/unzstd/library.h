// The entropy coders of the zstd that package zstd compiles. They are outside its stable interface, so they are
// used only in a known version. Each returns a size, or an error that is larger than any input.
#include <stddef.h>
#include <stdint.h>

enum { WITH_BMI2 = 1, WORKSPACE_WORDS = 640 };

size_t FSE_readNCount_bmi2(short *counts, unsigned *last_symbol, unsigned *log, const void *src, size_t size, int bmi2);

typedef size_t with_new_table(uint32_t *table, void *dst, size_t count, const void *src, size_t size, void *workspace,
                              size_t workspace_size, int flags);
with_new_table HUF_decompress1X1_DCtx_wksp, HUF_decompress4X_hufOnly_wksp;

typedef size_t with_last_table(void *dst, size_t count, const void *src, size_t size, const uint32_t *table, int flags);
with_last_table HUF_decompress1X_usingDTable, HUF_decompress4X_usingDTable;
