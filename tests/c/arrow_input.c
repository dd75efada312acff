/* The program's own Arrow data as a source. The library's output stands in for another producer's. */
#include <errno.h>

#include "check.h"

typedef struct {
  hr_iterator iterator;
  struct ArrowArrayStream inner;
  int batches_left, released; /* It fails once no batches are left. */
} producer;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  producer *p = stream->private_data;
  return p->batches_left < 0 ? EIO : p->inner.get_schema(&p->inner, out);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  producer *p = stream->private_data;
  return p->batches_left-- == 0 ? EIO : p->inner.get_next(&p->inner, out);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
  return stream ? "the line went dead" : NULL;
}

static void release(struct ArrowArrayStream *stream) {
  producer *p = stream->private_data;
  p->inner.release(&p->inner);
  OK(hr_iterator_free(p->iterator));
  p->released++;
  stream->release = NULL;
}

static struct ArrowArrayStream produce(producer *p, int batches) {
  *p = (producer){.batches_left = batches};
  p->iterator = start(PLAN({"op": "range", "stop": 100}, {"op": "batch", "n": 7}), NULL);
  OK(hr_iterator_stream(p->iterator, &p->inner, &error));
  return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, p};
}

static hr_dataset pulling(producer *p, int batches) {
  struct ArrowArrayStream stream = produce(p, batches);
  hr_dataset dataset;
  OK(hr_dataset_from_arrow_stream(&stream, &dataset, &error));
  CHECK(!stream.release);
  return dataset;
}

static void expect_all(hr_dataset dataset) {
  int64_t values[100];
  hr_iterator iterator;
  OK(hr_iterator_open(dataset, NULL, &iterator, &error));
  EQUAL(drain(iterator, values, 100), 100);
  for (int i = 0; i < 100; i++) EQUAL(values[i], i);
  OK(hr_iterator_free(iterator));
}

static void a_stream_is_read_once_and_released_with_its_dataset(void) {
  producer p;
  hr_dataset dataset = pulling(&p, 99);
  expect_all(dataset);
  hr_iterator again = run_of(dataset, NULL);
  EQUAL(next_status(again), HR_DATA_ERROR);
  CONTAINS(error.message, "only once");
  EQUAL(p.released, 0);
  OK(hr_iterator_free(again));
  EQUAL(p.released, 1);
}

static void a_cache_makes_a_stream_last(void) {
  producer p;
  char plan[200];
  hr_dataset dataset = pulling(&p, 99);
  sprintf(plan, PLAN({"op": "dataset", "handle": %llu}, {"op": "cache"}), (unsigned long long)dataset);
  hr_dataset cached = dataset_of(plan);
  OK(hr_dataset_free(dataset));
  for (int epoch = 0; epoch < 2; epoch++) expect_all(cached);
  OK(hr_dataset_free(cached));
  EQUAL(p.released, 1);
}

static void an_abandoned_pass_releases_its_batches(void) {
  producer p;
  hr_iterator iterator = run_of(pulling(&p, 99), NULL);
  OK(next_status(iterator));
  OK(hr_iterator_free(iterator));
  EQUAL(p.released, 1);
}

static void a_streams_failure_follows_its_rows(void) {
  producer p;
  hr_iterator iterator = run_of(pulling(&p, 2), JSON({"chunk_rows": 1}));
  for (int i = 0; i < 14; i++) OK(next_status(iterator));
  EQUAL(next_status(iterator), HR_DATA_ERROR);
  CONTAINS(error.message, "the line went dead");
  OK(hr_iterator_free(iterator));
}

static void a_stream_that_is_refused_stays_the_programs(void) {
  producer p;
  hr_dataset dataset;
  struct ArrowArrayStream stream = produce(&p, -1);
  EQUAL(hr_dataset_from_arrow_stream(&stream, &dataset, &error), HR_DATA_ERROR);
  EQUAL(hr_dataset_from_arrow_stream(&stream, NULL, &error), HR_INVALID);
  stream.release(&stream);
  EQUAL(p.released, 1);
  EQUAL(hr_dataset_from_arrow_stream(&stream, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_arrow_stream(NULL, &dataset, &error), HR_INVALID);
}

static void release_batches(void *batches) {
  for (struct ArrowArray *batch = batches; batch->release; batch++) batch->release(batch);
}

static void record_batches_are_borrowed_until_the_release(void) {
  producer p;
  struct ArrowArrayStream stream = produce(&p, 99);
  struct ArrowSchema schema;
  struct ArrowArray batches[16];
  const struct ArrowArray *listed[16];
  hr_dataset dataset;
  EQUAL(stream.get_schema(&stream, &schema), 0);
  for (int i = 0; i < 16; i++) EQUAL(stream.get_next(&stream, &batches[i]), 0);
  for (int i = 0; i < 15; i++) listed[i] = &batches[i];
  stream.release(&stream);
  OK(hr_dataset_from_arrow(&schema, listed, 15, &dataset, &error));
  schema.release(&schema);
  OK(hr_dataset_on_release(dataset, release_batches, batches));
  for (int epoch = 0; epoch < 2; epoch++) expect_all(dataset);
  hr_iterator iterator = run_of(dataset, NULL);
  CHECK(batches[0].release);
  OK(hr_iterator_free(iterator));
  CHECK(!batches[0].release);
}

int main(void) {
  RUN(a_stream_is_read_once_and_released_with_its_dataset);
  RUN(a_cache_makes_a_stream_last);
  RUN(an_abandoned_pass_releases_its_batches);
  RUN(a_streams_failure_follows_its_rows);
  RUN(a_stream_that_is_refused_stays_the_programs);
  RUN(record_batches_are_borrowed_until_the_release);
}
