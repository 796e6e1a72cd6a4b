"""The pure-Python walker. It reads any mapping or model, and so also all that _native hands on.

Its flat copy of a section is a tuple of slots and values in turn. So is that of a nested message.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any
from weakref import WeakValueDictionary

from kubeqty._errors import quote
from kubeqty._values._quantity import from_nanos
from kubeqty.cluster._decode import _values
from kubeqty.cluster._decode._trees import Level, Step, section_classes, steps_by_key
from kubeqty.cluster._decode._values import as_scalar, as_text, dig, expected, members, nanos_of
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._schema._records import Lazy
from kubeqty.cluster._schema._rows import FILLED, ROWS, Form, Row, seconds_of

Builders = Mapping[Kind[Any], Callable[..., Any]]

_TEXT, _MESSAGE, _THROUGH = Form.TEXT, Form.MESSAGE, Form.THROUGH
_NO_SECTION: Lazy[Any] = Lazy(tuple, None)


class Walker:
    """Calls each kind's builder with an object's sections, and any fault."""

    def __init__(
        self, builders: Builders, keep: int = 0, annotations: tuple[str, ...] = ()
    ) -> None:
        self._builders, self._keep, self._annotations = builders, keep, annotations
        self._memo: WeakValueDictionary[tuple[Any, ...], Lazy[Any]] = WeakValueDictionary()
        self._kept: list[Lazy[Any]] = []
        self._last: dict[str, list[Lazy[Any]]] = {}

    def read_object(self, value: object, kind: Kind[Any]) -> tuple[Any, str]:
        """Return what the builder makes of it, and its resourceVersion."""
        sections = section_classes(kind)
        own, *others, version = outs = [list[Any]() for _ in sections]
        faults: list[BadField] = []
        _walk(value, steps_by_key(kind, self._annotations), outs, faults)
        parts = self._last.setdefault(kind.name, [_NO_SECTION] * len(others))
        for index, data in enumerate(map(tuple, others)):
            if data != parts[index].data:
                parts[index] = self._section(sections[index + 1], data)
        build, name = self._builders[kind], _take_name(own)
        built = build(name, tuple(own), _unfolder(sections[0]), *parts, *faults[:1])
        return built, version[-1] if version else ""

    def read_usual(self, value: object) -> Any:
        """What the builder makes of an object of the first kind. None if it is unusual."""
        kind = next(iter(self._builders))
        if dig(value, "kind") in (None, kind.name) and dig(value, "spec", "containers") is not None:
            return self.read_object(value, kind)[0]
        return None

    def read_objects(
        self, values: Sequence[object], start: int, kind: Kind[Any] | None, found: list[Any]
    ) -> int:
        """The native walker reads usual objects in bulk. Here each is left to read_object."""
        return start

    def read_json(
        self,
        data: bytes,
        at: int,
        listed: bool,
        kind: Kind[Any] | None,
        found: list[Any],
        guessed: list[Any],
    ) -> tuple[int, bool]:
        """Nor does this one read any JSON, which is left to Python's decoder."""
        return at, False

    def _section(self, section: Any, data: tuple[Any, ...]) -> Lazy[Any]:
        lazy = self._memo.get((section, data))
        if lazy is None:
            lazy = self._memo[section, data] = Lazy(_unfolder(section), data)
            if len(self._kept) >= self._keep:
                self._kept.clear()
            self._kept.append(lazy)
        return lazy


def read_sections(value: object, kind: Kind[Any]) -> list[Any]:
    """One object's records, for when none need be shared. A fault raises BadField."""
    outs: list[list[Any]] = [[] for _ in section_classes(kind)]
    _walk(value, steps_by_key(kind), outs)
    return list(map(unfold, kind.sections, outs))


def _take_name(own: list[Any]) -> str:
    name = ""
    while 0 in own[::2]:
        at = 2 * own[::2].index(0)
        name, own[at : at + 2] = own[at + 1], []
    return name


def _walk(
    value: Any, level: Level, outs: list[list[Any]], faults: list[BadField] | None = None
) -> None:
    """With `faults` it goes on past one, since a bad object must still be filed by its name."""
    mapping = value if type(value) is dict else _mapping(value)
    for key, item in mapping.items():
        step = None if item is None else level.get(key)
        while step is not None:
            form, row = step.form, step.row
            try:
                if form is _THROUGH:
                    _walk(item, step.inner, outs, faults)
                elif row is None:
                    break
                elif form is _TEXT and type(item) is str and item.isascii() and not row.repeated:
                    outs[step.section] += step.slot, item
                else:
                    outs[step.section] += _entries(item, step, row)
            except BadField as bad:
                located = bad if form is _THROUGH and bad.path else bad.within(step.where)
                if faults is None:
                    raise located from None
                faults.append(located)
            step = step.also


