/* Seeds, epochs and states. */
#include "check.h"

enum { ROWS = 60, BATCH = 5 };
static const char *const plan =
    PLAN({"op": "range", "stop": 30}, {"op": "repeat", "count": 2},
         {"op": "shuffle", "buffer_size": 16}, {"op": "batch", "n": 5});

static void read_all(const char *options, int64_t *values) {
  hr_iterator iterator = start(plan, options);
  EQUAL(drain(iterator, values, ROWS), ROWS);
  OK(hr_iterator_free(iterator));
}

static void seed_and_epoch_decide_the_order(void) {
  int64_t first[ROWS], other[ROWS];
  read_all(JSON({"default_seed": 1}), first);
  read_all(JSON({"default_seed": 1, "epoch": 0, "chunk_rows": 1}), other);
  CHECK(!memcmp(first, other, sizeof first));
  read_all(JSON({"default_seed": 1, "epoch": 1}), other);
  CHECK(memcmp(first, other, sizeof first));
  read_all(JSON({"default_seed": 2}), other);
  CHECK(memcmp(first, other, sizeof first));
}

static void save(hr_iterator iterator, int64_t unread, char options[static 2048]) {
  char *state;
  OK(hr_iterator_state(iterator, unread, &state, &error));
  CHECK(snprintf(options, 2048, JSON({"state": %s}), state) < 2048);
  hr_string_free(state);
}

static void a_state_goes_on_from_every_batch(void) {
  const char *seeded = JSON({"default_seed": 7, "epoch": 3});
  int64_t whole[ROWS], rest[ROWS];
  char options[2048];
  read_all(seeded, whole);
  hr_iterator iterator = start(plan, seeded);
  for (int64_t received = 0; received <= ROWS / BATCH; received++) {
    for (int64_t unread = 0; unread <= received && unread <= 2; unread++) {
      int64_t used = (received - unread) * BATCH;
      save(iterator, unread, options);
      hr_iterator restored = start(plan, options);
      EQUAL(drain(restored, rest, ROWS), ROWS - used);
      CHECK(!memcmp(rest, whole + used, (ROWS - used) * sizeof *rest));
      OK(hr_iterator_free(restored));
    }
    EQUAL(next_status(iterator), received < ROWS / BATCH ? HR_OK : HR_END);
  }
  OK(hr_iterator_free(iterator));
}

static void a_finished_run_goes_on_with_a_longer_take_and_other_batches(void) {
  int64_t values[ROWS];
  char options[2048];
  hr_iterator first = start(PLAN({"op": "range", "stop": 30}, {"op": "batch", "n": 5}, {"op": "take", "n": 2}), NULL);
  EQUAL(drain(first, values, ROWS), 10);
  save(first, 0, options);
  OK(hr_iterator_free(first));
  hr_iterator rest = start(PLAN({"op": "range", "stop": 30}, {"op": "batch", "n": 3}, {"op": "take", "n": 4}), options);
  EQUAL(drain(rest, values, ROWS), 6);
  CHECK(values[0] == 10 && values[5] == 15);
  OK(hr_iterator_free(rest));
}

static void a_state_is_refused_where_it_does_not_fit(void) {
  char options[2048], *state;
  hr_iterator iterator = start(plan, NULL), unopened;
  OK(next_status(iterator));
  OK(hr_iterator_close(iterator));
  save(iterator, 0, options);
  EQUAL(hr_iterator_state(iterator, 2, &state, &error), HR_STATE_ERROR);
  EQUAL(hr_iterator_state(iterator, -1, &state, &error), HR_INVALID);
  OK(hr_iterator_free(iterator));

  hr_dataset other = dataset_of(PLAN({"op": "range", "stop": 31}));
  EQUAL(hr_iterator_open(other, options, &unopened, &error), HR_STATE_ERROR);
  CONTAINS(error.message, "range(0, 30, 1)");
  EQUAL(hr_iterator_open(other, JSON({"state": {"a": 1}}), &unopened, &error), HR_STATE_ERROR);
  OK(hr_dataset_free(other));
}

static void check_origins(hr_iterator iterator, int64_t unread, const char *expected) {
  char *origins;
  OK(hr_iterator_origins(iterator, unread, &origins, &error));
  CONTAINS(origins, expected);
  hr_string_free(origins);
}

static void origins_are_those_of_the_latest_used_batch(void) {
  char *origins;
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 30}, {"op": "batch", "n": 2}), NULL);
  check_origins(iterator, 0, "[]");
  for (int i = 0; i < 6; i++) OK(next_status(iterator));
  check_origins(iterator, 0, JSON([{"file":null,"record":10},{"file":null,"record":11}]));
  OK(hr_iterator_close(iterator));
  EQUAL(live_bytes(), 0);
  check_origins(iterator, 3, JSON([{"file":null,"record":4},{"file":null,"record":5}]));
  check_origins(iterator, 4, JSON([{"file":null,"record":2},{"file":null,"record":3}]));
  EQUAL(hr_iterator_origins(iterator, 5, &origins, &error), HR_STATE_ERROR);
  EQUAL(hr_iterator_origins(iterator, -1, &origins, &error), HR_INVALID);
  EQUAL(hr_iterator_origins(iterator, 0, NULL, &error), HR_INVALID);
  OK(hr_iterator_free(iterator));
}

int main(void) {
  RUN(origins_are_those_of_the_latest_used_batch);
  RUN(seed_and_epoch_decide_the_order);
  RUN(a_state_goes_on_from_every_batch);
  RUN(a_finished_run_goes_on_with_a_longer_take_and_other_batches);
  RUN(a_state_is_refused_where_it_does_not_fit);
}
