/* Function pointers as sources and steps. */
#include <stdatomic.h>
#include <time.h>

#include "check.h"

enum { MANY = 3000 };

static hr_dataset calling(const char *plan, hr_callback callback, void *context) {
  hr_dataset dataset;
  OK(hr_dataset_from_plan_with_functions(plan, &(hr_function){callback, context}, 1, &dataset, &error));
  return dataset;
}

static hr_view arguments(hr_call *call) {
  hr_view view;
  OK(hr_batch_column(&call->arguments, "value", "int64", &view, NULL));
  return view;
}

static hr_status emit(hr_call *call, int64_t value, hr_error *failure) {
  return hr_call_emit(call, "int64", 1, (const void *[]){&value}, 1, failure);
}

/* Fails each multiple of its context but 0, if that is not NULL. */
static hr_status square(void *context, hr_call *call, hr_error *failure) {
  hr_view x = arguments(call);
  hr_status status = HR_OK;
  for (int64_t i = 0; i < x.count && status == HR_OK; i++) {
    int64_t value = ((int64_t *)x.values)[i];
    if (context && value && value % (intptr_t)context == 0) {
      failure->token = value;
      sprintf(failure->message, "%lld is unlucky", (long long)value);
      return HR_FUNCTION_ERROR;
    }
    status = emit(call, value * value, failure);
  }
  return status;
}

#define SQUARES(...)                                                                         \
  PLAN({"op": "range", "stop": 3000},                                                        \
       {"op": "map", "function": {"slot": 0, "name": "square"}, "num_parallel_calls": 3}, \
       __VA_ARGS__)

static void expect_squares(hr_iterator iterator) {
  static int64_t values[MANY];
  EQUAL(drain(iterator, values, MANY), MANY);
  for (int64_t i = 0; i < MANY; i++) EQUAL(values[i], i * i);
  OK(hr_iterator_free(iterator));
}

static void a_parallel_map_keeps_the_order(void) {
  expect_squares(run_of(calling(SQUARES({"op": "batch", "n": 7}), square, NULL), NULL));
}

static void only_the_elements_at_fault_fail(void) {
  hr_iterator iterator = run_of(calling(SQUARES({"op": "prefetch"}), square, (void *)97), NULL);
  hr_batch batch;
  for (int64_t x = 0; x < MANY;) {
    if (x && x % 97 == 0) {
      EQUAL(next_status(iterator), HR_FUNCTION_ERROR);
      EQUAL(error.token, x++);
      CONTAINS(error.message, "of range: in map(square): ");
      continue;
    }
    batch = next(iterator);
    for (int64_t i = 0; i < batch.elements; i++, x++) EQUAL(integers(&batch.array, 0)[i], x * x);
    batch.array.release(&batch.array);
  }
  EQUAL(next_status(iterator), HR_END);
  OK(hr_iterator_free(iterator));

  static int64_t values[MANY];
  iterator = run_of(calling(SQUARES({"op": "ignore_errors"}), square, (void *)97), NULL);
  EQUAL(drain(iterator, values, MANY), MANY - MANY / 97);
  OK(hr_iterator_free(iterator));
}

static hr_status lack_descriptors(void *token, hr_call *call, hr_error *failure) {
  (void)call;
  failure->token = *(int64_t *)token;
  sprintf(failure->message, "too many open files");
  return HR_FUNCTION_ERROR;
}

static void an_outage_is_never_skipped(void) {
  for (int64_t token = HR_OUTAGE; token <= HR_OUTAGE + 1; token++) {
    hr_iterator iterator = run_of(calling(SQUARES({"op": "ignore_errors"}), lack_descriptors, &token), NULL);
    EQUAL(next_status(iterator), HR_FUNCTION_ERROR);
    EQUAL(error.token, token);
    CONTAINS(error.message, "too many open files");
    OK(hr_iterator_free(iterator));
  }
}

static void a_map_of_batches_gives_batches(void) {
  hr_dataset dataset = calling(PLAN({"op": "range", "stop": 3000}, {"op": "batch", "n": 64},
                                    {"op": "map", "function": {"slot": 0, "name": "square"}}),
                               square, NULL);
  hr_iterator iterator;
  OK(hr_iterator_open(dataset, NULL, &iterator, &error));
  hr_batch batch = next(iterator);
  CHECK(batch.batched && batch.array.length == 64 && !strcmp(batch.type, JSON("int64")));
  batch.array.release(&batch.array);
  OK(hr_iterator_free(iterator));
  expect_squares(run_of(dataset, NULL));
}

