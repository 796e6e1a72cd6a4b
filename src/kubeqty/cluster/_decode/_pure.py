"""The pure-Python walker. It reads any mapping or model, and so also all that _native hands on.

Its flat copy of a section is a tuple of slots and values in turn. So is that of a nested message.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypedDict
from weakref import WeakValueDictionary

from kubeqty._errors import quote
from kubeqty._values._quantity import from_nanos
from kubeqty.cluster._decode import _values
from kubeqty.cluster._decode._trees import (
    INGESTED_KINDS,
    Level,
    Step,
    section_classes,
    steps_by_key,
)
from kubeqty.cluster._decode._values import as_scalar, as_text, dig, expected, members, nanos_of
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._schema._fields import POD
from kubeqty.cluster._schema._records import Lazy
from kubeqty.cluster._schema._rows import ROWS, Form, Kind, Row, seconds_of

Builders = Mapping[Kind, Callable[..., Any]]
# The value that each step last read, and its entries. Like objects come in a row, and repeat it.
RepeatCache = dict[Step, tuple[Any, list[Any]]]

_TEXT, _MESSAGE, _THROUGH = Form.TEXT, Form.MESSAGE, Form.THROUGH
_NO_SECTION = Lazy(tuple, None)
_OPENING = re.compile(rb'\{\s*"\w+"')
_USUAL_ITEM_SIZE = 128 * 1024
_USUAL_TYPES: dict[Form, Any] = {
    Form.INTEGER: int,
    Form.FLAG: bool,
    Form.STOP: None,
    **dict.fromkeys([Form.PRESENT, Form.ENTRY], dict | list | str),
    **dict.fromkeys([Form.LABELS, Form.PAIRS, Form.AMOUNTS], dict[str, str]),
}


class Walker:
    """Calls each kind's builder with an object's name, uid and other sections, and any fault."""

    def __init__(self, builders: Builders, keep: int = 0) -> None:
        self._builders = builders
        self._keep = keep
        self._memo: WeakValueDictionary[tuple[Any, ...], Lazy] = WeakValueDictionary()
        self._kept: list[Lazy] = []
        self._last: dict[str, list[Lazy]] = {}
        self._cache: RepeatCache = {}  # Only of what it decodes itself, which nobody can change.

    def read_object(
        self, value: object, kind: Kind, cache: RepeatCache | None = None
    ) -> tuple[Any, str]:
        """Return what the builder makes of it, and its resourceVersion."""
        sections = section_classes(kind)
        outs: list[list[Any]] = [[] for _ in sections]
        faults: list[BadField] = []
        _walk(value, steps_by_key(kind), outs, faults, cache)
        parts = self._last.setdefault(kind.name, [_NO_SECTION] * (len(sections) - 2))
        for index, data in enumerate(map(tuple, outs[1:-1])):
            if data != parts[index].data:
                parts[index] = self._section(sections[index + 1], data)
        built = self._builders[kind](*unfold(sections[0], outs[0]), *parts, *faults[:1])
        return built, outs[-1][-1] if outs[-1] else ""

    def read_usual(self, value: object) -> Any:
        """What the builder makes of an object of the first kind. None if it is unusual."""
        kind = next(iter(self._builders))
        if dig(value, "kind") in (None, kind.name) and dig(value, "spec", "containers") is not None:
            return self.read_object(value, kind)[0]
        return None

    def read_objects(
        self, values: Sequence[object], start: int, kind: Kind | None, found: list[Any]
    ) -> int:
        """The native walker reads usual objects in bulk. Here each is left to read_object."""
        return start

    def read_json(
        self,
        data: bytes,
        at: int,
        listed: bool,
        kind: Kind | None,
        found: list[Any],
        guessed: list[Any],
    ) -> tuple[int, bool]:
        """Read a list's next item, if it is usual. Return its end, and whether it may be cut off.

        Finding an item's end would cost as much as decoding it. But the next item mostly opens
        as this one does. Guessing so is safe, since the text up to a wrong end does not decode.
        """
        opening = _OPENING.match(data, at) if listed else None
        end = at
        while opening:
            end = data.find(opening[0], end + 1, at + _USUAL_ITEM_SIZE)
            if end < 0:
                return at, len(data) - at < _USUAL_ITEM_SIZE // 4
            text = data[at:end].rstrip(b" \t\r\n")
            if text.endswith(b","):
                if self._read_item(text[:-1], kind, found, guessed):
                    return at + len(text) - 1, False
                break
        return at, False

    def _read_item(
        self, text: bytes, listed: Kind | None, found: list[Any], guessed: list[Any]
    ) -> bool:
        kind = listed or POD
        item = _decoded(text, kind)
        if item and item.get("kind") in INGESTED_KINDS and item["kind"] != kind.name:
            kind = INGESTED_KINDS[item["kind"]]
            item = _decoded(text, kind)
        if not item or item.get("kind", kind.name) != kind.name:
            return False
        if item.get("apiVersion", kind.api_version) != kind.api_version:
            return False
        if "kind" in item or listed:
            found.append(self.read_object(item, kind, self._cache)[0])
        elif (item.get("spec") or {}).get("containers") is not None:
            guessed.append(self.read_object(item, kind, self._cache)[0])
        else:
            return False
        return True

    def _section(self, section: Any, data: tuple[Any, ...]) -> Lazy:
        lazy = self._memo.get((section, data))
        if lazy is None:
            lazy = self._memo[section, data] = Lazy(_unfolder(section), data)
            if len(self._kept) >= self._keep:
                self._kept.clear()
            self._kept.append(lazy)
        return lazy


def read_sections(value: object, kind: Kind) -> list[Any]:
    """One object's records, for when none need be shared. A fault raises BadField."""
    sections = section_classes(kind)
    outs: list[list[Any]] = [[] for _ in sections]
    _walk(value, steps_by_key(kind), outs)
    return list(map(unfold, kind.sections, outs))


