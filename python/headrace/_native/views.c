/* The three things that ctypes cannot do for the Python package.
 *
 * It wraps the buffers of a record batch as NumPy arrays that each own their own Arrow array, so
 * that a kept label does not pin the images beside it. In Python that costs over a microsecond for
 * each column. It makes the strings of a column, without a slice for each. And it wraps an Arrow
 * stream in a capsule that needs no Python code to be destroyed.
 *
 * Python's and NumPy's few functions are declared here, so that one build serves every version.
 * Those outside Python's stable ABI are guarded: see views_init and holds_gil.
 * Nothing in this file enters Go, except through the stream's callbacks. */
#include <stdlib.h>
#include <sys/types.h>

#include "headrace.h"

typedef struct PyObject PyObject;
PyObject *PyList_New(ssize_t);
int PyList_SetItem(PyObject *, ssize_t, PyObject *);
int PyList_Append(PyObject *, PyObject *);
PyObject *Py_BuildValue(const char *, ...);
PyObject *PyBytes_FromStringAndSize(const char *, ssize_t);
PyObject *PyUnicode_DecodeUTF8(const char *, ssize_t, const char *);
PyObject *PyCapsule_New(void *, const char *, void (*)(PyObject *));
void *PyCapsule_GetPointer(PyObject *, const char *);
void *PyMem_Malloc(size_t);
void PyMem_Free(void *);
PyObject *PyErr_NoMemory(void);
void PyErr_SetString(PyObject *, const char *);
extern PyObject *PyExc_NotImplementedError;
void Py_IncRef(PyObject *);
void Py_DecRef(PyObject *);
void *PyGILState_GetThisThreadState(void);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *);

/* Each returns the thread state that is running, or NULL. The first is public from Python 3.13 on,
 * and the second is its name in 3.10 to 3.12. */
__attribute__((weak)) void *PyThreadState_GetUnchecked(void);
__attribute__((weak)) void *_PyThreadState_UncheckedGet(void);

/* Places in NumPy's table of functions, and the flags of a writable, aligned, C-ordered array. */
enum { ABI_VERSION = 0, ARRAY_TYPE = 2, NEW_FROM_DESCR = 94, SET_BASE_OBJECT = 282, PLAIN_ARRAY = 0x501 };

/* The ABI versions that have those places. Only the first place is the same in every version. */
enum { NUMPY_1_ABI = 0x01000009, NUMPY_2_ABI = 0x02000000 };

static void **numpy;
static size_t object_size;

/* Takes the capsule of NumPy's table and the size of a plain object. Returns whether the table's layout is a known one. */
int views_init(PyObject *array_api, int plain_size) {
  object_size = plain_size;
  void **table = PyCapsule_GetPointer(array_api, NULL);
  if (!table) return 0;
  unsigned (*abi_version)(void) = table[ABI_VERSION];
  if (abi_version() != NUMPY_1_ABI && abi_version() != NUMPY_2_ABI) return 0;
  numpy = table;
  return 1;
}

enum { VALUES, OFFSETS, TEXT, MOST_DIMS = 32 };

/* One array to make. Arrow arrays are numbered in pre-order, and views are sorted by `array`. */
typedef struct {
  PyObject *dtype;
  int32_t array;
  int32_t buffer; /* VALUES, OFFSETS or TEXT. */
  int32_t rows;   /* For VALUES, the array whose length is the first dimension. */
  int32_t ndim;
  ssize_t dims[MOST_DIMS];
} view;

typedef struct {
  int64_t n_arrays, n_views;
  view *views;
} recipe;

static struct ArrowArray **list_arrays(struct ArrowArray *array, struct ArrowArray **out) {
  *out++ = array;
  for (int64_t i = 0; i < array->n_children; i++) out = list_arrays(array->children[i], out);
  return out;
}

static void release_owner(PyObject *capsule) {
  struct ArrowArray *array = PyCapsule_GetPointer(capsule, NULL);
  array->release(array);
  PyMem_Free(array);
}

static PyObject *move_to_owner(struct ArrowArray *array) {
  struct ArrowArray *moved = PyMem_Malloc(sizeof *moved);
  if (!moved) return PyErr_NoMemory();
  *moved = *array;
  PyObject *capsule = PyCapsule_New(moved, NULL, release_owner);
  if (capsule) {
    array->release = NULL;
  } else {
    PyMem_Free(moved);
  }
  return capsule;
}

static PyObject *make_view(const view *v, struct ArrowArray **arrays, PyObject *owner) {
  const struct ArrowArray *array = arrays[v->array];
  ssize_t dims[MOST_DIMS];
  for (int i = 1; i < v->ndim; i++) dims[i] = v->dims[i];
  dims[0] = v->buffer == VALUES    ? arrays[v->rows]->length
            : v->buffer == OFFSETS ? array->length + 1
                                   : ((const int64_t *)array->buffers[1])[array->length];
  PyObject *(*create)(void *, PyObject *, int, ssize_t *, void *, const void *, int, void *) =
      numpy[NEW_FROM_DESCR];
  int (*set_base)(PyObject *, PyObject *) = numpy[SET_BASE_OBJECT];
  /* Both calls steal a reference. */
  Py_IncRef(v->dtype);
  PyObject *result = create(numpy[ARRAY_TYPE], v->dtype, v->ndim, dims, NULL,
                            array->buffers[v->buffer == TEXT ? 2 : 1], PLAIN_ARRAY, NULL);
  if (result) {
    Py_IncRef(owner);
    set_base(result, owner);
  }
  return result;
}