static void a_sequence_is_read_by_index(void) {
  int64_t values[3];
  hr_iterator iterator = run_of(
      calling(PLAN({"op": "from_sequence", "length": 1000000000, "function": {"slot": 0, "name": "square"}},
                   {"op": "skip", "n": 999999998}), square, NULL), NULL);
  EQUAL(drain(iterator, values, 3), 2);
  EQUAL(values[1], 999999999LL * 999999999);
  OK(hr_iterator_free(iterator));
}

static hr_status starts_odd(void *context, hr_call *call, hr_error *failure) {
  (void)context;
  hr_view x = arguments(call);
  hr_status status = HR_OK;
  for (int64_t i = 0; i < call->arguments.elements && status == HR_OK; i++) {
    uint8_t odd = ((int64_t *)x.values)[i] % 2;
    status = hr_call_emit(call, "bool", 1, (const void *[]){&odd}, 1, failure);
  }
  return status;
}

static void a_filter_judges_elements_and_whole_batches(void) {
  int64_t values[9];
  hr_iterator iterator = run_of(
      calling(PLAN({"op": "range", "stop": 18}, {"op": "filter", "function": {"slot": 0, "name": "odd"}}),
              starts_odd, NULL), NULL);
  EQUAL(drain(iterator, values, 9), 9);
  EQUAL(values[8], 17);
  OK(hr_iterator_free(iterator));
  iterator = run_of(calling(PLAN({"op": "range", "stop": 12}, {"op": "batch", "n": 3},
                                 {"op": "filter", "function": {"slot": 0, "name": "odd"}}),
                            starts_odd, NULL), NULL);
  EQUAL(drain(iterator, values, 9), 6);
  CHECK(!memcmp(values, (int64_t[]){3, 4, 5, 9, 10, 11}, 6 * sizeof *values));
  OK(hr_iterator_free(iterator));
}

static hr_status draw(void *context, hr_call *call, hr_error *failure) {
  for (int64_t i = 0; i < call->arguments.elements; i++) {
    if (context && ((int64_t *)arguments(call).values)[i] == MANY - 1) return HR_FUNCTION_ERROR;
    emit(call, (int64_t)call->seeds[4 * i + 3], failure);
  }
  return HR_OK;
}

static void draws_depend_on_the_epoch_and_not_on_how_calls_are_cut(void) {
  const char *plan = PLAN({"op": "range", "stop": 3000},
                          {"op": "random_map", "seed": 1, "function": {"slot": 0, "name": "draw"}},
                          {"op": "ignore_errors"});
  const char *options[] = {NULL, JSON({"chunk_rows": 1}), NULL, JSON({"epoch": 1})};
  static int64_t values[4][MANY];
  for (int i = 0; i < 4; i++) {
    hr_iterator iterator = run_of(calling(plan, draw, i == 2 ? values : NULL), options[i]);
    EQUAL(drain(iterator, values[i], MANY), MANY - (i == 2));
    EQUAL(!memcmp(values[0], values[i], (MANY - 1) * sizeof **values), i < 3);
    OK(hr_iterator_free(iterator));
  }
}

static atomic_int passes_open;
static _Thread_local int64_t expected_position = -1;

static void end_pass(void *state) {
  CHECK(state == &expected_position);
  passes_open--;
}

/* Counts to MANY in blocks of 7, whatever was asked for, and then returns its context. */
static hr_status count(void *ending, hr_call *call, hr_error *failure) {
  if (!call->state) {
    call->state = &expected_position, call->release_state = end_pass;
    expected_position = call->position;
    passes_open++;
  }
  EQUAL(call->position, expected_position);
  CHECK(!call->arguments.type && call->arguments.elements > 0);
  for (int i = 0; i < 7; i++) {
    if (expected_position == MANY) return (hr_status)(intptr_t)ending;
    emit(call, expected_position++, failure);
  }
  return HR_OK;
}

static const char *const counting =
    PLAN({"op": "from_generator", "function": {"slot": 0, "name": "count"}}, {"op": "batch", "n": 10});

