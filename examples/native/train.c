/* Trains softmax regression on JPEG shards: train_c FOLDER [EPOCHS].
 * FOLDER holds train-*.tar and test-*.tar, with labels from 0 to 9, as examples/shards.py writes. */
#include <headrace.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIXELS = 16 * 16, CLASSES = 10 };

#define JSON(...) #__VA_ARGS__

/* What Python's to_json() writes for the same steps would do as well. */
#define DECODE_AND_BATCH                                                            \
  JSON({"op": "map", "expressions": {"op": "dict", "names": ["x", "y"], "args": [   \
         {"op": "normalize", "mean": 0.3, "std": 0.4, "args": [                     \
           {"op": "resize", "size": [16, 16], "args": [                             \
             {"op": "decode_image", "mode": "L", "args": [                          \
               {"op": "col", "path": ["jpg"]}]}]}]},                                \
         {"op": "col", "path": ["cls"]}]}},                                         \
       {"op": "batch", "n": 64})

static const char *const train_plan =
    "{\"version\": 1, \"default_seed\": 0, \"steps\": ["
    JSON({"op": "read_webdataset", "paths": ["train-*.tar"], "shuffle_files": true},
         {"op": "shuffle", "buffer_size": 10000},) DECODE_AND_BATCH "]}";

static const char *const test_plan =
    "{\"version\": 1, \"steps\": ["
    JSON({"op": "read_webdataset", "paths": ["test-*.tar"]},) DECODE_AND_BATCH "]}";

static hr_error error;
static float weights[CLASSES][PIXELS], biases[CLASSES];

static void fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static hr_status check(hr_status status) {
  if (status > HR_TIMEOUT) fail(error.message);
  return status;
}

/* Takes one step of gradient descent, and returns whether the guess before it was right. */
static int learn(const float *image, int64_t label, float rate) {
  float scores[CLASSES], sum = 0;
  int best = 0;
  if (label < 0 || label >= CLASSES) fail("a label is not from 0 to 9");
  for (int c = 0; c < CLASSES; c++) {
    scores[c] = biases[c];
    for (int i = 0; i < PIXELS; i++) scores[c] += weights[c][i] * image[i];
    if (scores[c] > scores[best]) best = c;
  }
  for (int c = 0; c < CLASSES; c++) sum += expf(scores[c] - scores[best]);
  for (int c = 0; c < CLASSES; c++) {
    float step = rate * (expf(scores[c] - scores[best]) / sum - (c == label));
    biases[c] -= step;
    for (int i = 0; i < PIXELS; i++) weights[c][i] -= step * image[i];
  }
  return best == label;
}

/* Returns the percentage of right guesses. */
static double run_epoch(hr_dataset dataset, int epoch, float rate) {
  char options[32];
  hr_iterator iterator;
  hr_batch batch;
  int64_t right = 0, seen = 0;
  snprintf(options, sizeof options, "{\"epoch\": %d}", epoch);
  check(hr_iterator_open(dataset, options, &iterator, &error));
  while (check(hr_iterator_next(iterator, HR_FOREVER, &batch, &error)) == HR_OK) {
    hr_view x, y;
    check(hr_batch_column(&batch, "x", "float32", &x, &error));
    check(hr_batch_column(&batch, "y", "int64", &y, &error));
    for (int64_t row = 0; row < y.count; row++, seen++) {
      right += learn((float *)x.values + row * PIXELS, ((int64_t *)y.values)[row], rate);
    }
    batch.array.release(&batch.array);
  }
  hr_iterator_free(iterator);
  return 100.0 * right / seen;
}

int main(int argc, char **argv) {
  if (argc < 2 || chdir(argv[1])) fail("Give a folder of shards: train_c FOLDER [EPOCHS]");
  int epochs = argc > 2 ? atoi(argv[2]) : 10;
  hr_dataset train, test;
  check(hr_dataset_from_plan(train_plan, &train, &error));
  check(hr_dataset_from_plan(test_plan, &test, &error));
  for (int epoch = 0; epoch < epochs; epoch++) {
    printf("Epoch %d: %.1f%% right\n", epoch, run_epoch(train, epoch, 0.01f));
  }
  printf("Test accuracy: %.1f%%\n", run_epoch(test, 0, 0));
  hr_dataset_free(train);
  hr_dataset_free(test);
}
