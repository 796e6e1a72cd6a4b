"""_dicts.h reads CPython's dicts directly, and must find just what PyDict_Next finds."""

import ctypes
import json
from collections import OrderedDict, defaultdict
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import native_only

pytestmark = native_only


class Text(str):
    pass


def by_cpython(entries):
    position, key, value = ctypes.c_ssize_t(), ctypes.c_void_p(), ctypes.c_void_p()
    places = [ctypes.byref(each) for each in (position, key, value)]
    while ctypes.pythonapi.PyDict_Next(ctypes.py_object(entries), *places):
        yield position.value, key.value, value.value


def check(entries):
    steps = import_module("kubeqty.cluster._decode._native").step_through(entries)
    assert [(at, id(key), id(value)) for at, key, value in steps] == list(by_cpython(entries))
    assert len(steps) == len(entries)


def texts(count):
    return {f"key-{n}": n for n in range(count)}


def without(entries, *keys):
    for key in keys:
        del entries[key]
    return entries


def attributes(*names):
    """Instances of one class share their keys, and each has its own values and order."""
    model = type("Model", (), {})
    first, second = model(), model()
    first.a, first.b, first.c = 1, 2, 3
    for name in names:
        setattr(second, name, name)
    return vars(second)


def reordered():
    entries = OrderedDict(texts(5))
    entries.move_to_end("key-0")
    return entries


KINDS = {
    "empty": dict,
    "emptied": lambda: without(texts(2), "key-0", "key-1"),
    "decoded": lambda: json.loads('{"a": null, "\\u00e9": {}, "": []}'),
    # The entries stand after an index, whose items widen with the size of the dict.
    "index of 1 byte": lambda: texts(85),
    "index of 2 bytes": lambda: texts(86),
    "index of 4 bytes": lambda: texts(50_000),
    "holes": lambda: without(texts(9), "key-0", "key-4", "key-5", "key-8"),
    "copy with holes": lambda: without(texts(9), "key-4").copy(),
    "from keys": lambda: dict.fromkeys(texts(9)),
    "other keys": lambda: {1: 2, None: 3, (): 4},
    "other keys, with holes": lambda: without(texts(3) | {1: 2}, "key-1", 1),
    "keys of a subclass of str": lambda: {Text("a"): 1, "b": 2},
    "shared keys": lambda: attributes("a", "b", "c"),
    "shared keys, in another order": lambda: attributes("c", "a"),
    "shared keys, with a hole": lambda: without(attributes("a", "b", "c"), "b"),
    "copy of shared keys": lambda: attributes("c", "a").copy(),
    "too many keys to share": lambda: attributes(*texts(99)),
    "a module's": lambda: vars(json),
    "OrderedDict": reordered,
    "defaultdict": lambda: defaultdict(list, texts(3)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_dict(kind):
    check(KINDS[kind]())


@given(st.booleans(), st.lists(st.sampled_from([*"abcdefghijkl", 0, "pop", "clear"]), max_size=40))
def test_after_every_change(shares_keys, changes):
    entries = attributes() if shares_keys else {}
    for change in changes:
        if change == "clear":
            entries.clear()
        elif change == "pop" and entries:
            entries.popitem()
        elif change in entries:
            del entries[change]
        else:
            entries[change] = object()
        check(entries)
