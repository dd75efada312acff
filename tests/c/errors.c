/* Wrong plans and bad data. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

static void malformed_plans_say_what_is_wrong(void) {
  static const char *const cases[][2] = {
      {"", "the plan is not valid"},
      {"{\"version\": 1, \"steps\": [", "the plan is not valid"},
      {"\xff\xfe", "the plan is not valid"},
      {"null", "\"version\": 1"},
      {JSON([1, 2]), "it must be an object"},
      {PLAN(), "begin with a source"},
      {PLAN(null), "op is missing"},
      {PLAN({"op": 5}), "must be a string"},
      {PLAN({"op": "range", "stop": 1}) " x", "more text follows"},
      {JSON({"version": 99, "steps": []}), "Upgrade Headrace"},
      {PLAN({"op": "batch", "n": 1}), "\"batch\" is not a source"},
      {PLAN({"op": "range", "stop": 1}, {"op": "bacth"}), "\"bacth\" is not"},
      {PLAN({"op": "range", "stop": 1, "stpe": 1}), "stpe"},
      {PLAN({"op": "range"}), "stop is missing"},
      {PLAN({"op": "range", "stop": "1"}), "stop is a string"},
      {PLAN({"op": "range", "stop": 1e30}), "fits 64 bits"},
      {PLAN({"op": "range", "stop": 1}, {"op": "batch", "n": 0}), "batch: "},
      {PLAN({"op": "range", "stop": 1}, {"op": "map"}), "map: "},
      {PLAN({"op": "range", "stop": 1}, {"op": "map", "expressions": {}}), "map: "},
      {PLAN({"op": "read_webdataset", "paths": []}), "paths is empty"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    hr_dataset dataset = 0;
    if (hr_dataset_from_plan(cases[i][0], &dataset, &error) != HR_PLAN_ERROR) {
      FAIL("%s is not a plan error", cases[i][0]);
    }
    CONTAINS(error.message, cases[i][1]);
    EQUAL(dataset, 0);
    EQUAL(hr_dataset_from_plan(cases[i][0], &dataset, NULL), HR_PLAN_ERROR);
  }
}

static void a_long_message_keeps_its_end(void) {
  static char name[9000], plan[10000];
  hr_dataset dataset;
  memset(name, 'x', sizeof name - 1);
  snprintf(plan, sizeof plan, PLAN({"op": "%s"}), name);
  memset(&error, '?', sizeof error);
  EQUAL(hr_dataset_from_plan(plan, &dataset, &error), HR_PLAN_ERROR);
  CHECK(memchr(error.message, 0, sizeof error.message));
  CONTAINS(error.message, "read_webdataset");
}

static void an_error_of_the_whole_run_is_repeated(void) {
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 9000000}, {"op": "cache"},
                                    {"op": "with_options", "memory_limit": 1000000}), NULL);
  hr_status status;
  while ((status = next_status(iterator)) == HR_OK) continue;
  EQUAL(status, HR_MEMORY_LIMIT_ERROR);
  EQUAL(next_status(iterator), HR_MEMORY_LIMIT_ERROR);
  CONTAINS(error.message, "cache");
  OK(hr_iterator_free(iterator));
}

static char root[] = "/tmp/headrace-test-XXXXXX";

static const char *in_root(const char *name) {
  static char path[sizeof root + 32];
  snprintf(path, sizeof path, "%s/%s", root, name);
  return path;
}

static void save(const char *name) {
  FILE *file = fopen(in_root(name), "w");
  CHECK(file && fputs(name, file) >= 0 && !fclose(file));
}

/* Opens a run over three files, of which the second goes missing once they have been listed. */
static hr_iterator start_without_a_file(const char *more_steps) {
  char plan[256];
  save("cat/b.jpg");
  snprintf(plan, sizeof plan, PLAN({"op": "read_image_folder", "root": "%s"} %s), root, more_steps);
  hr_dataset dataset = dataset_of(plan);
  EQUAL(unlink(in_root("cat/b.jpg")), 0);
  return run_of(dataset, NULL);
}

static void expect_file(hr_iterator iterator, const char *name) {
  hr_batch batch = next(iterator);
  EQUAL(batch.elements, 1);
  EQUAL(integers(&batch.array, 0)[1], strlen(name));
  CHECK(!memcmp(batch.array.children[0]->buffers[2], name, strlen(name)));
  batch.array.release(&batch.array);
}

static void a_bad_record_is_named_in_its_turn_and_the_run_goes_on(void) {
  hr_iterator iterator = start_without_a_file("");
  expect_file(iterator, "cat/a.jpg");
  EQUAL(next_status(iterator), HR_DATA_ERROR);
  CONTAINS(error.message, in_root("cat/b.jpg"));
  expect_file(iterator, "cat/c.jpg");
  EQUAL(next_status(iterator), HR_END);
  OK(hr_iterator_free(iterator));
}

static void a_stream_names_a_bad_record_after_a_shuffle(void) {
  hr_iterator iterator = start_without_a_file(JSON(, {"op": "shuffle"}, {"op": "batch", "n": 3}));
  struct ArrowArrayStream stream;
  struct ArrowArray array;
  OK(hr_iterator_stream(iterator, &stream, &error));
  EQUAL(stream.get_next(&stream, &array), EIO);
  CONTAINS(stream.get_last_error(&stream), in_root("cat/b.jpg"));
  stream.release(&stream);
  OK(hr_iterator_free(iterator));
}

static void a_skipped_record_leaves_a_notice(void) {
  hr_iterator iterator = start_without_a_file(JSON(, {"op": "ignore_errors"}));
  char *notices;
  expect_file(iterator, "cat/a.jpg");
  expect_file(iterator, "cat/c.jpg");
  OK(hr_iterator_notices(iterator, &notices, &error));
  CONTAINS(notices, "\"kind\":\"skipped\"");
  CONTAINS(notices, "cat/b.jpg");
  hr_string_free(notices);
  OK(hr_iterator_notices(iterator, &notices, &error));
  CHECK(!strcmp(notices, "[]"));
  hr_string_free(notices);
  OK(hr_iterator_free(iterator));
}

static void remove_files(void) {
  const char *names[] = {"cat/a.jpg", "cat/b.jpg", "cat/c.jpg", "cat", ""};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) remove(in_root(names[i]));
}

int main(void) {
  RUN(malformed_plans_say_what_is_wrong);
  RUN(a_long_message_keeps_its_end);
  RUN(an_error_of_the_whole_run_is_repeated);

  CHECK(mkdtemp(root) && !atexit(remove_files) && !mkdir(in_root("cat"), 0700));
  save("cat/a.jpg");
  save("cat/c.jpg");
  RUN(a_bad_record_is_named_in_its_turn_and_the_run_goes_on);
  RUN(a_stream_names_a_bad_record_after_a_shuffle);
  RUN(a_skipped_record_leaves_a_notice);
}
