// libjpeg-turbo's header, and what the files that patch the library share. jpeg_patches.go decides whether they may.
#ifndef IMAGE_JPEG_PATCHES_H
#define IMAGE_JPEG_PATCHES_H

#include <stdio.h>
// jpeglib.h needs stdio.h first.
#include <jpeglib.h>

#include "native.h"

#if LIBJPEG_TURBO_VERSION_NUMBER < 2000000
#error "Headrace needs libjpeg-turbo 2.0 or later: earlier releases have faults in jpeg_skip_scanlines."
#endif

// The side of a component's blocks once scaled.
#if JPEG_LIB_VERSION >= 70
#define BLOCK_SIZE(component) ((component)->DCT_h_scaled_size)
#else
#define BLOCK_SIZE(component) ((component)->DCT_scaled_size)
#endif

typedef void image_idct(j_decompress_ptr, jpeg_component_info *, JCOEFPTR, JSAMPARRAY, JDIMENSION);

// Returns the inverse DCT that shrinks a block to 2 or 4 pixels a side. It reads only the component's quant_table.
image_idct *image_idct_shrinking(int size, bool vectors);

// Replaces the inverse DCTs that shrink, with those in jpeg_idct.c. Call it after jpeg_start_decompress.
void image_idct_install(j_decompress_ptr cinfo, bool vectors);

#endif
