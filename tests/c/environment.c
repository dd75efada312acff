/* The environment: a launcher's variables, and another thread's setenv. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

static void expect_rank_1_of_3(void) {
  int64_t share[3];
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 6}, {"op": "split_by_rank"}), NULL);
  EQUAL(drain(iterator, share, 3), 2);
  CHECK(share[0] == 1 && share[1] == 4);
  OK(hr_iterator_free(iterator));
}

static void srun_gives_the_rank(void) {
  char *json;
  setenv("SLURM_PROCID", "1", 1), setenv("SLURM_NODEID", "0", 1);
  setenv("SLURM_STEP_NUM_TASKS", "3", 1), setenv("SLURM_STEP_TASKS_PER_NODE", "2,1", 1);
  expect_rank_1_of_3();
  OK(hr_launcher_describe(&json, &error));
  CONTAINS(json, "{\"local_world_size\":2,\"rank\":1,\"world_size\":3}");
  hr_string_free(json);
  EQUAL(hr_launcher_describe(NULL, NULL), HR_INVALID);
}

/* setenv would put a copy in the place of the program's own string. */
static void the_library_writes_no_variable(void) {
  static char variable[] = "HEADRACE_STORAGE_RETRIES=3";
  hr_dataset dataset;
  putenv(variable);
  CHECK(hr_dataset_from_plan(PLAN({"op": "read_text", "paths": ["nonesuch://a"]}), &dataset, NULL) > HR_TIMEOUT);
  CHECK(getenv("HEADRACE_STORAGE_RETRIES") == strchr(variable, '=') + 1);
}

static atomic_int finished;

/* Each new variable makes the list longer, and each block in its way makes it move. */
static void *change_variables(void *unused) {
  enum { COUNT = 400 };
  char name[32];
  void *blocks[COUNT];
  while (!finished) {
    for (int i = 0; i < COUNT; i++) {
      snprintf(name, sizeof name, "CHANGING_%d", i);
      setenv(name, "1", 1);
      blocks[i] = malloc(1000 + 8 * i);
    }
    for (int i = 0; i < COUNT; i++) {
      snprintf(name, sizeof name, "CHANGING_%d", i);
      unsetenv(name);
      free(blocks[i]);
    }
  }
  return unused;
}

static void another_thread_may_change_variables(void) {
  pthread_t thread;
  mallopt(M_PERTURB, 0x5a); /* A list that has been freed then holds wild pointers. */
  EQUAL(pthread_create(&thread, NULL, change_variables, NULL), 0);
  for (int i = 0; i < 1000; i++) expect_rank_1_of_3();
  finished = 1;
  EQUAL(pthread_join(thread, NULL), 0);
}

int main(void) {
  RUN(srun_gives_the_rank);
  RUN(the_library_writes_no_variable);
  RUN(another_thread_may_change_variables);
}
