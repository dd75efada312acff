/* A fast path for a batch that is ready, and is a dict of plain NumPy arrays.
 *
 * One call asks the engine, makes the arrays and fills the dict. The plain way takes nine Python
 * functions and two calls through ctypes, all on the consumer's one thread. */
#include <sys/types.h>

#include "headrace.h"

typedef struct PyObject PyObject;
typedef struct {
  const char *name;
  PyObject *(*function)(PyObject *, PyObject *);
  int flags;
  const char *doc;
} PyMethodDef;
enum { METH_NOARGS = 4 };

PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *, PyObject *);
PyObject *PyLong_FromLong(long);
void *PyLong_AsVoidPtr(PyObject *);
PyObject *PyTuple_GetItem(PyObject *, ssize_t);
PyObject *PyList_GetItem(PyObject *, ssize_t);
PyObject *PyDict_Copy(PyObject *);
int PyDict_Next(PyObject *, ssize_t *, PyObject **, PyObject **);
int PyDict_SetItem(PyObject *, PyObject *, PyObject *);
void Py_DecRef(PyObject *);

PyObject *views_of(struct ArrowArray *batch, const void *recipe);

/* ready_table.py fills it. */
typedef struct {
  hr_status (*next)(hr_iterator, int32_t, hr_batch *, hr_error *);
  hr_iterator iterator;
  hr_batch *batch;
  hr_error *error;
  const char *type;
  const void *recipe;
  PyObject *blank; /* A dict with the columns' names. */
} table_source;

static int has_nulls(const struct ArrowArray *array) {
  int found = array->null_count > 0;
  for (int64_t i = 0; i < array->n_children; i++) found |= has_nulls(array->children[i]);
  return found;
}

/* A copy of a dict has its final size from the start, and its keys' places are known. */
static PyObject *fill(PyObject *blank, PyObject *columns) {
  PyObject *table = PyDict_Copy(blank), *name;
  for (ssize_t at = 0, i = 0; table && PyDict_Next(blank, &at, &name, NULL); i++) {
    if (PyDict_SetItem(table, name, PyList_GetItem(columns, i))) {
      Py_DecRef(table);
      table = NULL;
    }
  }
  return table;
}

/* Never waits. Returns the dict, or else the engine's status, with any batch left in its struct. */
static PyObject *take(PyObject *bound, PyObject *unused) {
  (void)unused;
  const table_source *s = PyLong_AsVoidPtr(PyTuple_GetItem(bound, 0));
  hr_batch *batch = s->batch;
  /* A batch is still here if Ctrl-C came just as it did. */
  hr_status status = batch->array.release ? HR_OK : s->next(s->iterator, 0, batch, s->error);
  if (status != HR_OK || batch->type != s->type || !batch->batched || batch->notices || has_nulls(&batch->array)) {
    return PyLong_FromLong(status);
  }
  PyObject *columns = views_of(&batch->array, s->recipe);
  PyObject *table = columns ? fill(s->blank, columns) : NULL;
  Py_DecRef(columns);
  return table;
}

/* Takes a tuple of a table_source's address and whatever keeps it alive, and returns `take` for it. */
PyObject *views_ready_table(PyObject *bound) {
  static PyMethodDef method = {"take_ready_table", take, METH_NOARGS, NULL};
  return PyCFunction_NewEx(&method, bound, NULL);
}
