/* Headrace: an input pipeline that keeps a GPU busy. This header is the whole C contract.
 *
 *   const char *plan = "{\"version\": 1, \"steps\": ["
 *                      "{\"op\": \"range\", \"stop\": 10}, {\"op\": \"batch\", \"n\": 4}]}";
 *   hr_dataset dataset;
 *   hr_iterator iterator;
 *   hr_batch batch;
 *   hr_view numbers;
 *   hr_error error;
 *   hr_status status;
 *   if (hr_dataset_from_plan(plan, &dataset, &error)) fail(error.message);
 *   if (hr_iterator_open(dataset, "{\"epoch\": 0}", &iterator, &error)) fail(error.message);
 *   while ((status = hr_iterator_next(iterator, HR_FOREVER, &batch, &error)) == HR_OK) {
 *     if (hr_batch_column(&batch, "value", "int64", &numbers, &error)) fail(error.message);
 *     train(numbers.values, numbers.shape[0]);
 *     batch.array.release(&batch.array);
 *   }
 *   if (status != HR_END) fail(error.message);
 *   hr_iterator_free(iterator);
 *   hr_dataset_free(dataset);
 *
 * Linking   pkg-config --cflags --libs headrace, or headrace::headrace in CMake.
 * Plans     are JSON; see below.
 * Handles   are integers that are never reused. A stale or zero one gives HR_INVALID.
 * Threads   Any function may be called from any thread. Work runs on the library's own threads.
 * Text      is UTF-8 and ends with a 0. What a function returns through `char **` is freed with
 *           hr_string_free. Text that goes in is copied.
 * Errors    `error` may be NULL. It is filled for every status after HR_TIMEOUT. Other outputs are
 *           written only with HR_OK, unless a function's comment says otherwise.
 * Forks     In a child of fork(), every function that has a status returns HR_FORKED. Inherited
 *           batches stay readable, and may be released.
 * Variables of the environment are copied when a plan is read, an iterator is opened or the launcher
 *           is described. Other threads may call setenv meanwhile. The library sets none.
 * Signals   The Go runtime uses SIGURG, and needs every handler to be installed with SA_ONSTACK.
 *           The library cannot be unloaded.
 * Growth    A later library runs a program that was built with this header. It may add functions,
 *           error statuses, and entries of JSON objects, and give a meaning to `reserved` fields,
 *           which must be zero in a struct that the program fills. Nothing else changes.
 *
 * A plan is {"version": 1, "steps": [...]}, and its last step is the dataset. A step is an object with
 * an "op" and its arguments. It takes the step before it, unless its "inputs" lists the "id"s of
 * others. These are the usual ones, with optional arguments in brackets:
 *   read_parquet, read_webdataset, read_csv, read_json, read_jsonl, read_text    paths, a list of globs or URLs
 *   range            stop, [start], [step]
 *   split_by_rank    [rank], [world_size], [even]
 *   shuffle          [buffer_size], [seed]
 *   map              expressions; or a function, as under "Functions"
 *   filter           expression; or a function
 *   batch            n, [drop_remainder]
 *   take, skip       n
 *   repeat           [count]
 *   ignore_errors
 *   with_options     [seed], [threads], [memory_limit] in bytes, [trace], [local_copy] with
 *                    [local_copy_limit] in bytes
 * An expression is an object with an "op", its operands in "args", and its other arguments by name:
 *   {"op": "dict", "names": ["x", "y"], "args": [
 *     {"op": "resize", "size": [224, 224], "args": [
 *       {"op": "decode_image", "args": [{"op": "col", "path": ["jpg"]}]}]},
 *     {"op": "add", "args": [{"op": "col", "path": ["cls"]}, {"op": "literal", "value": 1}]}]}
 * Every other step and expression has its name and arguments in the Python package, whose to_json()
 * prints any plan. The manual's page "Plans" lists the few differences.
 *
 * Types are written in JSON: a dtype such as "float32", "int64", "bool", "string", "bytes" or
 * "datetime64[ns]", or {"tensor": T, "shape": [null, 3]}, {"list": T}, {"tuple": [T, T]} or
 * {"dict": [["name", T]]}. A null in a shape is a size that varies.
 * The items of a mask, which image steps do not blend, are {"mask": "uint8"} or the like.
 * Samples of audio are {"audio": "float32", "sample_rate": 16000}, and the values of a spectrogram
 * are {"frames": "float32", "sample_rate": 16000, "hop_length": 160, "features": 80}.
 * "json" is a string that holds the text of one JSON value, and is arrow.json in Arrow.
 * A `type` parameter that is only a dtype needs no quotes of its own.
 *
 * Elements in Arrow. A record batch is a struct array. A dict's entries are its columns, nested as
 * structs. A tuple's are named "0", "1" and so on, and a bare value is the column "value"; the
 * metadata key "headrace.kind" is then "tuple" or "value". Strings, bytes and lists have 64-bit
 * offsets. Tensors are arrow.fixed_shape_tensor or arrow.variable_shape_tensor. A tensor of varying
 * shape whose items have no fixed width has the latter's storage, the "headrace.kind" "tensor", and
 * the extension's parameters under "headrace.tensor". bfloat16 is a uint16 whose "headrace.kind" is
 * "bfloat16". With byte booleans, a bool takes a byte (arrow.bool8) and a date takes 64 bits.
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

/* Grows when something is added. A program needs hr_abi_version() >= HR_ABI_VERSION. */
#define HR_ABI_VERSION 3
int32_t hr_abi_version(void);

