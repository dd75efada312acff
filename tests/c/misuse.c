/* Mistakes in the use of the interface give HR_INVALID, and harm nothing. */
#include "check.h"

#define INVALID(call) EQUAL(call, HR_INVALID)

static const char *const plan = PLAN({"op": "range", "stop": 100000}, {"op": "batch", "n": 2});

static void null_pointers(void) {
  hr_dataset dataset = dataset_of(plan), unmade;
  hr_iterator iterator;
  struct ArrowSchema schema;
  integer_rows rows;
  int64_t number = 1;
  void *base;
  size_t size;
  INVALID(hr_dataset_from_plan(NULL, &unmade, &error));
  CONTAINS(error.message, "NULL");
  INVALID(hr_dataset_from_plan(plan, NULL, NULL));
  INVALID(hr_dataset_from_rows(NULL, fill_rows(&rows, &number, 1), &unmade, &error));
  INVALID(hr_dataset_from_rows(JSON("int64"), NULL, &unmade, &error));
  INVALID(hr_dataset_from_rows(JSON("int64"), &rows.record, NULL, &error));
  INVALID(hr_dataset_describe(dataset, NULL, &error));
  INVALID(hr_dataset_to_plan(dataset, NULL, &error));
  INVALID(hr_dataset_on_release(dataset, NULL, NULL));
  INVALID(hr_dataset_from_arrow(NULL, NULL, 0, &unmade, &error));
  INVALID(hr_iterator_open(dataset, NULL, NULL, &error));
  INVALID(hr_type_schema(NULL, 0, &schema, &error));
  INVALID(hr_type_schema(JSON("int64"), 0, NULL, &error));

  iterator = run_of(dataset, NULL);
  INVALID(hr_iterator_next(iterator, 0, NULL, &error));
  INVALID(hr_iterator_stream(iterator, NULL, &error));
  INVALID(hr_iterator_state(iterator, 0, NULL, &error));
  INVALID(hr_iterator_stats(iterator, NULL, &error));
  INVALID(hr_iterator_explain(iterator, NULL, &error));
  INVALID(hr_iterator_notices(iterator, NULL, &error));
  INVALID(hr_iterator_origins(iterator, 0, NULL, &error));
  INVALID(hr_iterator_next_event(iterator, 0, NULL));
  INVALID(hr_call_emit(NULL, "int64", 0, NULL, 0, &error));
  INVALID(hr_call_emit_rows(&(hr_call){0}, "int64", &rows.record, &error));
  INVALID(hr_call_emit_dataset(NULL, dataset, &error));
  INVALID(hr_memory_usage(NULL, &number));
  INVALID(hr_memory_usage(&number, NULL));
  INVALID(hr_memory_unhold(NULL));
  CHECK(hr_memory_hold(NULL, &base, &size) != HR_OK);
  hr_string_free(NULL);

  hr_batch batch = next(iterator);
  EQUAL(integers(&batch.array, 0)[0], 0);
  INVALID(hr_memory_hold(integers(&batch.array, 0), NULL, &size));
  batch.array.release(&batch.array);
  OK(hr_iterator_free(iterator));
}

static void is_no_dataset(uint64_t handle) {
  char *text;
  hr_iterator iterator;
  INVALID(hr_dataset_describe(handle, &text, &error));
  INVALID(hr_iterator_open(handle, NULL, &iterator, &error));
  CONTAINS(error.message, "not the handle of a live dataset");
  INVALID(hr_dataset_to_plan(handle, &text, &error));
  INVALID(hr_dataset_on_release(handle, free, NULL));
  INVALID(hr_dataset_free(handle));
}

