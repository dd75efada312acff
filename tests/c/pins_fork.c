/* A fork while ranges are held: the child shares none, and can still read its batches. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { ROWS = 20000 };

static int is_mapped(void *base, size_t size) { return msync(base, size, MS_ASYNC) == 0; }

/* Whether the kernel marks the mapping around an address "do not copy on fork". */
static int is_kept_from_children(const void *address) {
  char line[512];
  unsigned long first, end;
  int inside = 0, kept = 0;
  FILE *mappings = fopen("/proc/self/smaps", "r");
  while (fgets(line, sizeof line, mappings)) {
    if (sscanf(line, "%lx-%lx ", &first, &end) == 2) inside = first <= (uintptr_t)address && (uintptr_t)address < end;
    if (inside && !strncmp(line, "VmFlags:", 8)) kept = strstr(line, " dc") != NULL;
  }
  fclose(mappings);
  return kept;
}

static void expect_numbers_from(int64_t first, const hr_batch *batch) {
  for (int i = 0; i < ROWS; i++) EQUAL(integers(&batch->array, 0)[i], first + i);
}

static void expect_success(pid_t child) {
  int status;
  EQUAL(waitpid(child, &status, 0), child);
  EQUAL(status, 0);
}

static void a_child_gets_copies_of_held_batches_and_nothing_else_that_is_held(void) {
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 40000}, {"op": "batch", "n": 20000}), JSON({"held_memory": true}));
  hr_batch batches[] = {next(iterator), next(iterator)};
  void *bases[2];
  size_t sizes[2];
  int overwritten[2];
  char signal;
  OK(hr_iterator_free(iterator));
  for (int i = 0; i < 2; i++) OK(hr_memory_hold(integers(&batches[i].array, 0), &bases[i], &sizes[i]));
  batches[0].array.release(&batches[0].array);
  EQUAL(pipe(overwritten), 0);

  pid_t child = fork();
  if (child == 0) {
    alarm(30);
    CHECK(!is_mapped(bases[0], sizes[0]));
    EQUAL(read(overwritten[0], &signal, 1), 1);
    pid_t grandchild = fork();
    expect_numbers_from(ROWS, &batches[1]);
    batches[1].array.release(&batches[1].array);
    if (grandchild) expect_success(grandchild);
    _exit(0);
  }
  expect_numbers_from(ROWS, &batches[1]);
  memset(integers(&batches[1].array, 0), 0, 8 * ROWS);
  EQUAL(write(overwritten[1], "", 1), 1);
  expect_success(child);

  for (int i = 0; i < 2; i++) {
    CHECK(is_kept_from_children(bases[i]));
    OK(hr_memory_unhold(bases[i]));
    CHECK(!is_kept_from_children(bases[i]));
  }
  batches[1].array.release(&batches[1].array);
}

int main(void) { RUN(a_child_gets_copies_of_held_batches_and_nothing_else_that_is_held); }