def _walk(
    value: Any,
    level: Level,
    outs: list[list[Any]],
    faults: list[BadField] | None = None,
    cache: RepeatCache | None = None,
) -> None:
    """With `faults` it goes on past one, since a bad object must still be filed by its name."""
    mapping = value if type(value) is dict else _mapping(value)
    for key, item in mapping.items():
        step = level.get(key)
        if step is None or item is None:
            continue
        form, row = step.form, step.row
        try:
            if form is _THROUGH:
                _walk(item, step.inner, outs, faults, cache)
            elif row is None:
                continue
            elif form is _TEXT and type(item) is str and item.isascii() and not row.repeated:
                outs[step.section] += step.slot, item
            elif cache is None:
                outs[step.section] += _entries(item, step, row)
            else:
                if step not in cache or cache[step][0] != item:
                    cache[step] = item, _entries(item, step, row)
                outs[step.section] += cache[step][1]
        except BadField as bad:
            located = bad if form is _THROUGH and bad.path else bad.within(step.where)
            if faults is None:
                raise located from None
            faults.append(located)


def _entries(value: Any, step: Step, row: Row) -> list[Any]:
    if not row.repeated:
        copied = _copy(value, step)
        return [] if copied is None else [step.slot, copied]
    if not isinstance(value, list | tuple):
        raise expected("array", value)
    entries: list[Any] = []
    for index, item in enumerate(value):
        try:
            if not row.only or _is_kept(item, row):
                entries += step.slot, _copy(item, step)
        except BadField as bad:
            raise bad.within(f"[{index}]") from None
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
        elif isinstance(value, str):
            pairs.append((as_text(name), as_text(value)))
        elif value is not None:
            pairs.append((as_text(name), str(from_nanos(nanos_of(name, value)))))
    return tuple(pairs)


_COPIERS: dict[Form, Callable[[Any], Any]] = {
    Form.TEXT: as_text,
    Form.SCALAR: as_scalar,
    Form.INTEGER: _values.as_integer,
    Form.FLAG: _values.as_flag,
    Form.TIME: _values.as_time,
    Form.PRESENT: lambda value: _values.is_present(value) or None,
    Form.ENTRY: lambda value: True,
    Form.LABELS: _copy_labels,
    Form.PAIRS: _copy_labels,
    Form.AMOUNTS: _copy_amounts,
}
_UNFOLDERS: dict[Form, Callable[[Any], Any]] = {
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


def _decoded(text: bytes, kind: Kind) -> dict[str, Any] | None:
    decoder, errors = _decoder(kind)
    try:
        item: dict[str, Any] = decoder.decode(text)
    except errors:
        return None
    return item


@cache
def _decoder(kind: Kind) -> tuple[Any, tuple[type[Exception], ...]]:
    """Decodes only the keys that the table lists, which takes a third of the time."""
    import msgspec

    errors = msgspec.DecodeError, ValueError, RecursionError
    return msgspec.json.Decoder(_wanted(steps_by_key(kind))), errors


def _wanted(level: Level) -> Any:
    types: dict[str, Any] = {}
    for key, step in level.items():
        usual = _wanted(step.inner) if step.inner else _USUAL_TYPES.get(step.form, str)
        if step.row and step.row.repeated:
            usual = list[usual]  # type: ignore[valid-type]
        types[key] = usual | None if step.row or step.inner else usual
        if step.form in (Form.KIND, Form.API_VERSION) and key != step.where:
            types[key] = None
    return TypedDict("Wanted", types, total=False)  # type: ignore[operator]
