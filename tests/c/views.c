/* Rows that go in as plain arrays, and columns that come out by name. */
#include "check.h"

static const char *const type = JSON({"dict": [
    ["x", {"tensor": "float32", "shape": [2]}], ["word", "string"], ["ids", {"list": "int16"}],
    ["meta", {"dict": [["flag", "bool"], ["tags", {"list": "string"}]]}], ["a/b", "uint8"]]});

static const float x[] = {1, 2, 3, 4, 5, 6};
static const int64_t word_offsets[] = {0, 4, 4, 8}, id_offsets[] = {0, 0, 3, 4};
static const int64_t tag_lists[] = {0, 1, 1, 3}, tag_offsets[] = {0, 1, 3, 6};
static const int16_t ids[] = {7, 8, 9, 10};
static const uint8_t flags[] = {1, 0, 1};
static const void *const buffers[] = {x,     word_offsets, "millrace",  id_offsets, ids,
                                      flags, tag_lists,    tag_offsets, "abbccc",   flags};

static hr_batch first_batch(const char *steps, const char *options) {
  hr_dataset rows;
  char plan[1000];
  OK(hr_dataset_from_buffers(type, 3, buffers, 10, &rows, &error));
  sprintf(plan, PLAN({"op": "dataset", "handle": %llu}, %s), (unsigned long long)rows, steps);
  hr_iterator iterator = start(plan, options);
  hr_batch batch = next(iterator);
  OK(hr_iterator_free(iterator));
  OK(hr_dataset_free(rows));
  return batch;
}

static void columns_and_rows_show_what_went_in(void) {
  hr_batch batch = first_batch(JSON({"op": "batch", "n": 3}), JSON({"byte_booleans": true}));
  hr_view v;
  OK(hr_batch_column(&batch, "x", "float32", &v, &error));
  CHECK(v.rank == 2 && v.shape[0] == 3 && v.shape[1] == 2 && v.count == 6);
  CHECK(!memcmp(v.values, x, sizeof x) && !v.text_offsets && !v.list_offsets);
  OK(hr_batch_value(&batch, "x", 2, NULL, &v, &error));
  CHECK(v.rank == 1 && v.count == 2 && *(float *)v.values == 5 && !strcmp(v.dtype, "float32"));

  OK(hr_batch_column(&batch, "word", "string", &v, &error));
  CHECK(!memcmp(v.text_offsets, word_offsets, sizeof word_offsets) && !memcmp(v.values, "millrace", 8));
  OK(hr_batch_value(&batch, "word", 2, "string", &v, &error));
  CHECK(v.rank == 0 && v.count == 1 && v.text_offsets[0] == 4 && v.text_offsets[1] == 8);

  OK(hr_batch_column(&batch, "ids", "int16", &v, &error));
  CHECK(v.rank == 1 && v.shape[0] == 4 && !memcmp(v.list_offsets, id_offsets, sizeof id_offsets));
  OK(hr_batch_value(&batch, "ids", 2, "int16", &v, &error));
  CHECK(v.rank == 1 && v.shape[0] == 1 && *(int16_t *)v.values == 10 && !v.list_offsets);

  OK(hr_batch_column(&batch, "meta/flag", "bool", &v, &error));
  CHECK(!memcmp(v.values, flags, 3));
  OK(hr_batch_value(&batch, "meta/tags", 2, "string", &v, &error));
  CHECK(v.count == 2 && !memcmp((char *)v.values + v.text_offsets[1], "ccc", 3));
  OK(hr_batch_column(&batch, "a/b", "uint8", &v, &error));
  batch.array.release(&batch.array);
  EQUAL(hr_batch_column(&batch, "x", NULL, &v, &error), HR_INVALID);
}

