/* Headrace: an input pipeline that keeps a GPU busy. This header is the whole C contract.
 *
 *   const char *plan = "{\"version\": 1, \"steps\": ["
 *                      "{\"op\": \"range\", \"stop\": 10}, {\"op\": \"batch\", \"n\": 4}]}";
 *   hr_dataset dataset;
 *   hr_iterator iterator;
 *   hr_batch batch;
 *   hr_error error;
 *   if (hr_dataset_from_plan(plan, &dataset, &error)) fail(error.message);
 *   if (hr_iterator_open(dataset, NULL, &iterator, &error)) fail(error.message);
 *   while (hr_iterator_next(iterator, HR_FOREVER, &batch, &error) == HR_OK) {
 *     train(&batch.array);
 *     batch.array.release(&batch.array);
 *   }
 *   hr_iterator_free(iterator);
 *   hr_dataset_free(dataset);
 *
 * Handles   are integers that are never reused. A stale or zero one gives HR_INVALID.
 * Threads   Any function may be called from any thread. Work runs on the library's own threads,
 *           and it never calls back into the program.
 * Text      is UTF-8 and ends with a 0. What a function returns through `char **` is freed with
 *           hr_string_free.
 * Errors    `error` may be NULL. It is filled for every status after HR_TIMEOUT, and then no other
 *           output is.
 * Forks     In a child of fork(), every function that has a status returns HR_FORKED. Inherited
 *           batches stay readable, and may be released.
 * Signals   The Go runtime uses SIGURG, and needs every handler to be installed with SA_ONSTACK.
 *           The library cannot be unloaded.
 *
 * Elements in Arrow. A record batch is a struct array. A dict's entries are its columns, nested as
 * structs. A tuple's are named "0", "1" and so on, and a bare value is the column "value"; the
 * metadata key "headrace.kind" is then "tuple" or "value". Strings, bytes and lists have 64-bit
 * offsets. Tensors are arrow.fixed_shape_tensor or arrow.variable_shape_tensor. A tensor of varying
 * shape whose items have no fixed width has the latter's storage, and the "headrace.kind" "tensor".
 * bfloat16 is a uint16 whose "headrace.kind" is "bfloat16".
 *
 * Types are written in JSON: a dtype such as "float32", "string" or "datetime64[ns]", or
 * {"tensor": T, "shape": [null, 3]}, {"list": T}, {"tuple": [T, T]} or {"dict": [["name", T]]}.
 * Arrays that go into the library have the layout above, with a byte for each bool.
 */
#ifndef HEADRACE_H
#define HEADRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's C Data and C Stream interfaces, as its specification fixes them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format;
  const char *name;
  const char *metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema **children;
  struct ArrowSchema *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void **buffers;
  struct ArrowArray **children;
  struct ArrowArray *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};
#endif

/* Grows when something is added. A library serves every header up to its own version. */
#define HR_ABI_VERSION 1
int32_t hr_abi_version(void);

typedef int32_t hr_status;
enum {
  HR_OK = 0,
  HR_END = 1,            /* There is nothing more. Not an error. */
  HR_TIMEOUT = 2,        /* Nothing came in time; call again. Not an error. */
  HR_PLAN_ERROR = 3,     /* The pipeline is wrong. */
  HR_DATA_ERROR = 4,     /* A record or a file is wrong. */
  HR_STATE_ERROR = 5,    /* A saved state does not fit. */
  HR_MEMORY_ERROR = 6,   /* What must be held does not fit in the memory limit. */
  HR_FUNCTION_ERROR = 7, /* One of the program's functions failed. */
  HR_CLOSED = 8,         /* The iterator was closed. */
  HR_INTERNAL_ERROR = 9, /* A fault in the library. */
  HR_INVALID = 10,       /* A NULL pointer, a stale handle or a malformed argument. */
  HR_FORKED = 11         /* Called in a forked child. */
};

typedef struct hr_error {
  int64_t token;      /* With HR_FUNCTION_ERROR: what was given to hr_worker_fail. */
  char message[4088]; /* The place, the cause and the cure. */
} hr_error;

/* A timeout, in milliseconds, that never runs out. */
#define HR_FOREVER (-1)

void hr_string_free(char *text);

