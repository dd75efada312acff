/* Reading JSON through the library. */
#include "check.h"

/* `expected` is a literal, which may hold zeros. */
#define GIVES(function, json, expected)                                      \
  do {                                                                       \
    char *given;                                                             \
    size_t size;                                                             \
    OK(function(json, &given, &size, &error));                               \
    CHECK(size == sizeof expected - 1 && !memcmp(given, expected, size + 1)); \
    hr_string_free(given);                                                   \
  } while (0)

static void items_keep_their_text_and_order(void) {
  GIVES(hr_json_items, " [ 1.50 ,\n[2, \"]\"],\"a,\\\"\" , null,9007199254740993] ",
        "1.50\0[2, \"]\"]\0\"a,\\\"\"\0null\0" "9007199254740993\0");
  GIVES(hr_json_items, JSON({"z": {"y": []}, "a:" : 1}), "\"z\"\0{\"y\": []}\0\"a:\"\0" "1\0");
  GIVES(hr_json_items, "[7]", "7\0");
  GIVES(hr_json_items, "[ ]", "");
  GIVES(hr_json_items, "{}", "");
}

static void a_string_loses_its_escapes(void) {
  GIVES(hr_json_string, "\"a\\n\\u0000\\u00e9\\ud83c\\udf0a\"", "a\n\0\xc3\xa9\xf0\x9f\x8c\x8a");
  GIVES(hr_json_string, " \"\" ", "");
}

static void anything_else_is_invalid(void) {
  const char *neither[] = {"", " ", "1", "null", "[1,", "[1] 2", "{\"a\"}", "\"open", "\"a\" \"b\"", NULL};
  char *given = NULL;
  size_t size = 0;
  for (size_t i = 0; i < sizeof neither / sizeof *neither; i++) {
    EQUAL(hr_json_items(neither[i], &given, &size, &error), HR_INVALID);
    EQUAL(hr_json_string(neither[i], &given, &size, &error), HR_INVALID);
  }
  EQUAL(hr_json_items("\"a\"", &given, &size, &error), HR_INVALID);
  EQUAL(hr_json_string("[]", &given, &size, &error), HR_INVALID);
  EQUAL(hr_json_items("[]", NULL, &size, &error), HR_INVALID);
  EQUAL(hr_json_items("[]", &given, NULL, &error), HR_INVALID);
  CHECK(!given && !size);
}

int main(void) {
  RUN(items_keep_their_text_and_order);
  RUN(a_string_loses_its_escapes);
  RUN(anything_else_is_invalid);
}