def _entries(value: Any, step: Step, row: Row) -> list[Any]:
    if not row.repeated:
        if row.only:
            value = {key: item for key, item in _mapping(value).items() if key in row.only}
        copied = None if row.only and not value else _copy(value, step)
        return [] if copied is None else [step.slot, copied]
    if row.is_map:
        return _map_entries(value, step)
    if not isinstance(value, list | tuple):
        raise expected("array", value)
    entries: list[Any] = []
    for index, item in enumerate(value):
        try:
            if row.only is FILLED:
                copied = _copy(item, step)
                entries += (step.slot, copied) if any(copied[::2]) else ()
            elif not row.only or _is_kept(item, row):
                entries += step.slot, _copy(item, step)
        except BadField as bad:
            raise bad.within(f"[{index}]") from None
    return entries


def _map_entries(value: Any, step: Step) -> list[Any]:
    entries: list[Any] = []
    for key, item in _mapping(value).items():
        try:
            entries += step.slot, (0, as_text(key), *(_copy(item, step) if step.inner else ()))
        except BadField as bad:
            raise bad.within(str(key)) from None
    return entries


def _is_kept(item: Any, row: Row) -> bool:
    key = ROWS[row.message][0].where
    first = _mapping(item).get(key) or dig(item, key)
    return first in row.only or not isinstance(first, str | None)  # The walk names a wrong type.


def _copy(value: Any, step: Step) -> Any:
    if step.form is not _MESSAGE:
        return _COPIERS[step.form](value)
    inner: list[Any] = []
    _walk(value, step.inner, [inner])
    return tuple(inner)


def _mapping(value: Any) -> Mapping[Any, Any]:
    mapping = value if type(value) is dict else members(value)
    if mapping is None:
        raise expected("object", value)
    return mapping


def _copy_labels(labels: Any) -> tuple[tuple[str, str], ...]:
    pairs = []
    for key, value in _mapping(labels).items():
        try:
            usual = type(key) is type(value) is str and key.isascii() and value.isascii()
            pairs.append((key, value) if usual else (as_text(key), as_scalar(value)))
        except BadField as bad:
            raise bad.within(str(key)) from None
    return tuple(pairs)


def _copy_amounts(amounts: Any) -> tuple[tuple[str, str], ...]:
    pairs = []
    for name, value in _mapping(amounts).items():
        if not isinstance(name, str):
            raise BadField("", f"a resource name is text, not {quote(name)}")
        if type(name) is type(value) is str and name.isascii() and value.isascii():
            pairs.append((name, value))
        elif value is not None:
            pairs.append((as_text(name), _copy_quantity(value, name)))
    return tuple(pairs)


def _copy_quantity(value: Any, name: str = "") -> str:
    return as_text(value) if isinstance(value, str) else str(from_nanos(nanos_of(name, value)))


def _copy_int_or_string(value: Any) -> str:
    return as_text(value) if isinstance(value, str) else str(_values.as_integer(value))


_COPIERS: dict[Form, Callable[[Any], Any]] = {
    Form.TEXT: as_text,
    Form.SCALAR: as_scalar,
    Form.INTEGER: _values.as_integer,
    Form.FLAG: _values.as_flag,
    Form.TIME: _values.as_time,
    Form.PRESENT: lambda value: _values.is_present(value) or None,
    Form.QUANTITY: _copy_quantity,
    Form.INT_OR_STRING: _copy_int_or_string,
    Form.LABELS: _copy_labels,
    Form.PAIRS: _copy_labels,
    Form.AMOUNTS: _copy_amounts,
}
_UNFOLDERS: dict[Form, Callable[[Any], Any]] = {
    Form.QUANTITY: partial(nanos_of, ""),
    Form.TIME: seconds_of,
    Form.LABELS: dict,
    Form.PAIRS: lambda pairs: tuple(sorted(dict(pairs).items())),
    Form.AMOUNTS: lambda pairs: {name: nanos_of(name, text) for name, text in pairs},
}


@cache
def _unfolder(section: Any) -> Callable[[Any], Any]:
    return partial(unfold, section)


def unfold(message: Any, data: Sequence[Any]) -> Any:
    rows = ROWS[message]
    values = list(message.__new__.__defaults__)
    lists: dict[int, list[Any]] = {}
    entries = iter(data)
    for slot in entries:
        row, value = rows[slot], next(entries)
        try:
            if row.message:
                value = unfold(row.message, value)
            elif row.form in _UNFOLDERS:
                value = _UNFOLDERS[row.form](value)
        except BadField as bad:
            index = f"[{len(lists.get(slot, ()))}]" if row.repeated else ""
            raise bad.within(row.where + index) from None
        if row.repeated:
            lists.setdefault(slot, []).append(value)
        else:
            values[slot] = value
    for slot, items in lists.items():
        values[slot] = tuple(items)
    return tuple.__new__(message, values)
