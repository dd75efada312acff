// Decodes a region of a WebP picture with libwebp.
#include <webp/decode.h>

#include "native.h"

bool image_decode_webp(image_webp_request r) {
  WebPDecoderConfig config;
  if (!WebPInitDecoderConfig(&config) || WebPGetFeatures(r.data, r.size, &config.input) != VP8_STATUS_OK) return false;
  if (config.input.width != r.full_width || config.input.height != r.full_height) return false;
  config.options.use_cropping = true;
  config.options.crop_left = r.x, config.options.crop_width = r.width;
  config.options.crop_top = r.y, config.options.crop_height = r.height;
  config.output.colorspace = r.channels == 4 ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = true;
  config.output.u.RGBA = (WebPRGBABuffer){.rgba = r.out, .stride = r.stride, .size = r.stride * r.height};
  return WebPDecode(r.data, r.size, &config) == VP8_STATUS_OK;
}
