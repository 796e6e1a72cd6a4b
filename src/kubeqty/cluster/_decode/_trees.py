"""The table's rows as trees of steps, which is the form that a walker follows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from kubeqty.cluster._schema._common import Version
from kubeqty.cluster._schema._kinds import Kind
from kubeqty.cluster._schema._rows import ASKED, FILLED, MAP_KEY, ROWS, Form, Row, spellings


@dataclass(eq=False, slots=True)
class Step:
    """What to do with one key of a mapping, or with one field of a protobuf message."""

    form: Form
    where: str = ""  # Its path within its message, for errors.
    row: Row | None = None
    section: int = 0  # Which section it goes to,
    slot: int = 0  # and which of that record's fields it is.
    inner: Level = field(default_factory=dict)
    unnamed: Level = field(default_factory=dict)  # `inner` without its first row, for FILLED
    is_telltale: bool = False
    also: Step | None = None  # That of another row, which reads the same list or map


# By JSON key and by the models' attribute name, or else by protobuf number.
Level = dict[Any, Step]

_OF_EVERY_OBJECT = {
    "kind": Form.KIND,
    "apiVersion": Form.API_VERSION,
    "items": Form.STOP,
    "object": Form.STOP,
}


def section_classes(kind: Kind[Any]) -> tuple[Any, ...]:
    return *kind.sections, Version


@lru_cache(maxsize=256)
def steps_by_key(
    kind: Kind[Any], annotations: tuple[str, ...] = (), *, deciding: bool = False
) -> Level:
    """With `deciding`, only the rows that decide placement."""
    level = _Tree(False, annotations, deciding).level(section_classes(kind))
    for key, form in _OF_EVERY_OBJECT.items():
        _put(level, key, Step(form, key))
    _leave_out(level, kind.unread)
    for step in _steps_of(level):
        step.is_telltale = step.where in kind.telltales
    return level


def steps_by_number(kind: Kind[Any], annotations: tuple[str, ...]) -> Level:
    return _Tree(True, annotations, False).level(section_classes(kind))


def _steps_of(level: Level) -> Iterator[Step]:
    """Each step of one message, those behind a THROUGH step too."""
    for step in dict.fromkeys(level.values()):
        yield step
        if step.form is Form.THROUGH:
            yield from _steps_of(step.inner)


class _Tree(NamedTuple):
    numbered: bool
    annotations: tuple[str, ...]
    deciding: bool

    def level(self, messages: Iterable[Any], *, is_inner: bool = False) -> Level:
        root: Level = {}
        for section, message in enumerate(messages):
            for slot, row in enumerate(ROWS[message]):
                if self._is_left_out(row):
                    continue
                row = row._replace(only=self.annotations) if row.only is ASKED else row
                *way, last = row.numbers if self.numbered else row.path
                level = root
                for depth, key in enumerate(way, 1):
                    if key not in level:
                        _put(level, key, Step(Form.THROUGH, ".".join(row.path[:depth])))
                    level = level[key].inner
                inner = self.level([row.message], is_inner=True) if row.message else {}
                step = Step(row.form, row.where, row, section, slot, inner)
                if row.only is FILLED:
                    step.unnamed = {
                        key: each for key, each in inner.items() if each.slot or not each.row
                    }
                # Within a message, the repeat cache would take what one row reads for skipped.
                if last in level and not is_inner and _can_share(level[last]) and _can_share(step):
                    step.also, level[last].also = level[last].also, step
                else:
                    _put(level, last, step)
        return root

    def _is_left_out(self, row: Row) -> bool:
        if row.only is ASKED and not self.annotations:
            return True
        return (row.where == MAP_KEY and not self.numbered) or (self.deciding and not row.decides)


def _can_share(step: Step) -> bool:
    return Form.LABELS <= step.form <= Form.MESSAGE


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