/* ---- Datasets: immutable descriptions ---- */

typedef uint64_t hr_dataset;

/* Checks a plan and lists its files. A first step of {"op": "dataset", "handle": N} continues an
 * existing dataset, and shares its listing and its caches. */
hr_status hr_dataset_from_plan(const char *plan, hr_dataset *out, hr_error *error);

/* Makes a dataset of the rows of a record batch. The buffers are borrowed: keep them alive until
 * every dataset and iterator that was made from this one is freed. The structs are not kept. */
hr_status hr_dataset_from_rows(const char *type, const struct ArrowArray *rows, hr_dataset *out,
                               hr_error *error);

/* Makes a dataset of the rows of `count` record batches, of any Arrow types, which are converted as
 * read_arrow converts them. The schema of anything but a struct gives a dict of one column. The
 * buffers are borrowed, as above. Nothing is released, and the structs are not kept. */
hr_status hr_dataset_from_arrow(const struct ArrowSchema *schema,
                                const struct ArrowArray *const *batches, int64_t count,
                                hr_dataset *out, hr_error *error);

/* Returns what is known without a run, as a JSON object:
 *   element         its type, with the batch dimensions, or null if a function decides it
 *   batch_depth     how many of its dimensions batch steps made
 *   length          a count, or -1 if unknown, or -2 if infinite
 *   draws           whether the last step is random
 *   sharded_order   whether an order that changes each epoch is sharded
 *   class_names     of a source that numbers classes, or null
 *   warnings        about the last step */
hr_status hr_dataset_describe(hr_dataset dataset, char **json, hr_error *error);

/* Iterators and datasets that were made from it go on working. */
hr_status hr_dataset_free(hr_dataset dataset);

/* ---- Iterators: one run each ---- */

typedef uint64_t hr_iterator;

/* Opens a run, which starts at the first hr_iterator_next. `options` is NULL or a JSON object:
 *   epoch           0 unless given
 *   state           what hr_iterator_state returned, to go on from; it holds its own epoch
 *   default_seed    the seed, unless the plan or the state gives one
 *   byte_booleans   true to receive each bool as a byte (arrow.bool8)
 *   held_memory     true to write batches into the ranges that hr_memory_hold keeps
 *   chunk_rows      the most elements that stages pass at once; it never changes the data */
hr_status hr_iterator_open(hr_dataset dataset, const char *options, hr_iterator *out,
                           hr_error *error);

typedef struct hr_batch {
  /* Yours to read, write, move and release, on any thread, even after the iterator is freed.
   * Every buffer is 64-byte aligned, and no array has an offset. */
  struct ArrowArray array;
  const char *type; /* Of one row. Lives for ever; the same type is always the same pointer. */
  int64_t elements; /* 1 if `batched`, and otherwise the number of rows. */
  int32_t batched;  /* The rows together are one element. */
  int32_t notices;  /* How many hr_iterator_notices would return. */
  int64_t reserved[4];
} hr_batch;

/* Waits for the next record batch. After a batch step, that is one element. Otherwise each row is,
 * and how many come at once is unspecified.
 *
 * A failed element gives its error in its turn, and the run can go on past it. Any other error is
 * returned again by every later call. */
hr_status hr_iterator_next(hr_iterator iterator, int32_t timeout_ms, hr_batch *out,
                           hr_error *error);

/* Gives the Arrow schema of record batches of a type. Release it as Arrow specifies. */
hr_status hr_type_schema(const char *type, int32_t byte_booleans, struct ArrowSchema *out,
                         hr_error *error);

/* Reads the iterator as an Arrow stream, whose release closes it. The handle must still be freed,
 * after that. get_schema may have to wait for the first element. */
hr_status hr_iterator_stream(hr_iterator iterator, struct ArrowArrayStream *out, hr_error *error);

/* Returns the JSON from which a run can go on, in any process and with any number of threads.
 * `unread` is how many of the latest elements the program has received but not used. The end of
 * the data and each error count as one. It may reach 64 record batches back. */
hr_status hr_iterator_state(hr_iterator iterator, int64_t unread, char **json, hr_error *error);

/* Returns where the latest used element came from, as a JSON list with {"file": path, "record": N}
 * for each of its examples, in order. "file" is null for a source that has no files. A packed row
 * lists its later documents under "more". The list is empty before the first element. `unread` is
 * as above, and may reach 3 record batches back. */
