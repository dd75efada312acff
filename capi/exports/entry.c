/* Every export is C first: a forked child has none of Go's threads, and would hang inside it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "_cgo_export.h"

static int forked;

static void note_fork(void) { forked = 1; }

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

static hr_status refuse(hr_error *error) {
  if (error) {
    error->token = 0;
    snprintf(error->message, sizeof error->message, "%s",
             "Headrace was loaded before this process was forked, and cannot run here. "
             "Load it after the fork, or start the process with exec.");
  }
  return HR_FORKED;
}

#define ENTER(error, call) return forked ? refuse(error) : (call)

int32_t hr_abi_version(void) { return HR_ABI_VERSION; }

void hr_string_free(char *text) { free(text); }

hr_status hr_json_items(const char *json, char **items, size_t *size, hr_error *error) {
  ENTER(error, jsonItems((char *)json, items, size, error));
}

hr_status hr_json_string(const char *json, char **text, size_t *size, hr_error *error) {
  ENTER(error, jsonString((char *)json, text, size, error));
}

hr_status hr_launcher_describe(char **json, hr_error *error) { ENTER(error, launcherDescribe(json, error)); }

hr_status hr_states_merge(const char *states, char **json, hr_error *error) {
  ENTER(error, statesMerge((char *)states, json, error));
}

hr_status hr_plan_outline(const char *plan, char **json, hr_error *error) {
  ENTER(error, planOutline((char *)plan, json, error));
}

hr_status hr_dataset_from_plan(const char *plan, hr_dataset *out, hr_error *error) {
  return hr_dataset_from_plan_with_functions(plan, NULL, 0, out, error);
}

hr_status hr_dataset_from_plan_with_functions(const char *plan, const hr_function *functions,
                                              int64_t count, hr_dataset *out, hr_error *error) {
  ENTER(error, datasetFromPlan((char *)plan, (hr_function *)functions, count, out, error));
}

hr_status hr_dataset_to_plan(hr_dataset dataset, char **plan, hr_error *error) {
  ENTER(error, datasetToPlan(dataset, plan, error));
}

hr_status hr_dataset_from_buffers(const char *type, int64_t rows, const void *const *buffers,
                                  int64_t n_buffers, hr_dataset *out, hr_error *error) {
  ENTER(error, datasetFromBuffers((char *)type, rows, (void *)buffers, n_buffers, out, error));
}

hr_status hr_dataset_from_rows(const char *type, const struct ArrowArray *rows, hr_dataset *out,
                               hr_error *error) {
  ENTER(error, datasetFromRows((char *)type, (void *)rows, out, error));
}

hr_status hr_dataset_from_strided_rows(const char *type, const struct ArrowArray *rows,
                                       const int64_t *const *strides, int64_t n_columns,
                                       hr_dataset *out, hr_error *error) {
  ENTER(error, datasetFromStridedRows((char *)type, (void *)rows, (void *)strides, n_columns, out, error));
}

hr_status hr_dataset_from_arrow(const struct ArrowSchema *schema,
                                const struct ArrowArray *const *batches, int64_t count,
                                hr_dataset *out, hr_error *error) {
  ENTER(error, datasetFromArrow((void *)schema, (void *)batches, count, out, error));
}

hr_status hr_dataset_from_arrow_stream(struct ArrowArrayStream *stream, hr_dataset *out,
                                       hr_error *error) {
  ENTER(error, datasetFromStream(stream, out, error));
}

hr_status hr_dataset_on_release(hr_dataset dataset, void (*release)(void *), void *context) {
  ENTER(NULL, datasetOnRelease(dataset, (void *)release, (uintptr_t)context));
}

hr_status hr_dataset_describe(hr_dataset dataset, char **json, hr_error *error) {
  ENTER(error, datasetDescribe(dataset, json, error));
}

hr_status hr_dataset_free(hr_dataset dataset) { ENTER(NULL, datasetFree(dataset)); }

hr_status hr_iterator_open(hr_dataset dataset, const char *options, hr_iterator *out,
                           hr_error *error) {
  ENTER(error, iteratorOpen(dataset, (char *)options, out, error));
}

hr_status hr_iterator_next(hr_iterator iterator, int32_t timeout_ms, hr_batch *out,
                           hr_error *error) {
  ENTER(error, iteratorNext(iterator, timeout_ms, out, error));
}

hr_status hr_type_schema(const char *type, int32_t byte_booleans, struct ArrowSchema *out,
                         hr_error *error) {
  ENTER(error, typeSchema((char *)type, byte_booleans, out, error));
}

hr_status hr_iterator_state(hr_iterator iterator, int64_t unread, char **json, hr_error *error) {
  ENTER(error, iteratorState(iterator, unread, json, error));
}

hr_status hr_iterator_origins(hr_iterator iterator, int64_t unread, char **json, hr_error *error) {
  ENTER(error, iteratorOrigins(iterator, unread, json, error));
}

hr_status hr_iterator_stats(hr_iterator iterator, char **json, hr_error *error) {
  ENTER(error, iteratorStats(iterator, json, error));
}

hr_status hr_iterator_explain(hr_iterator iterator, char **text, hr_error *error) {
  ENTER(error, iteratorExplain(iterator, text, error));
}

hr_status hr_iterator_trace(hr_iterator iterator, char **json, hr_error *error) {
  ENTER(error, iteratorTrace(iterator, json, error));
}

hr_status hr_iterator_waited(hr_iterator iterator, double seconds) {
  ENTER(NULL, iteratorWaited(iterator, seconds));
}

hr_status hr_iterator_allow(hr_iterator iterator, int64_t elements, int32_t last, int64_t wanted,
                            int32_t timeout_ms, hr_progress *out, hr_error *error) {
  ENTER(error, iteratorAllow(iterator, elements, last, wanted, timeout_ms, out, error));
}

hr_status hr_iterator_notices(hr_iterator iterator, char **json, hr_error *error) {
  ENTER(error, iteratorNotices(iterator, json, error));
}

hr_status hr_iterator_close(hr_iterator iterator) { ENTER(NULL, iteratorClose(iterator)); }

hr_status hr_iterator_free(hr_iterator iterator) { ENTER(NULL, iteratorFree(iterator)); }

hr_status hr_batch_column(const hr_batch *batch, const char *name, const char *dtype, hr_view *out,
                          hr_error *error) {
  ENTER(error, batchView((hr_batch *)batch, (char *)name, NULL, (char *)dtype, out, error));
}

hr_status hr_batch_value(const hr_batch *batch, const char *name, int64_t row, const char *dtype,
                         hr_view *out, hr_error *error) {
  ENTER(error, batchView((hr_batch *)batch, (char *)name, &row, (char *)dtype, out, error));
}

hr_status hr_call_emit(hr_call *call, const char *type, int64_t rows, const void *const *buffers,
                       int64_t n_buffers, hr_error *error) {
  ENTER(error, callEmit(call, (char *)type, rows, (void *)buffers, n_buffers, error));
}

hr_status hr_call_emit_rows(hr_call *call, const char *type, const struct ArrowArray *rows,
                            hr_error *error) {
  ENTER(error, callEmitRows(call, (char *)type, (void *)rows, error));
}

hr_status hr_call_emit_dataset(hr_call *call, hr_dataset dataset, hr_error *error) {
  ENTER(error, callEmitDataset(call, dataset, error));
}

hr_status hr_iterator_next_event(hr_iterator iterator, int32_t timeout_ms, hr_event *out) {
  ENTER(NULL, iteratorNextEvent(iterator, timeout_ms, out));
}

hr_status hr_worker_next(hr_worker worker, int32_t timeout_ms, hr_task *out, hr_error *error) {
  ENTER(error, workerNext(worker, timeout_ms, out, error));
}

hr_status hr_worker_emit(hr_worker worker, const char *type, const struct ArrowArray *rows,
                         double seconds, hr_error *error) {
  ENTER(error, workerEmit(worker, (char *)type, (void *)rows, seconds, error));
}

hr_status hr_worker_emit_dataset(hr_worker worker, hr_dataset dataset, int64_t token,
                                 hr_error *error) {
  ENTER(error, workerEmitDataset(worker, dataset, token, error));
}

hr_status hr_worker_fail(hr_worker worker, hr_status status, const char *message, int64_t token,
                         int32_t fatal) {
  ENTER(NULL, workerFail(worker, status, (char *)message, token, fatal));
}

hr_status hr_worker_end(hr_worker worker) { ENTER(NULL, workerEnd(worker)); }

hr_status hr_worker_used(hr_worker worker, double cpu_seconds, double queued_seconds) {
  ENTER(NULL, workerUsed(worker, cpu_seconds, queued_seconds));
}

hr_status hr_worker_accesses(hr_worker worker, const char *path, int32_t access) {
  ENTER(NULL, workerAccesses(worker, (char *)path, access));
}

hr_status hr_worker_free(hr_worker worker) { ENTER(NULL, workerFree(worker)); }

hr_status hr_memory_usage(int64_t *live_bytes, int64_t *idle_bytes) {
  ENTER(NULL, memoryUsage(live_bytes, idle_bytes));
}

hr_status hr_memory_set_pin_hook(const hr_pin_hook *hook, hr_error *error) {
  ENTER(error, memorySetPinHook((hr_pin_hook *)hook, error));
}

hr_status hr_memory_hold(const void *buffer, void **base, size_t *size) {
  ENTER(NULL, memoryHold((void *)buffer, base, size));
}

hr_status hr_memory_unhold(void *base) { ENTER(NULL, memoryUnhold(base)); }

hr_status hr_storage_claim(const char *scheme) { ENTER(NULL, storageClaim((char *)scheme)); }

hr_status hr_storage_next(int32_t timeout_ms, uint64_t *request, char **json) {
  ENTER(NULL, storageNext(timeout_ms, request, json));
}

hr_status hr_storage_answer(uint64_t request, const char *json, const void *data, size_t size) {
  ENTER(NULL, storageAnswer(request, (char *)json, (void *)data, size));
}

hr_status stream_row_type(hr_iterator iterator, const char **type, int32_t *byte_booleans,
                          hr_error *error) {
  ENTER(error, iteratorRowType(iterator, (char **)type, byte_booleans, error));
}
