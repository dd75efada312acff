/* A forked child has none of the library's threads, and must never wait for them. */
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const char *const plan =
    PLAN({"op": "range", "stop": 1000000000}, {"op": "shuffle"}, {"op": "batch", "n": 5000});

/* These processes end with a run in progress, whose memory a leak checker would count. */
int __lsan_is_turned_off(void) { return 1; }

static void in_child(hr_iterator iterator, hr_batch *batch, int64_t first) {
  hr_dataset dataset;
  struct ArrowArrayStream stream;
  char *text;
  int64_t live, idle;
  alarm(30);
  EQUAL(hr_dataset_from_plan(plan, &dataset, &error), HR_FORKED);
  CONTAINS(error.message, "forked");
  EQUAL(next_status(iterator), HR_FORKED);
  EQUAL(hr_iterator_stream(iterator, &stream, NULL), HR_FORKED);
  EQUAL(hr_iterator_state(iterator, 0, &text, NULL), HR_FORKED);
  EQUAL(hr_iterator_close(iterator), HR_FORKED);
  EQUAL(hr_iterator_free(iterator), HR_FORKED);
  EQUAL(hr_memory_usage(&live, &idle), HR_FORKED);
  EQUAL(integers(&batch->array, 0)[0], first);
  integers(&batch->array, 0)[0] = -1;
  batch->array.release(&batch->array);
  exit(0);
}

/* Each fork comes while the pipeline refills, so that some find a lock of the pool's taken. */
static void a_child_is_refused_and_can_release_a_batch(void) {
  hr_iterator iterator = start(plan, NULL);
  for (int round = 0; round < 50; round++) {
    for (int i = 0; i < 20; i++) OK(next_status(iterator));
    hr_batch batch = next(iterator);
    int64_t first = integers(&batch.array, 0)[0];
    int status;
    pid_t child = fork();
    if (child == 0) in_child(iterator, &batch, first);
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
    EQUAL(integers(&batch.array, 0)[0], first);
    batch.array.release(&batch.array);
  }
  OK(hr_iterator_free(iterator));
}

int main(void) {
  RUN(a_child_is_refused_and_can_release_a_batch);
  /* The program may also end with a run in progress. */
  OK(next_status(start(plan, NULL)));
}
