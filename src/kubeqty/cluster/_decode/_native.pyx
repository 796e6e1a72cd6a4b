# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The native walkers, of JSON, protobuf and Python objects.

Each copies the fields that the table lists into sections, and skips the rest. What is unusual in
JSON or in an object is left to _pure.py, which reads it or raises the error. Only
_footprints.pxi knows of pods.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_New, PyTuple_SET_ITEM
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from kubeqty.cluster._schema._records cimport Footprint, Lazy

import itertools
import os
from datetime import datetime
from functools import lru_cache

from kubeqty.cluster._errors import BadField, IngestError, api_error
from kubeqty.cluster._decode import _pure
from kubeqty.cluster._rules import _accounting
from kubeqty.cluster._schema import _pods, _records
from kubeqty.cluster._schema._changes import add_event
from kubeqty.cluster._decode._trees import section_classes, steps_by_key, steps_by_number
from kubeqty.cluster._schema._kinds import KINDS
from kubeqty.cluster._decode._values import is_model, is_present, nanos_of
from kubeqty.cluster._decode._window import MAX_OBJECT_SIZE, cut_off, too_large
from kubeqty.cluster._schema._changes import Page, Skipped, unread_version
from kubeqty.cluster._schema._rows import ROWS, seconds_of

include "../../_parsing/_scan.pxi"
include "../../_parsing/_objects.pxi"

cdef extern from "Python.h":
    void* PyMem_RawRealloc(void* memory, size_t size) nogil
    void PyMem_RawFree(void* memory) nogil
    object PyUnicode_New(Py_ssize_t size, Py_UCS4 highest)
    object PyObject_GenericGetDict(value, void* context)
    int PyGC_Disable()
    int PyGC_Enable()
    Py_ssize_t Py_REFCNT(PyObject* value)
    object PyObject_Vectorcall(function, PyObject** arguments, size_t count, PyObject* names)
    const size_t PY_VECTORCALL_ARGUMENTS_OFFSET

cdef extern from "_dicts.h":
    const bint KNOWS_DICTS
    bint next_item(PyObject* entries, Py_ssize_t* position, PyObject** key, PyObject** value)
    PyObject* attributes_or_null(PyObject* model)
    void fetch_items(PyObject* entries)
    void fetch_object(PyObject* value)
    void fetch_dict_address(PyObject* model)

cdef extern from "_skip.h" nogil:
    ctypedef const uint8_t* (*Skip)(const uint8_t* at, const uint8_t* end) noexcept
    Skip skip_named(const char* form)
    uint64_t word_at(const uint8_t* at)
    const uint8_t* plain_run(const uint8_t* at, const uint8_t* end)
    const uint8_t* space_run(const uint8_t* at, const uint8_t* end)
    Py_ssize_t common_prefix(const uint8_t* one, const uint8_t* other, Py_ssize_t size)
    void prefetch(const void* at)

include "_steps.pxi"
include "_flat.pxi"
include "_unfold.pxi"
include "_footprints.pxi"
include "_memo.pxi"
include "_recent.pxi"
include "_repeats.pxi"
include "_batch.pxi"
include "_walk_json.pxi"
include "_walk_protobuf.pxi"
include "_envelopes.pxi"
include "_walk_objects.pxi"
include "_prefetch.pxi"

__all__ = ["FORMS", "Walker", "step_through", "use_form", "usual_footprint"]

# The ways of skipping JSON that this machine has, fastest first.
FORMS = tuple([
    form for form in ("avx512", "avx2", "sse2", "neon", "portable") if skip_named(form.encode())
])

cdef object steps_of_kind = lru_cache(maxsize=256)(KindSteps)


def use_form(str form not None):
    """For tests, which run every form."""
    global skip_brackets
    if form not in FORMS:
        raise ValueError(f"this machine has the forms {FORMS}, and not {form!r}")
    skip_brackets = skip_named(form.encode())


use_form(FORMS[0])


def step_through(entries):
    """For tests: each position, key and value that the walkers get from `next_item`."""
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    cdef PyObject* found
    if not isinstance(entries, dict):
        raise TypeError("expected a dict")
    steps = []
    while next_item(<PyObject*>entries, &position, &key, &found):
        steps.append((position, <object>key, <object>found))
    return steps


