"""The table's rows as trees of steps, which is the form that a walker follows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from kubeqty.cluster._schema._fields import NODE, POD, Version
from kubeqty.cluster._schema._policies import METRICS, POLICIES
from kubeqty.cluster._schema._rows import ROWS, Form, Kind, Row, spellings

INGESTED_KINDS = {kind.name: kind for kind in (POD, NODE, *POLICIES, *METRICS)}


@dataclass(eq=False, slots=True)
class Step:
    """What to do with one key of a mapping, or with one field of a protobuf message."""

    form: Form
    where: str = ""  # Its path within its message, for errors.
    row: Row | None = None
    section: int = 0  # Which section it goes to,
    slot: int = 0  # and which of that record's fields it is.
    inner: Level = field(default_factory=dict)
    is_telltale: bool = False


# By JSON key and by the models' attribute name, or else by protobuf number.
Level = dict[Any, Step]


def section_classes(kind: Kind) -> tuple[Any, ...]:
    return *kind.sections, Version


@cache
def steps_by_key(kind: Kind) -> Level:
    level = _tree(section_classes(kind), False)
    for key, form in [
        ("kind", Form.KIND),
        ("apiVersion", Form.API_VERSION),
        ("items", Form.STOP),
        ("object", Form.STOP),
    ]:
        _put(level, key, Step(form, key))
    _leave_out(level, kind.unread)
    for step in steps_of(level):
        step.is_telltale = step.where in kind.telltales
    return level


@cache
def steps_by_number(kind: Kind) -> Level:
    return _tree(section_classes(kind), True)


def steps_of(level: Level) -> Iterator[Step]:
    """Each step of one message, those behind a THROUGH step too."""
    for step in dict.fromkeys(level.values()):
        yield step
        if step.form is Form.THROUGH:
            yield from steps_of(step.inner)


def _tree(messages: Iterable[Any], numbered: bool) -> Level:
    root: Level = {}
    for section, message in enumerate(messages):
        for slot, row in enumerate(ROWS[message]):
            *way, last = row.numbers if numbered else row.path
            level = root
            for depth, key in enumerate(way, 1):
                if key not in level:
                    _put(level, key, Step(Form.THROUGH, ".".join(row.path[:depth])))
                level = level[key].inner
            inner = _tree([row.message], numbered) if row.message else {}
            _put(level, last, Step(row.form, row.where, row, section, slot, inner))
    return root


def _leave_out(level: Level, keys: tuple[str, ...]) -> None:
    for key in keys:
        for spelling in spellings(key):
            level.pop(spelling, None)
    for step in dict.fromkeys(level.values()):
        _leave_out(step.inner, keys)


def _put(level: Level, key: object, step: Step) -> None:
    if key in level:
        raise ValueError(f"two rows of the table read {step.where}")
    level.update(dict.fromkeys(spellings(key) if isinstance(key, str) else [key], step))
