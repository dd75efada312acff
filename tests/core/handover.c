/* Goes on from a state, for test_resume_elsewhere.py: handover PLAN OPTIONS BATCHES.
 * It prints a line for each batch of integers, and then its own state. */
#include "../c/check.h"

int main(int argc, char **argv) {
  EQUAL(argc, 4);
  hr_iterator iterator = start(argv[1], argv[2]);
  for (int left = atoi(argv[3]); left > 0; left--) {
    hr_batch batch = next(iterator);
    for (int64_t row = 0; row < batch.array.length; row++) {
      printf("%lld ", (long long)integers(&batch.array, 0)[row]);
    }
    puts("");
    batch.array.release(&batch.array);
  }
  char *state;
  OK(hr_iterator_state(iterator, 0, &state, &error));
  puts(state);
  hr_string_free(state);
  OK(hr_iterator_free(iterator));
}