cdef inline int checked(int outcome) except -1:
    if outcome == NO_MEMORY:
        raise MemoryError
    return outcome


@cython.final
@cython.no_gc_clear  # Its memory must last until __dealloc__.
cdef class Walker:
    """Calls each kind's builder with an object's sections.

    One thread at a time may use it. Its memo keeps up to `keep` sections that nothing else holds.
    """

    cdef list kinds, kind_steps, builders  # Of the kinds met so far
    cdef dict unmet
    cdef tuple annotations
    cdef Arena memory
    cdef tuple last
    cdef Memo memo
    cdef Batch* batch
    cdef Objects* objects
    cdef PyObject** arguments
    cdef object pure

    def __cinit__(self, builders, Py_ssize_t keep=0, tuple annotations not None=()):
        if not builders:
            raise ValueError("a walker needs a kind")
        self.kinds, self.kind_steps, self.builders = [], [], []
        self.unmet, self.annotations, self.memory = dict(builders), annotations, Arena()
        self.memo, self.pure = Memo(keep), _pure.Walker(builders, keep, annotations)
        self.batch = new_batch(self.unmet, self.memory)
        self.meet(next(iter(builders)))
        self.objects = <Objects*>lasting(sizeof(Objects), self.memory)
        cdef int count = self.batch.section_count
        # A spare place before them lets a method add its `self`, and copy none.
        self.arguments = <PyObject**>lasting((count + 2) * sizeof(PyObject*), self.memory) + 1
        self.last = tuple([new_lazy(None, b"") for _ in range(count)])
        for section in range(count):
            checked(DONE if grow(&self.batch.outs[section], 0) else NO_MEMORY)

    def __dealloc__(self):
        cdef int n
        for n in range(self.batch.section_count if self.batch else 0):
            PyMem_RawFree(self.batch.outs[n].data)
        if self.objects:
            forget_keys(self.objects)

    def read_object(self, value, kind):
        """Return what the builder makes of it, and its resourceVersion."""
        cdef const Tree* tree = self.tree_of(kind)
        self.batch.count = 0
        if tree and checked(walk_object(self.objects, value, self.batch, tree)) == DONE:
            if self.batch.items[0].tree == tree:
                return self.build(0), self.version(0)
        return self.pure.read_object(value, kind)

    def read_usual(self, value):
        """What the builder makes of an object of the first kind. None if it is unusual."""
        cdef PyObject* alone = <PyObject*>value
        prefetch_objects(self.objects, &alone, 1, self.batch.trees[0].named)
        self.batch.count = 0
        if checked(walk_object(self.objects, value, self.batch, NULL)) != DONE:
            return None
        return self.build(0) if self.batch.sighting.has_telltale else None

    def read_objects(self, values, Py_ssize_t start, kind, list found not None):
        """Read from `start` on, and return the index of the first that is unusual."""
        cdef const Tree* tree = self.tree_of(kind)
        cdef const Level* level
        cdef Py_ssize_t ahead, fetched = start + 1
        while start < len(values):
            if start == fetched and type(values) is list:
                level, ahead = self.objects.sighting.tree.named, len(values) - start
                prefetch_objects(self.objects, PySequence_Fast_ITEMS(values) + start, ahead, level)
                fetched += PREFETCHED_OBJECTS
            self.batch.count = 0
            if checked(walk_object(self.objects, values[start], self.batch, tree)) != DONE:
                break
            found.append(self.build(0))
            start += 1
            if not start % BATCH_ITEMS:
                PyErr_CheckSignals()
        return start

    def read_json(
        self, bytes data not None, Py_ssize_t at, bint listed, kind, list found not None,
        list guessed not None,
    ):
        """Read usual items of a list, or documents. Return their end, and if the next is cut off.

        An object with no kind is of `kind`. If that is None, it may go to `guessed` as a pod.
        """
        cdef Span whole = span_of(data, at, len(data)), rest = whole
        cdef const Tree* tree = self.tree_of(kind)
        cdef Outcome outcome
        begin_bytes(self.batch)
        with nogil:
            outcome = walk_json(&rest, self.batch, listed, tree)
        checked(outcome)
        check_utf8(self.batch)
        self.build_all(found, guessed)
        return at + (rest.at - whole.at), outcome == CUT_OFF

    def read_bodies(self, window):
        """Protobuf lists and single objects, one after another."""
        while window.need(1):
            yield from read_body(self, window)

    def read_watch(self, window):
        """Each batch comes before the next read, which on a live watch may wait for minutes."""
        cdef list changes
        while True:
            changes = []
            size = read_frames(self, window.data, window.at, changes)
            window.at += size
            if size:
                yield changes
            elif not window.fill():
                break
        if window.unused:
            raise cut_off(window)

    cdef bint meet(self, kind) except -1:
        """Whether the kind is new. Most inputs have few kinds, so steps are made when needed."""
        if kind not in self.unmet:
            return False
        cdef KindSteps steps = steps_of_kind(kind, self.annotations)
        self.builders.append(self.unmet.pop(kind))
        self.kind_steps.append(steps)
        self.kinds.append(kind)
        self.batch.trees[len(self.kinds) - 1] = &steps.tree
        return True

    cdef const Tree* tree_of(self, kind) except? NULL:
        cdef Py_ssize_t place
        for place in range(len(self.kinds)):
            if self.kinds[place] is kind:
                return self.batch.trees[place]
        return self.batch.trees[len(self.kinds) - 1] if self.meet(kind) else NULL

    cdef int build_all(self, list found, list guessed) except -1:
        cdef Py_ssize_t n
        cdef const Item* item
        PyErr_CheckSignals()
        self.fetch_sections()
        for n in range(self.batch.count):
            item = &self.batch.items[n]
            if item.event.at:
                add_event(found, decoded(item.event), self.build(n), self.version(n))
            else:
                (guessed if item.is_guessed else found).append(self.build(n))
        return 0

    cdef void fetch_sections(self) noexcept:
        cdef uint64_t* hashes = self.batch.hashes
        cdef Item* items = self.batch.items
        cdef Py_ssize_t item, count = 0
        cdef int section
        cdef Span data
        for item in range(1, self.batch.count):
            if items[item].tree != items[item - 1].tree:
                continue
            layouts = (<KindSteps>self.kind_steps[self.place_of(item)]).layouts
            for section in range(1, items[item].tree.section_count - 1):
                data = flat_in(self.batch, item, section)
                if same(data, flat_in(self.batch, item - 1, section)):
                    items[item].parts[section].is_as_before = True
                else:
                    hashes[count] = hashed(data, <size_t>PyTuple_GET_ITEM(layouts, section))
                    count += 1
        self.memo.fetch(hashes, count)

    cdef inline Py_ssize_t place_of(self, Py_ssize_t item) noexcept:
        cdef Py_ssize_t place = 0
        while self.batch.trees[place] != self.batch.items[item].tree:
            place += 1
        return place

    cdef object build(self, Py_ssize_t item):
        cdef Py_ssize_t place = self.place_of(item)
        cdef KindSteps steps = <KindSteps>self.kind_steps[place]
        cdef Span first = flat_in(self.batch, item, 0), named = first_entry(first)
        name, own = text_in(named), without_entry(first, named)
        cdef PyObject** arguments = self.arguments
        arguments[0], arguments[1] = <PyObject*>name, <PyObject*>own
        arguments[2] = PyTuple_GET_ITEM(steps.layouts, 0)
        cdef int section, count = steps.tree.section_count
        for section in range(1, count - 1):
            if not self.batch.items[item].parts[section].is_as_before:
                self.make_last(steps, section, flat_in(self.batch, item, section))
            arguments[section + 2] = PyTuple_GET_ITEM(self.last, section)
        cdef size_t flagged_count = count + 1 | PY_VECTORCALL_ARGUMENTS_OFFSET
        return PyObject_Vectorcall(self.builders[place], arguments, flagged_count, NULL)

    cdef inline int make_last(self, KindSteps steps, int section, Span data) except -1:
        cdef PyObject* layout = PyTuple_GET_ITEM(steps.layouts, section)
        cdef PyObject* last = PyTuple_GET_ITEM(self.last, section)
        if not holds(<Lazy>last, <Layout>layout, data):  # Like objects mostly come in a row.
            set_item(self.last, section, self.memo.section(<Layout>layout, data))
            Py_XDECREF(last)
        return 0

    cdef str version(self, Py_ssize_t item):
        cdef int section = self.batch.items[item].tree.section_count - 1
        return text_in(first_entry(flat_in(self.batch, item, section)))