static void a_generator_resumes_at_its_position(void) {
  static int64_t values[MANY];
  char *state, options[2000];
  hr_iterator iterator = run_of(calling(counting, count, (void *)HR_END), NULL);
  for (int i = 0; i < 5; i++) OK(next_status(iterator));
  OK(hr_iterator_state(iterator, 0, &state, &error));
  OK(hr_iterator_free(iterator));
  EQUAL(passes_open, 0);
  snprintf(options, sizeof options, "{\"state\": %s}", state);
  hr_string_free(state);
  iterator = run_of(calling(counting, count, (void *)HR_END), options);
  EQUAL(drain(iterator, values, MANY), MANY - 50);
  for (int64_t i = 0; i < MANY - 50; i++) EQUAL(values[i], 50 + i);
  OK(hr_iterator_free(iterator));
  EQUAL(passes_open, 0);
}

static void a_generators_failure_follows_its_rows_and_is_final(void) {
  hr_iterator iterator = run_of(calling(counting, count, (void *)HR_DATA_ERROR), NULL);
  for (int i = 0; i < MANY / 10; i++) OK(next_status(iterator));
  for (int i = 0; i < 2; i++) EQUAL(next_status(iterator), HR_DATA_ERROR);
  CONTAINS(error.message, "no message");
  OK(hr_iterator_free(iterator));
}

static atomic_int blocks_lent;

static void take_back(void *block) {
  free(block);
  blocks_lent--;
}

/* Gives x and x + 1, from memory that is lent, and squares them with another callback. */
static hr_status open_pair(void *context, hr_call *call, hr_error *failure) {
  int64_t *pair = malloc(2 * sizeof *pair);
  hr_dataset rows, squares;
  char plan[300];
  pair[0] = *(int64_t *)arguments(call).values, pair[1] = pair[0] + 1;
  blocks_lent++;
  OK(hr_dataset_from_buffers("int64", 2, (const void *[]){pair}, 1, &rows, NULL));
  OK(hr_dataset_on_release(rows, take_back, pair));
  sprintf(plan, PLAN({"op": "dataset", "handle": %llu}, {"op": "map", "function": {"slot": 0, "name": "square"}}),
          (unsigned long long)rows);
  OK(hr_dataset_from_plan_with_functions(plan, &(hr_function){square, context}, 1, &squares, NULL));
  hr_status status = hr_call_emit_dataset(call, squares, failure);
  OK(hr_dataset_free(rows));
  OK(hr_dataset_free(squares));
  return status;
}

static void inner_datasets_keep_what_they_borrow_until_they_end(void) {
  const char *plan = PLAN({"op": "range", "stop": 40, "step": 2},
                          {"op": "interleave", "cycle_length": 2, "num_parallel_calls": 2,
                           "function": {"slot": 0, "name": "open_pair"}});
  int64_t values[40];
  hr_iterator iterator = run_of(calling(plan, open_pair, NULL), NULL);
  EQUAL(drain(iterator, values, 40), 40);
  CHECK(!memcmp(values, (int64_t[]){0, 4, 1, 9, 16, 36}, 6 * sizeof *values));
  OK(hr_iterator_free(iterator));
  EQUAL(blocks_lent, 0);
  iterator = run_of(calling(plan, open_pair, NULL), NULL);
  OK(next_status(iterator));
  OK(hr_iterator_free(iterator));
  EQUAL(blocks_lent, 0);
}

static const char *const one_call =
    PLAN({"op": "range", "stop": 1}, {"op": "map", "function": {"slot": 0, "name": "f"}});

static hr_status outlast_the_run(void *stage, hr_call *call, hr_error *failure) {
  *(atomic_int *)stage = 1;
  while (emit(call, 0, failure) != HR_CLOSED) nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
  *(atomic_int *)stage = 2;
  return HR_CLOSED;
}

static void advance(void *stage) { EQUAL(atomic_fetch_add((atomic_int *)stage, 1), 2); }

static void closing_tells_a_call_and_waits_for_it(void) {
  atomic_int stage = 0;
  hr_batch batch;
  hr_dataset dataset = calling(one_call, outlast_the_run, &stage);
  OK(hr_dataset_on_release(dataset, advance, &stage));
  hr_iterator iterator = run_of(dataset, NULL);
  while (!stage) EQUAL(hr_iterator_next(iterator, 1, &batch, &error), HR_TIMEOUT);
  OK(hr_iterator_close(iterator));
  EQUAL(stage, 3);
  OK(hr_iterator_free(iterator));
}

