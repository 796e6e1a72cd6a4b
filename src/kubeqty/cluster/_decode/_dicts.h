/* All that the walkers know of how CPython lays out its objects. Only this file uses its private
 * headers, and only on the interpreters that tests/cluster/decode/test_dicts.py has checked.
 * The fixed offsets only aim a prefetch, so a wrong one costs time and reads nothing. */

#include "Python.h"
#include "_vectors.h"

#if PY_MINOR_VERSION >= 11 && PY_MINOR_VERSION <= 13 && !defined(Py_GIL_DISABLED) && !defined(_WIN32)
#define KNOWS_DICTS 1
#undef _PyGC_FINALIZED /* Python 3.12 has it as a public macro, and as an internal function. */
#define Py_BUILD_CORE 1
#include "internal/pycore_dict.h"
#undef Py_BUILD_CORE

/* PyDict_Next, in a fifth of its instructions. */
static inline int next_item(PyObject *dict, Py_ssize_t *at, PyObject **key, PyObject **value) {
    PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    if (keys->dk_kind != DICT_KEYS_UNICODE) {
        /* Through copies, so that the caller's variables can stay in registers. */
        Py_ssize_t position = *at;
        PyObject *found_key = NULL, *found_value = NULL;
        int found = PyDict_Next(dict, &position, &found_key, &found_value);
        *at = position, *key = found_key, *value = found_value;
        return found;
    }
    while (*at < keys->dk_nentries) {
        PyDictUnicodeEntry *entry = DK_UNICODE_ENTRIES(keys) + (*at)++;
        if ((*value = entry->me_value)) return *key = entry->me_key, 1;
    }
    return 0;
}

static inline void fetch_items(PyObject *dict) {
    const char *keys = (const char *)((PyDictObject *)dict)->ma_keys;
    for (Py_ssize_t at = 0; at < Py_MIN(112 + 17 * PyDict_GET_SIZE(dict), 1024); at += 64)
        prefetch(keys + at);
}

/* Its header, and where a short text has its characters. */
static inline void fetch_object(PyObject *value) {
    prefetch(value);
    prefetch((const char *)value + 60);
}

/* A model has the address of its dict before its own header. */
static inline void fetch_dict_address(PyObject *model) { prefetch((const char *)model - 32); }

static inline PyObject *attributes_or_null(PyObject *model) {
    PyObject **place = _PyObject_GetDictPtr(model);
    return place ? *place : NULL;
}
#else
#define attributes_or_null(model) NULL
#define KNOWS_DICTS 0
#define next_item PyDict_Next
#define fetch_items(dict) ((void)0)
#define fetch_object(value) ((void)0)
#define fetch_dict_address(model) ((void)0)
#endif
