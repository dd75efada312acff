/* The Arrow C Stream interface, and schemas. */
#include "check.h"

/* Arrow's metadata is a count, then a length and the bytes of each key and value. */
static int has_metadata(const struct ArrowSchema *schema, const char *key, const char *value) {
  const char *at = schema->metadata, *wanted[] = {key, value};
  int32_t pairs, length;
  if (!at) return 0;
  memcpy(&pairs, at, 4);
  for (at += 4; pairs > 0; pairs--) {
    int same = 1;
    for (int i = 0; i < 2; i++, at += 4 + length) {
      memcpy(&length, at, 4);
      same = same && (size_t)length == strlen(wanted[i]) && !memcmp(at + 4, wanted[i], length);
    }
    if (same) return 1;
  }
  return 0;
}

static int is_field(const struct ArrowSchema *schema, const char *name, const char *format) {
  return !strcmp(schema->name, name) && !strcmp(schema->format, format);
}

static void a_stream_gives_its_schema_and_batches(void) {
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 5}, {"op": "batch", "n": 2}), NULL);
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  struct ArrowArray array;
  OK(hr_iterator_stream(iterator, &stream, &error));
  EQUAL(stream.get_schema(&stream, &schema), 0);
  CHECK(!strcmp(schema.format, "+s") && schema.n_children == 1);
  CHECK(is_field(schema.children[0], "value", "l"));
  CHECK(has_metadata(&schema, "headrace.kind", "value"));
  schema.release(&schema);

  for (int64_t first = 0; first < 5; first += 2) {
    EQUAL(stream.get_next(&stream, &array), 0);
    EQUAL(array.length, first < 4 ? 2 : 1);
    EQUAL(integers(&array, 0)[0], first);
    array.release(&array);
  }
  EQUAL(stream.get_next(&stream, &array), 0);
  CHECK(!array.release);
  stream.release(&stream);
  CHECK(!stream.release);
  OK(hr_iterator_free(iterator));
}

static void releasing_a_stream_closes_its_iterator(void) {
  /* Only a run can tell this plan's type, so get_schema fetches a batch that nobody reads. */
  hr_iterator iterator = start(
      PLAN({"op": "range", "stop": 9999}, {"op": "batch", "n": 3}, {"op": "batch", "n": 2}), NULL);
  struct ArrowArrayStream stream;
  struct ArrowSchema schema;
  OK(hr_iterator_stream(iterator, &stream, &error));
  EQUAL(stream.get_schema(&stream, &schema), 0);
  CHECK(has_metadata(schema.children[0], "ARROW:extension:name", "arrow.variable_shape_tensor"));
  schema.release(&schema);
  stream.release(&stream);
  EQUAL(live_bytes(), 0);
  EQUAL(next_status(iterator), HR_CLOSED);
  OK(hr_iterator_free(iterator));
}

static void a_stream_reports_its_freed_iterator(void) {
  hr_iterator iterator = start(PLAN({"op": "range", "stop": 5}), NULL);
  struct ArrowArrayStream stream;
  struct ArrowArray array;
  OK(hr_iterator_stream(iterator, &stream, &error));
  OK(hr_iterator_free(iterator));
  CHECK(stream.get_next(&stream, &array) != 0);
  CONTAINS(stream.get_last_error(&stream), "not the handle of a live iterator");
  stream.release(&stream);
}

static void types_have_the_schemas_that_the_header_states(void) {
  struct ArrowSchema schema;
  OK(hr_type_schema(JSON({"tuple": ["string", "bytes", {"list": "float32"}, "bfloat16", "bool",
                                    {"tensor": "uint8", "shape": [2, 3]},
                                    {"tensor": "uint8", "shape": [null, 3]}]}),
                    0, &schema, &error));
  struct ArrowSchema **fields = schema.children;
  CHECK(has_metadata(&schema, "headrace.kind", "tuple"));
  CHECK(is_field(fields[0], "0", "U") && is_field(fields[1], "1", "Z"));
  CHECK(is_field(fields[2], "2", "+L") && is_field(fields[4], "4", "b"));
  CHECK(is_field(fields[3], "3", "S") && has_metadata(fields[3], "headrace.kind", "bfloat16"));
  CHECK(has_metadata(fields[5], "ARROW:extension:name", "arrow.fixed_shape_tensor"));
  CHECK(has_metadata(fields[6], "ARROW:extension:name", "arrow.variable_shape_tensor"));
  schema.release(&schema);

  OK(hr_type_schema(JSON({"dict": [["flag", "bool"]]}), 1, &schema, &error));
  CHECK(is_field(schema.children[0], "flag", "c"));
  CHECK(has_metadata(schema.children[0], "ARROW:extension:name", "arrow.bool8"));
  schema.release(&schema);
}

int main(void) {
  RUN(a_stream_gives_its_schema_and_batches);
  RUN(releasing_a_stream_closes_its_iterator);
  RUN(a_stream_reports_its_freed_iterator);
  RUN(types_have_the_schemas_that_the_header_states);
}
