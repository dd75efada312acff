/* Running plans, and what a batch promises. */
#include <pthread.h>

#include "check.h"

static void check_layout(const struct ArrowArray *array) {
  EQUAL(array->offset, 0);
  for (int64_t i = 0; i < array->n_buffers; i++) EQUAL((uintptr_t)array->buffers[i] % 64, 0);
  for (int64_t i = 0; i < array->n_children; i++) check_layout(array->children[i]);
}

static void batches_hold_the_range(void) {
  EQUAL(hr_abi_version(), HR_ABI_VERSION);
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 10}, {"op": "batch", "n": 4}), NULL);
  const char *type = NULL;
  for (int64_t first = 0; first < 10; first += 4) {
    hr_batch batch = next(iterator);
    EQUAL(batch.array.length, first < 8 ? 4 : 2);
    EQUAL(batch.elements, 1);
    EQUAL(batch.batched, 1);
    CONTAINS(batch.type, "int64");
    CHECK(!type || type == batch.type);
    type = batch.type;
    check_layout(&batch.array);
    for (int64_t i = 0; i < batch.array.length; i++) EQUAL(integers(&batch.array, 0)[i], first + i);
    batch.array.release(&batch.array);
    CHECK(!batch.array.release);
  }
  EQUAL(next_status(iterator), HR_END);
  EQUAL(next_status(iterator), HR_END);
  OK(hr_iterator_free(iterator));
}

static void rows_are_elements_before_a_batch_step(void) {
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 100}), JSON({"chunk_rows": 7}));
  for (int64_t seen = 0; seen < 100;) {
    hr_batch batch = next(iterator);
    EQUAL(batch.batched, 0);
    EQUAL(batch.elements, batch.array.length);
    CHECK(batch.elements >= 1 && batch.elements <= 7);
    check_layout(&batch.array);
    for (int64_t i = 0; i < batch.elements; i++) EQUAL(integers(&batch.array, 0)[i], seen++);
    batch.array.release(&batch.array);
  }
  EQUAL(next_status(iterator), HR_END);
  OK(hr_iterator_free(iterator));
}

static void *release_batch(void *batch) {
  struct ArrowArray *array = &((hr_batch *)batch)->array;
  array->release(array);
  return NULL;
}

static void a_batch_outlives_its_iterator_and_a_moved_column_its_batch(void) {
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 99999}, {"op": "batch", "n": 9}), NULL);
  hr_batch batch = next(iterator);
  OK(hr_iterator_free(iterator));
  struct ArrowArray moved = *batch.array.children[0];
  batch.array.children[0]->release = NULL;

  pthread_t thread;
  EQUAL(pthread_create(&thread, NULL, release_batch, &batch), 0);
  EQUAL(pthread_join(thread, NULL), 0);
  CHECK(live_bytes() > 0);
  for (int64_t i = 0; i < 9; i++) EQUAL(((const int64_t *)moved.buffers[1])[i], i);
  moved.release(&moved);
}

static hr_dataset continued(hr_dataset dataset, const char *step) {
  char plan[256];
  snprintf(plan, sizeof plan, PLAN({"op": "dataset", "handle": %llu}, %s),
           (unsigned long long)dataset, step);
  hr_dataset longer = dataset_of(plan);
  OK(hr_dataset_free(dataset));
  return longer;
}