typedef int32_t hr_status;
enum {
  HR_OK = 0,
  HR_END = 1,                /* There is nothing more. Not an error. */
  HR_TIMEOUT = 2,            /* Nothing came in time; call again. Not an error. */
  HR_PLAN_ERROR = 3,         /* The pipeline is wrong. */
  HR_DATA_ERROR = 4,         /* A record or a file is wrong. */
  HR_STATE_ERROR = 5,        /* A saved state does not fit. */
  HR_MEMORY_LIMIT_ERROR = 6, /* What must be held does not fit in the memory limit. */
  HR_FUNCTION_ERROR = 7,     /* One of the program's functions failed. */
  HR_CLOSED = 8,             /* The iterator was closed. */
  HR_INTERNAL_ERROR = 9,     /* A fault in the library. */
  HR_INVALID = 10,           /* A NULL pointer, a stale handle or a malformed argument. */
  HR_FORKED = 11             /* Called in a forked child. */
};

typedef struct hr_error {
  int64_t token;      /* 0, HR_OUTAGE, or the number that one of the program's functions gave its failure. */
  char message[4088]; /* The place, the cause and the cure. */
} hr_error;

/* The token of an error that is the host's or a store's, such as a lack of file descriptors, and says
 * nothing of the data. A callback that fails with it ends the run, even under ignore_errors. It may
 * add a number of its own below 2^48, and the consumer gets the sum. */
#define HR_OUTAGE INT64_MIN
#define HR_OUTAGE_END (HR_OUTAGE + (INT64_C(1) << 48)) /* Every token below this marks an outage. */

/* A timeout, in milliseconds, that never runs out. */
#define HR_FOREVER (-1)

/* Frees what a function returned through `char **`. NULL is allowed. */
void hr_string_free(char *text);

/* The next two read JSON, such as the library's reports, for a program that has no parser. Each
 * gives `size` bytes, which may hold zeros, and a 0 after them. Other input gives HR_INVALID. */

/* Gives a list's items, or an object's names and values in turn. Each is JSON, and ends with a 0. */
hr_status hr_json_items(const char *json, char **items, size_t *size, hr_error *error);

/* Gives the text that a JSON string stands for. */
hr_status hr_json_string(const char *json, char **text, size_t *size, hr_error *error);

/* Returns what torchrun, mpirun or srun has told this process, as a JSON object:
 *   rank, world_size   what split_by_rank takes unless it is given them. Each is null if nothing
 *                      tells, or the text of RANK or WORLD_SIZE if that is not a whole number
 *   local_world_size   how many ranks share this machine's cores and memory */