static void is_no_iterator(uint64_t handle) {
  char *text;
  struct ArrowArrayStream stream;
  hr_event event;
  INVALID(next_status(handle));
  CONTAINS(error.message, "not the handle of a live iterator");
  INVALID(hr_iterator_stream(handle, &stream, &error));
  INVALID(hr_iterator_state(handle, 0, &text, &error));
  INVALID(hr_iterator_stats(handle, &text, &error));
  INVALID(hr_iterator_explain(handle, &text, &error));
  INVALID(hr_iterator_notices(handle, &text, &error));
  INVALID(hr_iterator_origins(handle, 0, &text, &error));
  INVALID(hr_iterator_trace(handle, &text, &error));
  INVALID(hr_iterator_waited(handle, 0));
  INVALID(hr_iterator_allow(handle, 1, 0, 0, 0, &(hr_progress){0}, &error));
  INVALID(hr_iterator_next_event(handle, 0, &event));
  INVALID(hr_iterator_close(handle));
  INVALID(hr_iterator_free(handle));
}

static void is_no_worker(uint64_t handle) {
  hr_task task;
  INVALID(hr_worker_next(handle, 0, &task, &error));
  INVALID(hr_worker_emit(handle, JSON("int64"), NULL, 0, &error));
  INVALID(hr_worker_emit_dataset(handle, 0, 0, &error));
  INVALID(hr_worker_fail(handle, HR_DATA_ERROR, "failed", 0, 0));
  INVALID(hr_worker_end(handle));
  INVALID(hr_worker_accesses(handle, "a", HR_READS));
  INVALID(hr_worker_used(handle, 0, 0));
  INVALID(hr_worker_free(handle));
}

static void stale_handles_and_handles_of_another_kind(void) {
  hr_dataset freed_dataset = dataset_of(plan);
  hr_iterator freed_iterator = run_of(freed_dataset, NULL);
  OK(hr_iterator_free(freed_iterator));
  hr_dataset dataset = dataset_of(plan);
  hr_iterator iterator = start(plan, NULL);

  uint64_t handles[] = {0, UINT64_MAX, freed_dataset, freed_iterator, dataset, iterator};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
    if (handles[i] != dataset) is_no_dataset(handles[i]);
    if (handles[i] != iterator) is_no_iterator(handles[i]);
    is_no_worker(handles[i]);
  }
  OK(next_status(iterator));
  OK(hr_iterator_free(iterator));
  OK(hr_dataset_free(dataset));
}

static void closing_twice(void) {
  for (int started = 0; started < 2; started++) {
    hr_iterator iterator = start(plan, NULL);
    if (started) OK(next_status(iterator));
    OK(hr_iterator_close(iterator));
    EQUAL(live_bytes(), 0);
    EQUAL(hr_iterator_close(iterator), HR_CLOSED);
    EQUAL(next_status(iterator), HR_CLOSED);
    OK(hr_iterator_free(iterator));
    INVALID(hr_iterator_free(iterator));
  }
}

static void malformed_options_types_and_rows(void) {
  hr_dataset dataset = dataset_of(plan);
  hr_iterator iterator;
  INVALID(hr_iterator_open(dataset, "{", &iterator, &error));
  INVALID(hr_iterator_open(dataset, JSON({"epoc": 1}), &iterator, &error));
  CONTAINS(error.message, "epoc");
  OK(hr_dataset_free(dataset));

  integer_rows rows;
  int64_t values[] = {1, 2};
  INVALID(hr_dataset_from_rows(JSON("int65"), fill_rows(&rows, values, 2), &dataset, &error));
  INVALID(hr_dataset_from_rows(JSON("string"), &rows.record, &dataset, &error));
  INVALID(hr_dataset_from_rows(JSON({"tuple": ["int64", "int64"]}), &rows.record, &dataset, &error));
  rows.column.length = 1;
  INVALID(hr_dataset_from_rows(JSON("int64"), &rows.record, &dataset, &error));
  CONTAINS(error.message, "shorter than its parent");
  INVALID(hr_dataset_from_rows(JSON("int64"), fill_rows(&rows, NULL, 2), &dataset, &error));
  INVALID(hr_dataset_from_rows(JSON("int64"), fill_rows(&rows, values, -1), &dataset, &error));
}

int main(void) {
  RUN(null_pointers);
  RUN(stale_handles_and_handles_of_another_kind);
  RUN(closing_twice);
  RUN(malformed_options_types_and_rows);
}
