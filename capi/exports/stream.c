/* An iterator as an ArrowArrayStream. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "headrace.h"

/* In entry.c. Gives NULL where the plan does not fix the type. */
hr_status stream_row_type(hr_iterator iterator, const char **type, int32_t *byte_booleans,
                          hr_error *error);

typedef struct {
  hr_iterator iterator;
  const char *type; /* Of every record batch, once known. */
  int32_t byte_booleans;
  struct ArrowArray first; /* Fetched early, to learn the type. */
  hr_error error;
} stream_state;

static int errno_of(hr_status status) {
  switch (status) {
    case HR_OK:
    case HR_END:
      return 0;
    case HR_MEMORY_LIMIT_ERROR:
      return ENOMEM;
    case HR_DATA_ERROR:
    case HR_FUNCTION_ERROR:
      return EIO;
    default:
      return EINVAL;
  }
}

static hr_status fetch(stream_state *state, struct ArrowArray *out) {
  hr_batch batch;
  out->release = NULL;
  hr_status status = hr_iterator_next(state->iterator, HR_FOREVER, &batch, &state->error);
  if (status != HR_OK) return status;
  if (state->type && state->type != batch.type) {
    snprintf(state->error.message, sizeof state->error.message,
             "an Arrow stream has one schema, but rows of %.1500s follow rows of %.1500s. "
             "Give every field of a batch the same leading dimension.",
             batch.type, state->type);
    batch.array.release(&batch.array);
    return HR_DATA_ERROR;
  }
  state->type = batch.type;
  *out = batch.array;
  return HR_OK;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  stream_state *state = stream->private_data;
  if (!state->type) {
    hr_status status = fetch(state, &state->first);
    if (status == HR_END) {
      stream_row_type(state->iterator, &state->type, &state->byte_booleans, NULL);
      if (!state->type) state->type = "{\"dict\":[]}";
    } else if (status != HR_OK) {
      return errno_of(status);
    }
  }
  return errno_of(hr_type_schema(state->type, state->byte_booleans, out, &state->error));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  stream_state *state = stream->private_data;
  if (!state->first.release) return errno_of(fetch(state, out));
  *out = state->first;
  state->first.release = NULL;
  return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
  return ((stream_state *)stream->private_data)->error.message;
}

static void release(struct ArrowArrayStream *stream) {
  stream_state *state = stream->private_data;
  if (state->first.release) state->first.release(&state->first);
  hr_iterator_close(state->iterator);
  free(state);
  stream->release = NULL;
}

hr_status hr_iterator_stream(hr_iterator iterator, struct ArrowArrayStream *out, hr_error *error) {
  stream_state state = {.iterator = iterator};
  hr_status status = stream_row_type(iterator, out ? &state.type : NULL, &state.byte_booleans, error);
  if (status != HR_OK) return status;
  stream_state *kept = malloc(sizeof state);
  if (!kept) {
    if (error) *error = (hr_error){.message = "the system has no memory left"};
    return HR_MEMORY_LIMIT_ERROR;
  }
  *kept = state;
  *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, kept};
  return HR_OK;
}