hr_status hr_launcher_describe(char **json, hr_error *error);

/* ---- Datasets: immutable descriptions ---- */

typedef uint64_t hr_dataset;

/* Checks a plan and lists its files. The source {"op": "dataset", "handle": N} stands for an
 * existing dataset, and shares its listing and its caches. For a plan that calls functions, use
 * hr_dataset_from_plan_with_functions. */
hr_status hr_dataset_from_plan(const char *plan, hr_dataset *out, hr_error *error);

/* For a binding that keeps an object for each step: checks how a stored plan's steps are linked,
 * without reading their arguments or any file. A step that has a function or a handle is a plan
 * error. It returns {"default_seed": number or null, "steps": [...]}, where each step has:
 *   step         its object, as the plan has it
 *   inputs       the numbers of the steps that feed it, from 0
 *   takes_rank   whether its "rank" and "world_size" default to those of the process */
hr_status hr_plan_outline(const char *plan, char **json, hr_error *error);

/* Returns a plan that makes the same dataset in any process, with the same seed. It is a plan error
 * if the dataset has functions or borrows memory. */
hr_status hr_dataset_to_plan(hr_dataset dataset, char **plan, hr_error *error);

/* The next four make a dataset of rows in the program's memory, which is read by index. The data
 * is borrowed: keep it unchanged until hr_dataset_on_release would tell that it is out of use. No
 * struct or list of pointers is kept, and none is released. */

/* Takes `rows` rows of `type` as plain arrays, listed in the order in which the type names them:
 *   a number, bool or time    one array. A bool is a byte
 *   a string or bytes         int64_t offsets, one more than there are values; then the bytes
 *   a list                    such offsets; then the arrays of all its items
 *   a tensor                  the arrays of all its items, row-major. Its shape must have no null
 *   a tuple or dict           the arrays of each entry */
hr_status hr_dataset_from_buffers(const char *type, int64_t rows, const void *const *buffers,
                                  int64_t n_buffers, hr_dataset *out, hr_error *error);

/* Takes a record batch that is laid out as the library's own are with byte booleans. */
hr_status hr_dataset_from_rows(const char *type, const struct ArrowArray *rows, hr_dataset *out,
                               hr_error *error);

/* As hr_dataset_from_rows, for views such as windows and transposes. `strides` has an entry for each
 * of the `n_columns` values beneath the type's tuples and dicts, in order. It is NULL if that one
 * is laid out as usual. Otherwise its buffer points at the first item of row 0, and the entry gives
 * the bytes, perhaps 0 or negative, from row to row and then along each axis of a row. Such a value
 * must be a number, bool, time or tensor of fixed shape, with no nulls and no offset. */
hr_status hr_dataset_from_strided_rows(const char *type, const struct ArrowArray *rows,
                                       const int64_t *const *strides, int64_t n_columns,
                                       hr_dataset *out, hr_error *error);

/* Takes `count` record batches of any Arrow types, which are converted as read_arrow converts them.
 * The schema of anything but a struct gives a dict of one column. */
hr_status hr_dataset_from_arrow(const struct ArrowSchema *schema,
                                const struct ArrowArray *const *batches, int64_t count,
                                hr_dataset *out, hr_error *error);

/* Makes a dataset that pulls such record batches from a stream, on a thread of the library's, as
 * they are needed. It can be run once; add a cache step for more. With HR_OK the stream is moved,
 * and is released with the dataset. Otherwise it is still yours. */
hr_status hr_dataset_from_arrow_stream(struct ArrowArrayStream *stream, hr_dataset *out,
                                       hr_error *error);