static hr_status close_own(void *iterator, hr_call *call, hr_error *failure) {
  OK(hr_iterator_close(*(hr_iterator *)iterator));
  return emit(call, 0, failure);
}

static void a_callback_may_close_its_own_iterator(void) {
  hr_iterator iterator;
  iterator = run_of(calling(one_call, close_own, &iterator), NULL);
  EQUAL(next_status(iterator), HR_CLOSED);
  OK(hr_iterator_free(iterator));
}

static void free_iterator(void *iterator) { OK(hr_iterator_free(*(hr_iterator *)iterator)); }

static void a_release_may_free_the_iterator_whose_close_led_to_it(void) {
  hr_iterator iterator;
  hr_dataset dataset = calling(one_call, square, NULL);
  OK(hr_dataset_on_release(dataset, free_iterator, &iterator));
  iterator = run_of(dataset, NULL);
  OK(hr_iterator_close(iterator));
  EQUAL(hr_iterator_free(iterator), HR_INVALID);
}

static hr_status blunder(void *which, hr_call *call, hr_error *failure) {
  if (which == (void *)1) emit(call, 0, failure), emit(call, 0, failure);
  if (which == (void *)2) hr_call_emit(call, "int65", 0, NULL, 0, NULL), emit(call, 0, failure);
  if (which == (void *)3) hr_call_emit(call, "string", 1, (const void *[]){"x"}, 1, NULL);
  if (which == (void *)4) hr_call_emit_dataset(call, 0, NULL);
  return HR_OK;
}

static void a_callbacks_mistake_ends_the_run(void) {
  const char *words[] = {"must emit rows", "2 rows for 1", "int65", "need 2 buffers", "live dataset"};
  for (intptr_t which = 0; which < 5; which++) {
    hr_iterator iterator = run_of(calling(one_call, blunder, (void *)which), NULL);
    for (int i = 0; i < 2; i++) EQUAL(next_status(iterator), HR_PLAN_ERROR);
    CONTAINS(error.message, words[which]);
    OK(hr_iterator_free(iterator));
  }
  hr_iterator iterator = run_of(calling(counting, blunder, NULL), NULL);
  EQUAL(next_status(iterator), HR_PLAN_ERROR);
  OK(hr_iterator_free(iterator));
}

static void plans_must_name_functions_that_were_given(void) {
  hr_dataset dataset, mixed;
  hr_function none = {0};
  char plan[300], *text;
  EQUAL(hr_dataset_from_plan_with_functions(one_call, &none, 0, &dataset, &error), HR_PLAN_ERROR);
  CONTAINS(error.message, "\"slot\" below 0");
  EQUAL(hr_dataset_from_plan_with_functions(one_call, &none, 1, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_plan_with_functions(one_call, NULL, 1, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_plan_with_functions("{\"steps\": [7", &none, 1, &dataset, &error), HR_PLAN_ERROR);

  dataset = calling(one_call, square, NULL);
  EQUAL(hr_dataset_to_plan(dataset, &text, &error), HR_PLAN_ERROR);
  sprintf(plan, PLAN({"op": "dataset", "handle": %llu}, {"op": "map", "function": {"slot": 0, "name": "f"}}),
          (unsigned long long)dataset);
  mixed = dataset_of(plan);
  OK(hr_dataset_free(dataset));
  hr_iterator iterator = run_of(mixed, NULL);
  EQUAL(next_status(iterator), HR_PLAN_ERROR);
  CONTAINS(error.message, "has no callback");
  OK(hr_iterator_free(iterator));
}

int main(void) {
  RUN(a_parallel_map_keeps_the_order);
  RUN(only_the_elements_at_fault_fail);
  RUN(an_outage_is_never_skipped);
  RUN(a_map_of_batches_gives_batches);
  RUN(a_sequence_is_read_by_index);
  RUN(a_filter_judges_elements_and_whole_batches);
  RUN(draws_depend_on_the_epoch_and_not_on_how_calls_are_cut);
  RUN(a_generator_resumes_at_its_position);
  RUN(a_generators_failure_follows_its_rows_and_is_final);
  RUN(inner_datasets_keep_what_they_borrow_until_they_end);
  RUN(closing_tells_a_call_and_waits_for_it);
  RUN(a_callback_may_close_its_own_iterator);
  RUN(a_release_may_free_the_iterator_whose_close_led_to_it);
  RUN(a_callbacks_mistake_ends_the_run);
  RUN(plans_must_name_functions_that_were_given);
}
