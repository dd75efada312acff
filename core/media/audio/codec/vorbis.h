// libvorbis, fed one packet at a time.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct vorbis_decoder vorbis_decoder;

// Takes the first and third headers, and returns NULL if they are not valid.
vorbis_decoder *audio_vorbis_open(const uint8_t *identity, size_t identity_size, const uint8_t *setup, size_t setup_size);
void audio_vorbis_close(vorbis_decoder *d);

// Gives the size of the block in a packet that begins with each byte, or -1 if that is not audio.
void audio_vorbis_block_sizes(vorbis_decoder *d, int16_t sizes[256]);

// Writes up to half a long block of interleaved samples, and returns how many each channel has, or -1.
int audio_vorbis_decode(vorbis_decoder *d, const uint8_t *packet, size_t size, float *out);
