#include "native.h"

// image_run_pass for samples of 16 bits. A table has 65,536 entries, and without one the result has 16 bits too. work
// has 12 bytes for each sample of a source row with x.taps more pixels, then a row of the result, and slack.
void image_run_wide_pass(image_pass pass);