static void a_wrong_request_says_what_is_there(void) {
  hr_batch batch = first_batch(JSON({"op": "batch", "n": 3}), NULL);
  hr_view v;
  const char *cases[][3] = {{"y", NULL, "\"word\""},   {"x", "float64", "holds float32"},
                            {"meta", NULL, "\"flag\""}, {"x/y", NULL, "no column"},
                            {"", NULL, "no column"},    {"meta/flag", NULL, "byte_booleans"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    EQUAL(hr_batch_column(&batch, cases[i][0], cases[i][1], &v, &error), HR_PLAN_ERROR);
    CONTAINS(error.message, cases[i][2]);
  }
  EQUAL(hr_batch_value(&batch, "x", 3, NULL, &v, &error), HR_INVALID);
  EQUAL(hr_batch_value(&batch, "x", -1, NULL, &v, &error), HR_INVALID);
  EQUAL(hr_batch_column(NULL, "x", NULL, &v, &error), HR_INVALID);
  EQUAL(hr_batch_column(&batch, NULL, NULL, &v, &error), HR_INVALID);
  EQUAL(hr_batch_column(&batch, "x", NULL, NULL, &error), HR_INVALID);
  batch.array.release(&batch.array);
}

#define IDS_AS_TENSORS \
  "{\"op\": \"map\", \"expressions\": {\"op\": \"reshape\", \"shape\": [-1], \"args\": [{\"op\": \"col\", \"path\": [\"ids\"]}]}}"

static void tensors_of_several_shapes_are_read_by_row_or_padded(void) {
  hr_view v;
  hr_batch batch = first_batch(IDS_AS_TENSORS ", {\"op\": \"padded_batch\", \"n\": 3}", NULL);
  OK(hr_batch_column(&batch, "value", "int16", &v, &error));
  CHECK(v.rank == 2 && v.shape[1] == 3);
  CHECK(!memcmp(v.values, (int16_t[]){0, 0, 0, 7, 8, 9, 10, 0, 0}, 9 * sizeof *ids));

  /* Only unbatched rows differ, and how many of those come at once is not fixed. So edit a shape. */
  ((int32_t *)batch.array.children[0]->children[1]->children[0]->buffers[1])[1] = 2;
  EQUAL(hr_batch_column(&batch, "value", NULL, &v, &error), HR_DATA_ERROR);
  CONTAINS(error.message, "padded_batch");
  OK(hr_batch_value(&batch, "value", 1, "int16", &v, &error));
  CHECK(v.rank == 1 && v.shape[0] == 2 && *(int16_t *)v.values == 7);
  batch.array.release(&batch.array);
}

static void nulls_are_never_shown_as_values(void) {
  int64_t values[] = {1, 2, 3};
  uint8_t second_is_null = 5;
  integer_rows rows;
  hr_dataset dataset;
  hr_view v;
  char plan[200];
  fill_rows(&rows, values, 3);
  rows.buffers[0] = &second_is_null, rows.column.null_count = 1;
  OK(hr_dataset_from_rows("int64", &rows.record, &dataset, &error));
  sprintf(plan, PLAN({"op": "dataset", "handle": %llu}, {"op": "batch", "n": 3}), (unsigned long long)dataset);
  hr_iterator iterator = start(plan, NULL);
  hr_batch batch = next(iterator);
  EQUAL(hr_batch_column(&batch, "value", NULL, &v, &error), HR_DATA_ERROR);
  CONTAINS(error.message, "fill_null");
  EQUAL(hr_batch_value(&batch, "value", 1, NULL, &v, &error), HR_DATA_ERROR);
  OK(hr_batch_value(&batch, "value", 2, NULL, &v, &error));
  EQUAL(*(int64_t *)v.values, 3);
  batch.array.release(&batch.array);
  OK(hr_iterator_free(iterator));
  OK(hr_dataset_free(dataset));
}

static void buffers_must_fit_their_type(void) {
  hr_dataset dataset;
  const void *backwards[] = {(int64_t[]){2, 1}, "ab"}, *null[] = {NULL};
  EQUAL(hr_dataset_from_buffers(type, 3, buffers, 9, &dataset, &error), HR_INVALID);
  CONTAINS(error.message, "need 10 buffers");
  EQUAL(hr_dataset_from_buffers(type, -1, buffers, 10, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_buffers("int64", INT64_MAX, buffers, 1, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_buffers("int64", 1, NULL, 1, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_buffers("int64", 1, null, 1, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_buffers("string", 1, backwards, 2, &dataset, &error), HR_INVALID);
  EQUAL(hr_dataset_from_buffers(JSON({"tensor": "float32", "shape": [null]}), 1, buffers, 1, &dataset, &error),
        HR_INVALID);
  OK(hr_dataset_from_buffers("int64", 0, null, 1, &dataset, &error));
  hr_iterator iterator = run_of(dataset, NULL);
  EQUAL(next_status(iterator), HR_END);
  OK(hr_iterator_free(iterator));
}

int main(void) {
  RUN(columns_and_rows_show_what_went_in);
  RUN(a_wrong_request_says_what_is_there);
  RUN(tensors_of_several_shapes_are_read_by_row_or_padded);
  RUN(nulls_are_never_shown_as_values);
  RUN(buffers_must_fit_their_type);
}
