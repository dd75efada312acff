#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  UNZSTD_BLOCK = 128 << 10,
  UNZSTD_LITERALS_SLACK = 2048,
  UNZSTD_HUFFMAN_LOG = 12,
  UNZSTD_STATES = 512,
};

// One state of an FSE table. The first words of a sequence's three states are summed, so their bytes must not overflow.
typedef struct {
  uint8_t spare;    // This state's part of the bits of a window that the sequence leaves unread.
  uint8_t move;     // Its part of the choice of a move among the recent offsets.
  uint8_t is_long;  // The length is more than one vector holds, or has bits of its own.
  uint8_t bits;     // That the next state takes.
  uint16_t next;    // The least next state.
  uint16_t value;   // A short length, or else the code.
} unzstd_state;

// What a frame's blocks pass on to each other.
typedef struct {
  unzstd_state states[3][UNZSTD_STATES];
  int logs[3];  // Negative while there is no table.
  uint32_t recent_offsets[4];
  bool has_huffman;
  uint32_t huffman[1 + (1 << UNZSTD_HUFFMAN_LOG)];
  uint8_t literals[UNZSTD_BLOCK + UNZSTD_LITERALS_SLACK];
} unzstd_decoder;

typedef struct {
  const uint8_t *at, *end;
} unzstd_input;

typedef struct {
  uint8_t *start, *at, *end;
} unzstd_output;

// Returns the size of the frame that is all of src, or -1.
ptrdiff_t unzstd_frame(unzstd_decoder *d, uint8_t *dst, size_t room, const uint8_t *src, size_t size);

// Decodes the section that starts a block into d->literals. Returns their count, or -1.
ptrdiff_t unzstd_literals(unzstd_decoder *d, unzstd_input *in);

// Reads the tables that start a section of sequences. Returns the count of sequences, or -1.
ptrdiff_t unzstd_tables(unzstd_decoder *d, unzstd_input *in);

// Carries out the sequences of a bit stream that has at least 8 bytes before it, and adds the remaining literals.
bool unzstd_sequences(unzstd_decoder *d, size_t count, size_t literals, unzstd_input in, unzstd_output *out);