/* Returns what is known without a run, as a JSON object:
 *   element         its type, with the batch dimensions, or null if a function decides it
 *   batch_depth     how many of its dimensions batch steps made
 *   length          a count, or -1 if unknown, or -2 if infinite
 *   indexed         whether it is read by index
 *   countable       whether it is a reader whose length only count_records can tell
 *   shuffles_files  whether it gives a shuffle() that finds its reader's offsets, and so its length
 *   draws           whether the last step is random
 *   sharded_order   whether an order that changes each epoch is sharded
 *   unseeded        whether the order depends on a seed that was not given
 *   must_agree      whether ranks may get unequal counts though "even" is set; see "Equal steps"
 *   class_names     of a source that numbers classes, or null
 *   warnings        about the last step
 *   traits          what the last step's operator declares of itself:
 *     flow             how elements pass through it: "source", "pass_through", "one_to_one", "subset",
 *                      "prefix", "reorder", "repeat", "duplicate", "replay", "batch", "regroup",
 *                      "unbatch", "nested", "concatenate", "zip", "mix", "choose", "remote", or
 *                      "" if it does not say
 *     size             of a batch, a prefix or a window: -1 for all, and 0 if it is not fixed
 *     split            where a split among processes may go: "anywhere", "before", "along" with it,
 *                      "aligned" in all its inputs, or "" for only after it
 *     shards, by_rank  into how many parts it divides the data, or 0; whether those are the ranks'
 *     function         what its function gives: "values", "verdicts", "datasets", "objects",
 *                      "service" for one that is the binding's own, or ""
 *     costly           whether it runs the user's function or expressions
 *     ignores_values   whether it treats all elements alike, whatever they hold
 *     on_disk          whether it keeps elements in files
 *     options_only     whether it only sets options */
hr_status hr_dataset_describe(hr_dataset dataset, char **json, hr_error *error);

/* Has release(context) called once, on any thread, when this dataset and all that were made from it
 * are freed, and their iterators are closed. What the dataset borrows can then go. */
hr_status hr_dataset_on_release(hr_dataset dataset, void (*release)(void *context), void *context);

/* Ends the handle. Iterators and datasets that were made from it go on working. */
hr_status hr_dataset_free(hr_dataset dataset);

/* ---- Iterators: one run of one epoch each ---- */

typedef uint64_t hr_iterator;

/* Opens a run, which starts at the first hr_iterator_next. `options` is NULL or a JSON object:
 *   epoch           0 unless given. Each epoch has its own order and draws, so count it up
 *   state           what hr_iterator_state returned, as it is or as a string. It holds its epoch
 *   new_weights     true to take a state that was saved with other weights of a mixture
 *   added_files     true to take a state that was saved before some of the files were there
 *   after_end       true if the state is at its epoch's end. The run is then the next epoch or, if
 *                   a take is now longer, the rest of that one
 *   default_seed    the seed, unless with_options or the state gives one
 *   byte_booleans   true for byte booleans, in place of Arrow's bits
 *   held_memory     true to write batches into held memory; see "Memory"
 *   chunk_rows      the most elements that stages pass at once; it never changes the data
 *   gated           true to give only the elements that hr_iterator_allow has let through
 *   process_group   a framework's {"world_size": N, "address": the host at which its ranks meet,
 *                   "gpus": how many this process sees}. Where no launcher says how many ranks
 *                   share the machine, that is inferred from these */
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
  int64_t byte_booleans;
  int64_t reserved[3];
} hr_batch;

/* Waits for the next record batch. After a batch step, that is one element. Otherwise each row is,
 * and how many come at once is unspecified. With any status but HR_OK, HR_INVALID and HR_FORKED,
 * `out` is all zero but for `notices`, and has nothing to release.
 *
 * A failed element gives its error in its turn, and the run can go on past it. Any other error is
 * returned again by every later call. */
hr_status hr_iterator_next(hr_iterator iterator, int32_t timeout_ms, hr_batch *out,
                           hr_error *error);

/* Reads the iterator as an Arrow stream, whose release closes it. The handle must still be freed,
 * after that. get_schema may have to wait for the first element. */
hr_status hr_iterator_stream(hr_iterator iterator, struct ArrowArrayStream *out, hr_error *error);

/* Returns the JSON from which a run can go on, in any process or language and with any number of
 * threads. `unread` is how many of the latest elements the program has received but not used. The
 * end of the data and each error count as one. It may reach 64 record batches back. */
hr_status hr_iterator_state(hr_iterator iterator, int64_t unread, char **json, hr_error *error);

