/* relay PLAN OPTIONS BATCHES prints the float32 column "x" and the int64 column "y" of that many
 * batches in hexadecimal, a line for each batch, and then its state. */
#include <headrace.h>
#include <stdio.h>
#include <stdlib.h>

static hr_error error;

static void check(hr_status status) {
  if (status != HR_OK) fprintf(stderr, "%d: %s\n", status, error.message), exit(1);
}

static void print(const hr_batch *batch, const char *name, const char *dtype, int width) {
  hr_view view;
  check(hr_batch_column(batch, name, dtype, &view, &error));
  for (int64_t i = 0; i < view.count * width; i++) printf("%02x", ((uint8_t *)view.values)[i]);
}

int main(int argc, char **argv) {
  hr_dataset dataset;
  hr_iterator iterator;
  hr_batch batch;
  char *state;
  if (argc != 4) return 2;
  check(hr_dataset_from_plan(argv[1], &dataset, &error));
  check(hr_iterator_open(dataset, argv[2], &iterator, &error));
  for (int left = atoi(argv[3]); left > 0; left--) {
    check(hr_iterator_next(iterator, HR_FOREVER, &batch, &error));
    print(&batch, "x", "float32", 4);
    print(&batch, "y", "int64", 8);
    puts("");
    batch.array.release(&batch.array);
  }
  check(hr_iterator_state(iterator, 0, &state, &error));
  puts(state);
}