static void strided_rows_are_read_where_they_lie(void) {
  int64_t source[] = {5, 6, 7, 8, 9}, values[3], backwards = -16;
  const int64_t *strides[] = {&backwards, NULL};
  integer_rows rows;
  hr_dataset dataset;
  const struct ArrowArray *last = fill_rows(&rows, &source[4], 3);
  EQUAL(hr_dataset_from_strided_rows(JSON("int64"), last, strides, 2, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_strided_rows(JSON("int64"), last, NULL, 1, &dataset, &error), HR_INVALID);
  OK(hr_dataset_from_strided_rows(JSON("int64"), last, strides, 1, &dataset, &error));
  hr_iterator iterator = run_of(dataset, NULL);
  EQUAL(drain(iterator, values, 3), 3);
  OK(hr_iterator_free(iterator));
  for (int i = 0; i < 3; i++) EQUAL(values[i], 9 - 2 * i);
}

static void writing_to_a_batch_changes_neither_the_rows_nor_a_cache(void) {
  int64_t source[] = {5, 6, 7}, values[3];
  integer_rows rows;
  hr_dataset dataset;
  OK(hr_dataset_from_rows(JSON("int64"), fill_rows(&rows, source, 3), &dataset, &error));
  memset(&rows, 0xff, sizeof rows);
  dataset = continued(continued(dataset, JSON({"op": "batch", "n": 3})), JSON({"op": "cache"}));
  for (int epoch = 0; epoch < 2; epoch++) {
    hr_iterator iterator;
    OK(hr_iterator_open(dataset, NULL, &iterator, &error));
    hr_batch batch = next(iterator);
    memset(integers(&batch.array, 0), 0, sizeof source);
    batch.array.release(&batch.array);
    EQUAL(next_status(iterator), HR_END);
    OK(hr_iterator_free(iterator));
  }
  hr_iterator iterator = run_of(dataset, NULL);
  EQUAL(drain(iterator, values, 3), 3);
  OK(hr_iterator_free(iterator));
  for (int i = 0; i < 3; i++) CHECK(values[i] == 5 + i && source[i] == 5 + i);
}

static void a_run_describes_itself(void) {
  char *text;
  hr_dataset dataset = dataset_of(
      PLAN({"op": "range", "stop": 10}, {"op": "batch", "n": 4}, {"op": "shuffle", "seed": 1}));
  OK(hr_dataset_describe(dataset, &text, &error));
  CONTAINS(text, "\"length\":3");
  CONTAINS(text, "\"batch_depth\":1");
  CONTAINS(text, "\"draws\":true");
  hr_string_free(text);

  hr_iterator iterator = run_of(dataset, NULL);
  while (next_status(iterator) == HR_OK) continue;
  OK(hr_iterator_close(iterator));
  OK(hr_iterator_stats(iterator, &text, &error));
  CONTAINS(text, "\"elements\":10");
  hr_string_free(text);
  OK(hr_iterator_explain(iterator, &text, &error));
  CONTAINS(text, "shuffle");
  hr_string_free(text);
  OK(hr_iterator_free(iterator));
}

static void a_large_buffer_can_be_held(void) {
  hr_iterator iterator =
      start(PLAN({"op": "range", "stop": 4096}, {"op": "batch", "n": 4096}), JSON({"held_memory": true}));
  hr_batch batch = next(iterator);
  char *values = (char *)integers(&batch.array, 0);
  void *base;
  size_t size;
  OK(hr_memory_hold(values, &base, &size));
  EQUAL((uintptr_t)base % 4096, 0);
  CHECK((char *)base <= values && values + 4096 * 8 <= (char *)base + size);
  batch.array.release(&batch.array);
  OK(hr_iterator_free(iterator));
  OK(hr_memory_unhold(base));
  EQUAL(hr_memory_unhold(base), HR_INVALID);
}

enum { SHARED_ROWS = 20000 };
static hr_iterator shared;
static unsigned char times_seen[SHARED_ROWS];

static void *consume(void *unused) {
  hr_batch batch;
  while (hr_iterator_next(shared, HR_FOREVER, &batch, NULL) == HR_OK) {
    for (int64_t i = 0; i < batch.array.length; i++) times_seen[integers(&batch.array, 0)[i]]++;
    batch.array.release(&batch.array);
  }
  return unused;
}

static void threads_that_share_an_iterator_get_each_batch_once(void) {
  pthread_t threads[4];
  shared = start(PLAN({"op": "range", "stop": 20000}, {"op": "shuffle"}, {"op": "batch", "n": 10}), NULL);
  for (int i = 0; i < 4; i++) EQUAL(pthread_create(&threads[i], NULL, consume, NULL), 0);
  for (int i = 0; i < 4; i++) EQUAL(pthread_join(threads[i], NULL), 0);
  for (int i = 0; i < SHARED_ROWS; i++) EQUAL(times_seen[i], 1);
  OK(hr_iterator_free(shared));
}

int main(void) {
  RUN(batches_hold_the_range);
  RUN(rows_are_elements_before_a_batch_step);
  RUN(a_batch_outlives_its_iterator_and_a_moved_column_its_batch);
  RUN(writing_to_a_batch_changes_neither_the_rows_nor_a_cache);
  RUN(strided_rows_are_read_where_they_lie);
  RUN(a_run_describes_itself);
  RUN(a_large_buffer_can_be_held);
  RUN(threads_that_share_an_iterator_get_each_batch_once);
}