/* Takes a JSON list of the states of all ranks at one step, in any order, and returns one state.
 * After a split_by_rank with "lanes", that restores any rank of any world whose size divides them.
 * States of different steps or runs, or a missing rank, are an HR_STATE_ERROR. */
hr_status hr_states_merge(const char *states, char **json, hr_error *error);

/* Returns where the latest used element came from, as a JSON list with {"file": path, "record": N}
 * for each of its examples, in order. "file" is null for a source that has no files. A packed row
 * lists its later documents under "more". The list is empty before the first element. `unread` is
 * as above, and may reach 4 record batches back. */
hr_status hr_iterator_origins(hr_iterator iterator, int64_t unread, char **json, hr_error *error);

/* Returns the statistics so far, as a JSON object with at least:
 *   input_wait_fraction   the share of "elapsed_seconds" that the consumer waited
 *   bottleneck            the slowest stage's name, or null if the consumer is the slowest
 *   peak_bytes            the most memory in use, which "memory_limit" bounds
 *   skipped               how many elements ignore_errors has dropped
 *   stages                for each step, its "name", "elements", "bytes" and "busy_seconds"
 *   findings              sentences of advice */
hr_status hr_iterator_stats(hr_iterator iterator, char **json, hr_error *error);

/* Says in words what limits the run, and what would cure it. */
hr_status hr_iterator_explain(hr_iterator iterator, char **text, hr_error *error);

/* Returns what each stage did and when, as Trace Event JSON, which Perfetto opens. It covers the
 * latest part of a long run. Without "trace": true in the plan's with_options, it is a plan error. */
hr_status hr_iterator_trace(hr_iterator iterator, char **json, hr_error *error);

/* Takes what should be logged, as a JSON list of {"kind": text, "message": text}. The library itself
 * prints nothing, and keeps at most 1,000. A later one may add kinds, which a program can pass over.
 *   warning   something that the user should mend
 *   skipped   an element that ignore_errors left out. It has its failure's "token", unless that is 0
 *   log       something that the run has dealt with, such as a cache that it rebuilt
 *   tuner     a decision of the tuner's */
hr_status hr_iterator_notices(hr_iterator iterator, char **json, hr_error *error);

/* Cancels the run and frees its memory. A call that is waiting on another thread returns HR_CLOSED.
 * It waits for the run's callbacks and input streams to return, unless it is called by one of them.
 * State, origins, statistics and trace can still be read. A second close only returns HR_CLOSED. */
hr_status hr_iterator_close(hr_iterator iterator);

/* Closes the iterator if it is open, and ends its handle. */
hr_status hr_iterator_free(hr_iterator iterator);

/* ---- Equal steps: for ranks that cannot know their counts ----
 *
 * Where hr_dataset_describe gives "must_agree", a step after split_by_rank may leave the ranks with
 * different numbers of elements. A "gated" iterator reads ahead, from its first hr_iterator_next, so
 * that the program can find the least count before any rank passes it. */

typedef struct hr_progress {
  int64_t taken; /* How many elements hr_iterator_next has given. Each error counts as one. */
  int64_t made;  /* Those, and the ones that have been read ahead. */
  int32_t ended; /* There will be no more than `made`. */
  int32_t full;  /* The memory limit keeps `made` below `wanted`. */
  int64_t reserved[3];
} hr_progress;

/* Lets the first `elements` through: the least that any rank has made. With `last`, the data ends
 * after them, and the statistics count the rest as "left_over"; it never ends without that. The
 * iterator reads ahead at least to `wanted`, which another rank is waiting for. The call then waits
 * until half of the allowance is used, or there is news for the other ranks, or the timeout has
 * passed, and returns HR_OK; or HR_CLOSED once the run has stopped. One thread at a time calls it.
 * */
hr_status hr_iterator_allow(hr_iterator iterator, int64_t elements, int32_t last, int64_t wanted,
                            int32_t timeout_ms, hr_progress *out, hr_error *error);

/* ---- Reading a batch ---- */

#define HR_MAX_RANK 8

