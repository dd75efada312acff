/* Running the program's own functions, and waiting for them. */
#include <pthread.h>

#include "check.h"

static const char *const plan =
    PLAN({"op": "range", "stop": 10}, {"op": "map", "function": {"slot": 4, "name": "square"}});

enum { FAILING = 7, TOKEN = 42 };

static void square(hr_worker worker, const hr_task *task) {
  for (int64_t i = 0; i < task->arguments.elements; i++) {
    int64_t x = integers(&task->arguments.array, 0)[i], result = x * x;
    integer_rows rows;
    if (x == FAILING) {
      OK(hr_worker_fail(worker, HR_FUNCTION_ERROR, "seven is unlucky", TOKEN, 0));
    } else {
      OK(hr_worker_emit(worker, JSON("int64"), fill_rows(&rows, &result, 1), 0, NULL));
    }
  }
}

/* A map that is not parallel asks for one worker, so one thread can take events and tasks. */
static void *serve(void *iterator) {
  hr_event event;
  hr_task task;
  while (hr_iterator_next_event(*(hr_iterator *)iterator, HR_FOREVER, &event) == HR_OK) {
    EQUAL(event.slot, 4);
    while (hr_worker_next(event.worker, HR_FOREVER, &task, NULL) == HR_OK) {
      square(event.worker, &task);
      task.arguments.array.release(&task.arguments.array);
    }
    OK(hr_worker_free(event.worker));
  }
  return NULL;
}

static void results_and_failures_come_in_order(void) {
  hr_iterator iterator = start(plan, JSON({"chunk_rows": 1}));
  pthread_t thread;
  EQUAL(pthread_create(&thread, NULL, serve, &iterator), 0);
  for (int64_t x = 0; x < 10; x++) {
    if (x == FAILING) {
      EQUAL(next_status(iterator), HR_FUNCTION_ERROR);
      EQUAL(error.token, TOKEN);
      CONTAINS(error.message, "element 7 of range");
      continue;
    }
    hr_batch batch = next(iterator);
    EQUAL(integers(&batch.array, 0)[0], x * x);
    batch.array.release(&batch.array);
  }
  EQUAL(next_status(iterator), HR_END);
  OK(hr_iterator_close(iterator));
  EQUAL(pthread_join(thread, NULL), 0);
  OK(hr_iterator_free(iterator));
}

static void *expect_closed(void *iterator) {
  EQUAL(next_status(*(hr_iterator *)iterator), HR_CLOSED);
  return NULL;
}

/* Nobody serves the function, so nothing ever comes. */
static void a_wait_ends_at_its_timeout_or_when_another_thread_closes(void) {
  hr_iterator iterator = start(plan, NULL);
  hr_batch batch;
  EQUAL(hr_iterator_next(iterator, 0, &batch, &error), HR_TIMEOUT);
  EQUAL(hr_iterator_next(iterator, 5, &batch, &error), HR_TIMEOUT);

  pthread_t thread;
  EQUAL(pthread_create(&thread, NULL, expect_closed, &iterator), 0);
  nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
  OK(hr_iterator_close(iterator));
  EQUAL(pthread_join(thread, NULL), 0);
  OK(hr_iterator_free(iterator));
}

static void a_worker_that_is_freed_too_soon_fails_the_run(void) {
  hr_iterator iterator = start(plan, NULL);
  hr_batch batch;
  hr_event event;
  EQUAL(hr_iterator_next(iterator, 0, &batch, &error), HR_TIMEOUT);
  OK(hr_iterator_next_event(iterator, HR_FOREVER, &event));
  EQUAL(hr_worker_fail(event.worker, HR_OK, "not an error", 0, 0), HR_INVALID);
  EQUAL(hr_worker_fail(event.worker, HR_DATA_ERROR, NULL, 0, 0), HR_INVALID);
  OK(hr_worker_free(event.worker));
  EQUAL(next_status(iterator), HR_INTERNAL_ERROR);
  CONTAINS(error.message, "freed before its work ended");
  OK(hr_iterator_free(iterator));
}

int main(void) {
  RUN(results_and_failures_come_in_order);
  RUN(a_wait_ends_at_its_timeout_or_when_another_thread_closes);
  RUN(a_worker_that_is_freed_too_soon_fails_the_run);
}
