/* As Cython's prange does, each thread takes Python's lock for a part of its work. */
#include <Python.h>

static PyObject *count(PyObject *module, PyObject *arguments) {
  PyObject *callback;
  int is_locked;
  long sum = 0;
  if (!PyArg_ParseTuple(arguments, "Op", &callback, &is_locked)) return NULL;
  Py_BEGIN_ALLOW_THREADS
#pragma omp parallel for
  for (int i = 0; i < 16; i++) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(callback, "i", i);
    long value = PyLong_AsLong(result);
    Py_DECREF(result);
    if (is_locked) sum += value;
    PyGILState_Release(state);
    if (!is_locked) sum += value; /* races */
  }
  Py_END_ALLOW_THREADS
  return PyLong_FromLong(sum);
}

static PyMethodDef methods[] = {{"count", count, METH_VARARGS}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "counting", NULL, -1, methods};

PyMODINIT_FUNC PyInit_counting(void) { return PyModule_Create(&definition); }