/* Values of one dtype, row-major and without gaps. It points into a batch, and lives as long. */
typedef struct hr_view {
  const char *dtype; /* Such as float32, without quotes. Lives for ever. */
  void *values;
  int64_t count; /* Of values: the product of `shape`. */
  int64_t rank;
  int64_t shape[HR_MAX_RANK];
  /* For string and bytes, and otherwise NULL. Value i is bytes text_offsets[i] to
   * text_offsets[i + 1] of `values`, and has no 0 at its end. */
  const int64_t *text_offsets;
  /* For a column of lists, and otherwise NULL. The first dimension then counts the items of all the
   * rows, and row i has items list_offsets[i] to list_offsets[i + 1]. */
  const int64_t *list_offsets;
  int64_t reserved[4];
} hr_view;

/* Gives a column, with the rows as its first dimension. A nested one is named as "image/bytes".
 * `dtype` is the one that the program expects, or NULL for any. Bools and dates need byte booleans.
 * Another name or dtype is a plan error. Nulls, and tensors of several shapes, are a data error;
 * read those, and lists of lists, from `array` by Arrow's rules. */
hr_status hr_batch_column(const hr_batch *batch, const char *name, const char *dtype, hr_view *out,
                          hr_error *error);

/* Gives one row of a column in the same way. A number has rank 0, and a list is a dimension. */
hr_status hr_batch_value(const hr_batch *batch, const char *name, int64_t row, const char *dtype,
                         hr_view *out, hr_error *error);

/* Gives the Arrow schema of record batches of a type. Release it as Arrow specifies. */
hr_status hr_type_schema(const char *type, int32_t byte_booleans, struct ArrowSchema *out,
                         hr_error *error);

/* ---- Functions: the program's own code as a source or a step ---- */

/* What a callback is given. It is valid until the callback returns. */
typedef struct hr_call {
  /* Rows to read, with byte booleans. Do not change or release them. A generator has none: its
   * `type` is NULL, and `elements` is how many rows would suit, from 1 up. */
  hr_batch arguments;
  int64_t position;      /* For a generator, the number of the first row that is wanted. */
  const uint64_t *seeds; /* For random_map, four random words for each element; else NULL. */
  /* The callback's own, and NULL at first. They are kept between one thread's calls in one pass,
   * after which that thread calls release_state(state), if it is set. */
  void *state;
  void (*release_state)(void *state);
  uint64_t id; /* The library's. */
  int64_t reserved[4];
} hr_call;

/* Emits results, in one go or several, and returns HR_OK. It runs on a thread of the library's,
 * ahead of the consumer, and on several at once with "num_parallel_calls" or several iterators.
 *
 *   map, random_map        A row for each row of the arguments. If they are `batched`, any number of
 *                          rows of one type, which are the new batch.
 *   filter, take_while     A bool for each row, or one for all if they are `batched`.
 *   from_sequence          A row for each index in the int64 column "value".
 *   from_generator         Any number of rows, from `position` on; and HR_END when no more follow.
 *                          Every pass must give the same rows. A resumed one does not start at 0.
 *   interleave, flat_map   One dataset, for the one element of the arguments.
 *   group_by_window        One dataset, for the one (key, handle) of the arguments. The source
 *                          {"op": "group", "handle": N} gives the window's elements.
 *   key_by                 A key for each row, or one for all if they are `batched`.
 *   scan                   One (state, output), for the one (state, element, save) of the arguments.
 *                          The state is bytes of the function's own, which are empty at first.
 *
 * To fail, fill `error` and return HR_FUNCTION_ERROR or HR_DATA_ERROR. What the call emitted is
 * dropped, and its elements are given again one at a time, so that only those at fault fail. A
 * generator's failure ends the run, after the rows that it emitted. A callback must return: it must
 * not throw, call longjmp or end its thread. */
typedef hr_status (*hr_callback)(void *context, hr_call *call, hr_error *error);

typedef struct hr_function {
  hr_callback callback;
  void *context; /* Borrowed, until hr_dataset_on_release would tell that it is out of use. */
} hr_function;

