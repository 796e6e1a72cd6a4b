/* PyDict_Next, in a fifth of its instructions, on the interpreters whose dicts are known. */

#include "Python.h"
#include "_vectors.h"

#if PY_VERSION_HEX < 0x030E0000 && !defined(Py_GIL_DISABLED) && defined(__GNUC__)
#define KNOWS_DICTS 1
#undef _PyGC_FINALIZED /* Python 3.12 has it as a public macro, and as an internal function. */
#define Py_BUILD_CORE 1
#include "internal/pycore_dict.h"
#undef Py_BUILD_CORE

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

static inline PyObject *attributes_or_null(PyObject *model) {
    PyObject **place = _PyObject_GetDictPtr(model);
    return place ? *place : NULL;
}
#else
#define attributes_or_null(model) NULL
#define KNOWS_DICTS 0
#define next_item PyDict_Next
#define fetch_items(dict) ((void)0)
#endif
