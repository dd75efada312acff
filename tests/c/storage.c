/* A URL scheme that the program serves. */
#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

static const int64_t file[] = {5, 6, 7, 8};
static atomic_int finished;

static long long number_after(const char *json, const char *key) {
  const char *at = strstr(json, key);
  return at ? atoll(at + strlen(key)) : 0;
}

static void *serve(void *unused) {
  uint64_t request;
  char *json;
  while (!finished) {
    if (hr_storage_next(5, &request, &json) == HR_TIMEOUT) continue;
    size_t offset = number_after(json, "\"offset\":"), size = number_after(json, "\"size\":");
    CHECK(offset + size <= sizeof file);
    if (strstr(json, "vault://shelf/tokens.bin")) {
      OK(hr_storage_answer(request, JSON({"size": 32, "version": "1"}), (char *)file + offset, size));
    } else {
      OK(hr_storage_answer(request, JSON({"error": "denied", "message": "it is locked"}), NULL, 0));
    }
    hr_string_free(json);
  }
  return unused;
}

#define READ(url) PLAN({"op": "read_tokens", "paths": [url], "seq_len": 4, "dtype": "int64"})

static void a_reader_gets_its_bytes_and_its_errors_from_the_program(void) {
  pthread_t thread;
  hr_dataset dataset;
  hr_view tokens;
  OK(hr_storage_claim("vault"));
  EQUAL(pthread_create(&thread, NULL, serve, NULL), 0);
  hr_iterator iterator = start(READ("vault://shelf/tokens.bin"), NULL);
  hr_batch batch = next(iterator);
  OK(hr_batch_column(&batch, "tokens", "int64", &tokens, &error));
  CHECK(tokens.count == 4 && !memcmp(tokens.values, file, sizeof file));
  batch.array.release(&batch.array);
  OK(hr_iterator_free(iterator));

  CHECK(hr_dataset_from_plan(READ("vault://shelf/other.bin"), &dataset, &error) > HR_TIMEOUT);
  CONTAINS(error.message, "it is locked");
  finished = 1;
  EQUAL(pthread_join(thread, NULL), 0);
}

static void malformed_arguments_are_refused(void) {
  uint64_t request;
  EQUAL(hr_storage_claim(NULL), HR_INVALID);
  EQUAL(hr_storage_next(0, &request, NULL), HR_INVALID);
  EQUAL(hr_storage_answer(1, NULL, NULL, 0), HR_INVALID);
  EQUAL(hr_storage_answer(1, "{}", NULL, 1), HR_INVALID);
  OK(hr_storage_answer(UINT64_MAX, "{}", NULL, 0));
}

int main(void) {
  RUN(a_reader_gets_its_bytes_and_its_errors_from_the_program);
  RUN(malformed_arguments_are_refused);
}