/* As hr_dataset_from_plan. A step with "function": {"slot": N, "name": text} calls functions[N].
 * The name is for errors and statistics. The array is copied. */
hr_status hr_dataset_from_plan_with_functions(const char *plan, const hr_function *functions,
                                              int64_t count, hr_dataset *out, hr_error *error);

/* These copy results, given as to hr_dataset_from_buffers and hr_dataset_from_rows. They return
 * HR_CLOSED once no more are wanted. A callback can return whatever they do. */
hr_status hr_call_emit(hr_call *call, const char *type, int64_t rows, const void *const *buffers,
                       int64_t n_buffers, hr_error *error);
hr_status hr_call_emit_rows(hr_call *call, const char *type, const struct ArrowArray *rows,
                            hr_error *error);

/* Gives a dataset, whose handle is still yours to free, at once if you like. */
hr_status hr_call_emit_dataset(hr_call *call, hr_dataset dataset, hr_error *error);

/* ---- Memory: one pool for the whole process ----
 *
 * A buffer of 32 KiB or more has a page-aligned range of its own. While a range is held, it stays
 * mapped, and only iterators with "held_memory" reuse it. So it can be page-locked once, as with
 * cudaHostRegister. Release a batch of such an iterator only after its copy has finished.
 * A child of fork() shares no held range. It gets copies of those whose batches are not released. */

/* Gives the bytes that batches and pipelines use, and those that are kept for reuse. */
hr_status hr_memory_usage(int64_t *live_bytes, int64_t *idle_bytes);

/* Neither function may call the library. */
typedef struct hr_pin_hook {
  /* Returns 0, or else no more is pinned, and the iterator gets a warning among its notices. */
  int32_t (*pin)(void *context, void *base, size_t size);
  void (*unpin)(void *context, void *base, size_t size);
  void *context;
  int64_t max_bytes; /* Ranges beyond this sum are left as they are. */
  int64_t reserved[4];
} hr_pin_hook;

/* From now on, hr_iterator_next of an iterator with "held_memory" holds and pins each range of its
 * batch that is not pinned yet, on the caller's thread. The hook is copied. Setting another, or
 * NULL, first unpins and unholds all that the last one pinned. */
hr_status hr_memory_set_pin_hook(const hr_pin_hook *hook, hr_error *error);

/* For a program that chooses for itself what to pin: holds and gives the range around a batch's
 * buffer, or returns HR_END if it has none. Holds are counted. */
hr_status hr_memory_hold(const void *buffer, void **base, size_t *size);
hr_status hr_memory_unhold(void *base);

/* ---- Storage: for programs that serve further URL schemes ----
 *
 * The library reads s3://, gs://, http:// and https:// itself. For a scheme that the program has
 * claimed, it offers requests, which any number of the program's threads take and answer. Those must
 * be other threads than the ones that build and read datasets, which wait for the answers. A request
 * is JSON with an "action" and a "url". Its answer is JSON too:
 *
 *   "stat"    {"size": N, "version": text that changes with the file, or ""}
 *   "read"    The same, as found after the read. The data is "size" bytes from "offset".
 *   "list"    {"entries": [{"name", "size", "version"}]}, with names relative to the folder "url".
 *             With "deep" they are its files at any depth; otherwise a folder's ends in a slash.
 *   "write"   {}, once the file holds the request's "data", which is in base64.
 *
 * Or else it is {"error": "missing" | "denied" | "retry" | "failed", "message": text}. To "stat", a
 * folder is missing. An error that a web server caused may have that server's "status" and, as an
 * object, its "headers", which then decide whether and when the request is offered again.
 *
 * An entry, or the answer to "stat", may have a "url" on a web server that always gives this version
 * of the file. The library then reads from there, and offers no "read". It sends the answer's
 * "headers" to that server, and to no other. */

/* Claims a scheme, such as "hdfs", for the life of the process. */
hr_status hr_storage_claim(const char *scheme);

/* Waits for a request, and gives its number and its JSON. */
hr_status hr_storage_next(int32_t timeout_ms, uint64_t *request, char **json);

