#include "vorbis.h"

#include <stdlib.h>
#include <vorbis/codec.h>

struct vorbis_decoder {
  vorbis_info info;
  vorbis_dsp_state state;
  vorbis_block block;
  bool started;  // The tables for decoding are built, which takes longer than reading the headers.
  int64_t packets;
};

// With no time on a packet, libvorbis cuts nothing off.
static ogg_packet packet_of(const uint8_t *data, size_t size, int64_t number) {
  return (ogg_packet){.packet = (uint8_t *)data, .bytes = size, .b_o_s = number == 0, .granulepos = -1, .packetno = number};
}

vorbis_decoder *audio_vorbis_open(const uint8_t *identity, size_t identity_size, const uint8_t *setup, size_t setup_size) {
  // libvorbis insists on the second header. The file's own may hold megabytes of pictures.
  static const uint8_t no_comments[] = {3, 'v', 'o', 'r', 'b', 'i', 's', 0, 0, 0, 0, 0, 0, 0, 0, 1};
  ogg_packet headers[] = {packet_of(identity, identity_size, 0), packet_of(no_comments, sizeof no_comments, 1), packet_of(setup, setup_size, 2)};
  vorbis_decoder *d = calloc(1, sizeof *d);
  if (!d) return NULL;
  vorbis_comment comments;
  vorbis_comment_init(&comments);
  vorbis_info_init(&d->info);
  while (d->packets < 3 && vorbis_synthesis_headerin(&d->info, &comments, &headers[d->packets]) == 0) d->packets++;
  vorbis_comment_clear(&comments);
  if (d->packets == 3) return d;
  audio_vorbis_close(d);
  return NULL;
}

void audio_vorbis_close(vorbis_decoder *d) {
  if (d->started) {
    vorbis_block_clear(&d->block);
    vorbis_dsp_clear(&d->state);
  }
  vorbis_info_clear(&d->info);
  free(d);
}

void audio_vorbis_block_sizes(vorbis_decoder *d, int16_t sizes[256]) {
  for (int i = 0; i < 256; i++) {
    uint8_t first = i;
    ogg_packet packet = packet_of(&first, 1, d->packets);
    long size = vorbis_packet_blocksize(&d->info, &packet);
    sizes[i] = size > 0 ? size : -1;
  }
}

int audio_vorbis_decode(vorbis_decoder *d, const uint8_t *data, size_t size, float *out) {
  if (!d->started) {
    if (vorbis_synthesis_init(&d->state, &d->info) != 0) return -1;
    vorbis_block_init(&d->state, &d->block);
    d->started = true;
  }
  ogg_packet packet = packet_of(data, size, d->packets++);
  if (vorbis_synthesis(&d->block, &packet) != 0 || vorbis_synthesis_blockin(&d->state, &d->block) != 0) return -1;
  float **rows;
  int channels = d->info.channels, count = vorbis_synthesis_pcmout(&d->state, &rows);
  if (count > vorbis_info_blocksize(&d->info, 1) / 2) return -1;
  for (int c = 0; c < channels; c++)
    for (int i = 0; i < count; i++) out[i * channels + c] = rows[c][i];
  vorbis_synthesis_read(&d->state, count);
  return count;
}