static int add_nulls(PyObject *list, struct ArrowArray **arrays, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (arrays[i]->null_count <= 0) continue;
    PyObject *bits = PyBytes_FromStringAndSize(arrays[i]->buffers[0], (arrays[i]->length + 7) / 8);
    PyObject *entry = Py_BuildValue("LLN", (long long)i, (long long)arrays[i]->length, bits);
    int failed = !entry || PyList_Append(list, entry);
    Py_DecRef(entry);
    if (failed) return 0;
  }
  return 1;
}

static int add_views(PyObject *list, struct ArrowArray **arrays, const recipe *r) {
  PyObject *owner = NULL, *result = list;
  /* Backwards, so that a child is moved out before its parent is. */
  for (int64_t i = r->n_views - 1; i >= 0 && result; i--) {
    const view *v = &r->views[i];
    if (!owner || v[1].array != v->array) {
      Py_DecRef(owner);
      owner = move_to_owner(arrays[v->array]);
    }
    result = owner ? make_view(v, arrays, owner) : NULL;
    if (result) PyList_SetItem(list, i, result);
  }
  Py_DecRef(owner);
  return result != NULL;
}

/* Consumes a record batch. Returns the recipe's arrays, and after them a tuple (array's number,
 * length, validity bitmap) for each Arrow array that has nulls. */
PyObject *views_of(struct ArrowArray *batch, const recipe *r) {
  struct ArrowArray **arrays = PyMem_Malloc(r->n_arrays * sizeof *arrays);
  PyObject *list = arrays ? PyList_New(r->n_views) : PyErr_NoMemory();
  if (list) {
    list_arrays(batch, arrays);
    if (!add_nulls(list, arrays, r->n_arrays) || !add_views(list, arrays, r)) {
      Py_DecRef(list);
      list = NULL;
    }
  }
  PyMem_Free(arrays);
  batch->release(batch);
  return list;
}

/* The fields with which NumPy's array objects begin, after an object's own, in both known ABIs. */
typedef struct {
  const void *data;
  int ndim;
  const ssize_t *shape;
} array_fields;

static const array_fields *fields_of(PyObject *array) { return (void *)((char *)array + object_size); }

/* Takes the OFFSETS and TEXT views of a column, and returns a list of its rows, as str or as bytes. */
PyObject *views_texts(PyObject *offsets, PyObject *characters, int decodes) {
  const int64_t *bounds = fields_of(offsets)->data;
  const char *data = fields_of(characters)->data;
  ssize_t count = fields_of(offsets)->shape[0] - 1;
  PyObject *list = PyList_New(count);
  for (ssize_t i = 0; list && i < count; i++) {
    ssize_t size = bounds[i + 1] - bounds[i];
    /* Another core wrote them. */
    for (int64_t at = bounds[i + 1]; at < bounds[count] && at < bounds[i + 1] + size && at < bounds[i + 1] + 2048; at += 64) {
      __builtin_prefetch(data + at);
    }
    PyObject *row = decodes ? PyUnicode_DecodeUTF8(data + bounds[i], size, "surrogateescape")
                            : PyBytes_FromStringAndSize(data + bounds[i], size);
    if (row) {
      PyList_SetItem(list, i, row);
    } else {
      Py_DecRef(list);
      list = NULL;
    }
  }
  return list;
}

/* PyGILState_Check would not do: once a subinterpreter has been made, it always says yes. Nor would
 * PyGILState_Ensure, which waits for the GIL, perhaps behind a thread that is waiting for this one. */
static int holds_gil(void) {
  void *running = PyThreadState_GetUnchecked ? PyThreadState_GetUnchecked() : _PyThreadState_UncheckedGet();
  return running && running == PyGILState_GetThisThreadState();
}

/* Some consumers read a stream while they hold the GIL, which the pipeline's functions need. */
#define WITHOUT_GIL(call)                                  \
  struct ArrowArrayStream *inner = stream->private_data;   \
  void *thread = holds_gil() ? PyEval_SaveThread() : NULL; \
  int code = (call);                                       \
  if (thread) PyEval_RestoreThread(thread);                \
  return code

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  WITHOUT_GIL(inner->get_schema(inner, out));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  WITHOUT_GIL(inner->get_next(inner, out));
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
  struct ArrowArrayStream *inner = stream->private_data;
  return inner->get_last_error(inner);
}

static void release_stream(struct ArrowArrayStream *stream) {
  struct ArrowArrayStream *inner = stream->private_data;
  inner->release(inner);
  free(inner);
  stream->release = NULL;
}

static const char stream_name[] = "arrow_array_stream";

static void destroy_stream(PyObject *capsule) {
  struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, stream_name);
  if (stream->release) stream->release(stream);
  free(stream);
}

/* Consumes a stream, and returns the capsule that __arrow_c_stream__ is to give. */
PyObject *views_stream_capsule(struct ArrowArrayStream *source) {
  if (!PyThreadState_GetUnchecked && !_PyThreadState_UncheckedGet) {
    source->release(source);
    PyErr_SetString(PyExc_NotImplementedError,
                    "an Arrow stream needs PyThreadState_GetUnchecked, which this Python lacks. "
                    "Iterate over the dataset instead, or upgrade Headrace.");
    return NULL;
  }
  struct ArrowArrayStream *inner = malloc(sizeof *inner), *outer = malloc(sizeof *outer);
  PyObject *capsule = inner && outer ? PyCapsule_New(outer, stream_name, destroy_stream) : PyErr_NoMemory();
  if (capsule) {
    *inner = *source;
    *outer = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, inner};
  } else {
    source->release(source);
    free(inner);
    free(outer);
  }
  return capsule;
}