/* Copies the answer and any data, and never waits. One that is no longer wanted is dropped. */
hr_status hr_storage_answer(uint64_t request, const char *json, const void *data, size_t size);

/* ---- Workers: for bindings of languages that must run their code on their own threads ----
 *
 * C and C++ programs need none of this. A plan that is given to hr_dataset_from_plan names a
 * function as {"slot": N, "name": text}, where N is any number from 0 up, and its iterators wait for
 * the binding to serve it. One thread takes the iterator's events. For each worker that is asked
 * for, it starts a thread, which takes tasks until HR_END and gives one outcome for each of a task's
 * elements, in order. One pipeline cannot have both these functions and callbacks. */

typedef uint64_t hr_worker;

typedef struct hr_event {
  hr_worker worker; /* A worker to serve and then free, or 0. */
  int64_t slot;     /* The worker's function. */
  int64_t token;    /* With no worker: the dataset that was emitted with this is out of use. */
  int64_t reserved[4];
} hr_event;

/* Returns HR_END once the iterator has closed, and reads nothing borrowed any more. With that or
 * HR_TIMEOUT, `out` is all zero. */
hr_status hr_iterator_next_event(hr_iterator iterator, int32_t timeout_ms, hr_event *out);

/* Optional. Says how long the latest hr_iterator_next took as its caller saw it, where that must then
 * wait for a lock that the functions hold, such as Python's GIL. The statistics count the difference
 * as waiting for input. It never blocks for long, so the lock may be held. */
hr_status hr_iterator_waited(hr_iterator iterator, double seconds);

typedef struct hr_task {
  /* `elements` outcomes are wanted. For a generator `type` is NULL and there is no array. Otherwise
   * the array holds the arguments, with a byte for each bool, and is yours to release. */
  hr_batch arguments;
  int64_t skip; /* How many elements a generator must pass over first. */
  /* For random_map and "executor": "process", four random words for each element, and otherwise
   * NULL. They are valid until this worker's next task, or until it is freed. */
  const uint64_t *seeds;
  /* How many calls of the function may run at once; the tuner may change it. With "executor":
   * "process" there can be two workers for each, so that every process has its next task waiting. */
  int64_t width;
  int64_t reserved[2];
} hr_task;

/* Waits for a task. HR_END comes when the run ends, or needs this worker no more. With that or
 * HR_TIMEOUT, `out` is all zero. */
hr_status hr_worker_next(hr_worker worker, int32_t timeout_ms, hr_task *out, hr_error *error);

/* These give outcomes, never wait, and return HR_END once no more are wanted. */

/* Copies one result from each row. `seconds` is the time that the function itself took. */
hr_status hr_worker_emit(hr_worker worker, const char *type, const struct ArrowArray *rows,
                         double seconds, hr_error *error);

/* Gives interleave a dataset. Keep its handle until an event with `token` comes, or the last. */
hr_status hr_worker_emit_dataset(hr_worker worker, hr_dataset dataset, int64_t token,
                                 hr_error *error);

/* Fails one element with an error status or, if `fatal`, the whole run. */
hr_status hr_worker_fail(hr_worker worker, hr_status status, const char *message, int64_t token,
                         int32_t fatal);

/* Says that a generator has no more elements. */
hr_status hr_worker_end(hr_worker worker);

/* Optional, for a function that runs in another process: adds the time that it has spent on a core,
 * and waiting for one. The tuner tells computing from waiting by these. */
hr_status hr_worker_used(hr_worker worker, double cpu_seconds, double queued_seconds);

enum { HR_READS = 0, HR_LISTS = 1, HR_WRITES = 2 };

/* Optional: says that the function is about to use a path. A later cache on disk is rebuilt when a
 * file that was read or a folder that was listed changes, unless the function also wrote it. Returns
 * HR_END if no such cache follows; a NULL `path` asks only that. */
hr_status hr_worker_accesses(hr_worker worker, const char *path, int32_t access);

hr_status hr_worker_free(hr_worker worker);

#ifdef __cplusplus
}
#endif

#endif
