/* The hook that page-locks the pool's memory. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

enum { BATCH_BYTES = 8 * 20000, MOST_RANGES = 500 };

typedef struct {
  pthread_t thread;
  int32_t verdict;
  int asked, count;
  size_t bytes;
  struct {
    char *base;
    size_t size;
  } ranges[MOST_RANGES];
} ledger;

static int find(const ledger *l, const void *buffer, size_t size) {
  for (int i = 0; i < l->count; i++) {
    uintptr_t offset = (uintptr_t)buffer - (uintptr_t)l->ranges[i].base;
    if (offset < l->ranges[i].size && offset + size <= l->ranges[i].size) return i;
  }
  return -1;
}

static int32_t pin(void *context, void *base, size_t size) {
  ledger *l = context;
  CHECK(pthread_equal(pthread_self(), l->thread) && (uintptr_t)base % sysconf(_SC_PAGESIZE) == 0);
  CHECK(find(l, base, 1) < 0 && l->count < MOST_RANGES);
  if (l->asked++, l->verdict) return l->verdict;
  l->ranges[l->count].base = base;
  l->ranges[l->count++].size = size;
  l->bytes += size;
  return 0;
}

static void unpin(void *context, void *base, size_t size) {
  ledger *l = context;
  int i = find(l, base, size);
  CHECK(i >= 0 && l->ranges[i].base == base && l->ranges[i].size == size);
  l->ranges[i] = l->ranges[--l->count];
  l->bytes -= size;
}

static ledger book;

static hr_iterator start_pinning(int64_t max_bytes, int32_t verdict, const char *options) {
  book = (ledger){.thread = pthread_self(), .verdict = verdict};
  hr_pin_hook hook = {.pin = pin, .unpin = unpin, .context = &book, .max_bytes = max_bytes};
  OK(hr_memory_set_pin_hook(&hook, &error));
  return start(PLAN({"op": "range", "stop": 1000000000}, {"op": "batch", "n": 20000},
                    {"op": "with_options", "memory_limit": 4000000}), options);
}

static int is_pinned(const hr_batch *batch) {
  return find(&book, integers(&batch->array, 0), BATCH_BYTES) >= 0;
}

static void stop_pinning(hr_iterator iterator) {
  OK(hr_iterator_free(iterator));
  void *base = book.count ? book.ranges[0].base : NULL;
  OK(hr_memory_set_pin_hook(NULL, &error));
  EQUAL(book.count, 0);
  EQUAL(hr_memory_unhold(base), HR_INVALID);
}

static void every_batch_is_pinned_and_its_range_is_reused(void) {
  hr_iterator iterator = start_pinning(1 << 30, 0, JSON({"held_memory": true}));
  for (int i = 0; i < 400; i++) {
    hr_batch batch = next(iterator);
    CHECK(is_pinned(&batch));
    EQUAL(integers(&batch.array, 0)[1], 20000 * i + 1);
    batch.array.release(&batch.array);
  }
  CHECK(book.asked < 100);
  stop_pinning(iterator);
}

static void the_pinned_bytes_are_bounded(void) {
  hr_iterator iterator = start_pinning(3 * BATCH_BYTES, 0, JSON({"held_memory": true}));
  hr_batch kept[6];
  for (int i = 0; i < 6; i++) kept[i] = next(iterator);
  CHECK(is_pinned(&kept[0]) && !is_pinned(&kept[5]) && book.bytes <= 3 * BATCH_BYTES);
  for (int i = 0; i < 6; i++) kept[i].array.release(&kept[i].array);
  stop_pinning(iterator);
}

static void a_refusal_is_a_warning_and_is_not_repeated(void) {
  hr_iterator iterator = start_pinning(1 << 30, 12, JSON({"held_memory": true}));
  char *notices;
  hr_batch batch = next(iterator);
  CHECK(batch.notices > 0);
  batch.array.release(&batch.array);
  OK(hr_iterator_notices(iterator, &notices, &error));
  CONTAINS(notices, "the pin hook returned 12");
  hr_string_free(notices);
  for (int i = 0; i < 5; i++) OK(next_status(iterator));
  EQUAL(book.asked, 1);
  stop_pinning(iterator);
}

static void other_iterators_are_left_alone(void) {
  hr_iterator iterator = start_pinning(1 << 30, 0, NULL);
  OK(next_status(iterator));
  EQUAL(book.asked, 0);
  stop_pinning(iterator);
}

static void a_hook_must_be_whole(void) {
  hr_pin_hook hooks[] = {{.pin = pin, .max_bytes = 1},
                         {.pin = pin, .unpin = unpin},
                         {.pin = pin, .unpin = unpin, .max_bytes = 1, .reserved = {1}}};
  for (int i = 0; i < 3; i++) EQUAL(hr_memory_set_pin_hook(&hooks[i], &error), HR_INVALID);
}

int main(void) {
  RUN(every_batch_is_pinned_and_its_range_is_reused);
  RUN(the_pinned_bytes_are_bounded);
  RUN(a_refusal_is_a_warning_and_is_not_repeated);
  RUN(other_iterators_are_left_alone);
  RUN(a_hook_must_be_whole);
}
