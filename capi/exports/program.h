/* Go cannot call a function pointer, so each of the program's is called from here. A context is a
 * number to Go, which would abort on finding a pointer such as (void *)1. */
#ifndef HEADRACE_PROGRAM_H
#define HEADRACE_PROGRAM_H

#include <stdlib.h>

#include "headrace.h"

static inline void run_release(void *release, uintptr_t context) {
  ((void (*)(void *))release)((void *)context);
}

static inline void run_release_state(hr_call *call) {
  if (call->release_state) call->release_state(call->state);
}

static inline hr_status run_callback(const hr_function *function, hr_call *call, hr_error *error) {
  error->token = error->message[0] = 0;
  hr_status status = function->callback(function->context, call, error);
  error->message[sizeof error->message - 1] = 0;
  return status;
}

static inline int32_t run_pin(const hr_pin_hook *hook, void *base, size_t size) {
  return hook->pin(hook->context, base, size);
}

static inline void run_unpin(const hr_pin_hook *hook, void *base, size_t size) {
  hook->unpin(hook->context, base, size);
}

static inline int run_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  return stream->get_schema(stream, out);
}

static inline int run_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  return stream->get_next(stream, out);
}

static inline const char *run_get_last_error(struct ArrowArrayStream *stream) {
  return stream->get_last_error ? stream->get_last_error(stream) : NULL;
}

#endif