hr_status hr_iterator_origins(hr_iterator iterator, int64_t unread, char **json, hr_error *error);

/* Return the statistics so far: as a JSON object, and in words. */
hr_status hr_iterator_stats(hr_iterator iterator, char **json, hr_error *error);
hr_status hr_iterator_explain(hr_iterator iterator, char **text, hr_error *error);

/* Takes what should be logged, as a JSON list of {"skipped": bool, "message": text, "token": N}.
 * One that is not skipped is a warning, unless it has "logged": true, as a cache's rebuild does. */
hr_status hr_iterator_notices(hr_iterator iterator, char **json, hr_error *error);

/* Stops the run and frees its memory. A call that is waiting on another thread returns HR_CLOSED.
 * State, origins and statistics can still be read. Closing twice is harmless. */
hr_status hr_iterator_close(hr_iterator iterator);

/* Closes the iterator, and ends its handle. */
hr_status hr_iterator_free(hr_iterator iterator);

/* ---- Functions: how a language binding runs its users' code ----
 *
 * A plan names a function as {"slot": N, "name": text}. One thread of the program takes the
 * iterator's events. For each worker that is asked for, it starts a thread, which takes tasks until
 * HR_END and gives one outcome for each of a task's elements, in order. */

typedef uint64_t hr_worker;

typedef struct hr_event {
  hr_worker worker; /* A worker to serve and then free, or 0. */
  int64_t slot;     /* The worker's function. */
  int64_t token;    /* With no worker: the dataset that was emitted with this is out of use. */
  int64_t reserved[4];
} hr_event;

/* Returns HR_END once the iterator has closed, and reads nothing borrowed any more. */
hr_status hr_iterator_next_event(hr_iterator iterator, int32_t timeout_ms, hr_event *out);

typedef struct hr_task {
  /* `elements` outcomes are wanted. For a generator `type` is NULL and there is no array. Otherwise
   * the array holds the arguments, with a byte for each bool, and is yours to release. */
  hr_batch arguments;
  int64_t skip; /* How many elements a generator must pass over first. */
  /* For random_map, four random words for each element, and otherwise NULL. They are valid until
   * this worker's next task, or until it is freed. */
  const uint64_t *seeds;
  /* How many calls of the function may run at once. With "executor": "process" there can be two
   * workers for each, so that every process has its next task waiting. */
  int64_t width;
  int64_t reserved[2];
} hr_task;

hr_status hr_worker_next(hr_worker worker, int32_t timeout_ms, hr_task *out, hr_error *error);

/* These give outcomes, never wait, and return HR_END once no more are wanted. */

/* Copies one result from each row. `seconds` is the time that the function itself took. */
hr_status hr_worker_emit(hr_worker worker, const char *type, const struct ArrowArray *rows,
                         double seconds, hr_error *error);

/* Gives interleave a dataset. An event with `token` tells when it is out of use. */
hr_status hr_worker_emit_dataset(hr_worker worker, hr_dataset dataset, int64_t token,
                                 hr_error *error);

/* Fails one element with an error status or, if `fatal`, the whole run. */
hr_status hr_worker_fail(hr_worker worker, hr_status status, const char *message, int64_t token,
                         int32_t fatal);

/* Says that a generator has no more elements. */
hr_status hr_worker_end(hr_worker worker);

hr_status hr_worker_free(hr_worker worker);

/* ---- Memory: one pool for the whole process ---- */

/* Gives the bytes that batches and pipelines hold, and those that are kept for reuse. */
hr_status hr_memory_usage(int64_t *live_bytes, int64_t *idle_bytes);

/* Gives the page-aligned range around a batch's buffer, and keeps that range mapped until
 * hr_memory_unhold. Only iterators with "held_memory" reuse it meanwhile, so it can be page-locked
 * once, as with cudaHostRegister. Returns HR_END for a buffer too small to have a range of its own:
 * one of 32 KiB or more always has. */
hr_status hr_memory_hold(const void *buffer, void **base, size_t *size);
hr_status hr_memory_unhold(void *base);

#ifdef __cplusplus
}
#endif

#endif
