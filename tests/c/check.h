/* What the C tests share. Each test program stops at its first failed check. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "headrace.h"

/* JSON without the escaped quotes. */
#define JSON(...) #__VA_ARGS__
#define PLAN(...) "{\"version\": 1, \"steps\": [" #__VA_ARGS__ "]}"

static hr_error error;

#define FAIL(...)                                         \
  do {                                                    \
    fprintf(stderr, "%s:%d: ", __FILE__, __LINE__);       \
    fprintf(stderr, __VA_ARGS__);                         \
    fprintf(stderr, "\nLast error: %s\n", error.message); \
    exit(1);                                              \
  } while (0)

#define CHECK(condition)                               \
  do {                                                 \
    if (!(condition)) FAIL("%s is false", #condition); \
  } while (0)

#define EQUAL(actual, expected)                                                \
  do {                                                                         \
    long long got_ = (actual), wanted_ = (expected);                           \
    if (got_ != wanted_) FAIL("%s is %lld, not %lld", #actual, got_, wanted_); \
  } while (0)

#define CONTAINS(text, part)                                          \
  do {                                                                \
    if (!strstr(text, part)) FAIL("\"%s\" lacks \"%s\"", text, part); \
  } while (0)

#define OK(call) EQUAL(call, HR_OK)

static inline int64_t live_bytes(void) {
  int64_t live, idle;
  OK(hr_memory_usage(&live, &idle));
  return live;
}

/* Every test must give back all that it took from the pool. */
#define RUN(test)                                                                   \
  do {                                                                              \
    test();                                                                         \
    if (live_bytes()) FAIL("%s leaves %lld bytes", #test, (long long)live_bytes()); \
  } while (0)

static inline hr_dataset dataset_of(const char *plan) {
  hr_dataset dataset;
  OK(hr_dataset_from_plan(plan, &dataset, &error));
  return dataset;
}

/* Opens a run, and frees the dataset: the iterator must not need its handle. */
static inline hr_iterator run_of(hr_dataset dataset, const char *options) {
  hr_iterator iterator;
  OK(hr_iterator_open(dataset, options, &iterator, &error));
  OK(hr_dataset_free(dataset));
  return iterator;
}

static inline hr_iterator start(const char *plan, const char *options) {
  return run_of(dataset_of(plan), options);
}

static inline hr_batch next(hr_iterator iterator) {
  hr_batch batch;
  OK(hr_iterator_next(iterator, HR_FOREVER, &batch, &error));
  return batch;
}

static inline hr_status next_status(hr_iterator iterator) {
  hr_batch batch;
  hr_status status = hr_iterator_next(iterator, HR_FOREVER, &batch, &error);
  if (status == HR_OK) batch.array.release(&batch.array);
  return status;
}

static inline int64_t *integers(const struct ArrowArray *record, int column) {
  return (int64_t *)record->children[column]->buffers[1];
}

/* Copies the first column of all that is left, and returns the count. */
static inline int64_t drain(hr_iterator iterator, int64_t *values, int64_t room) {
  int64_t count = 0;
  hr_batch batch;
  hr_status status;
  while ((status = hr_iterator_next(iterator, HR_FOREVER, &batch, &error)) == HR_OK) {
    CHECK(count + batch.array.length <= room);
    memcpy(values + count, integers(&batch.array, 0), batch.array.length * sizeof *values);
    count += batch.array.length;
    batch.array.release(&batch.array);
  }
  EQUAL(status, HR_END);
  return count;
}

/* A record batch of one int64 column, to go into the library. It must not move once filled. */
typedef struct {
  struct ArrowArray record, column, *children[1];
  const void *no_buffers[1], *buffers[2];
} integer_rows;

static inline struct ArrowArray *fill_rows(integer_rows *r, const int64_t *values, int64_t n) {
  *r = (integer_rows){.children = {&r->column}, .buffers = {NULL, values}};
  r->column = (struct ArrowArray){.length = n, .n_buffers = 2, .buffers = r->buffers};
  r->record = (struct ArrowArray){.length = n,
                                  .n_buffers = 1,
                                  .buffers = r->no_buffers,
                                  .n_children = 1,
                                  .children = r->children};
  return &r->record;
}

#endif
