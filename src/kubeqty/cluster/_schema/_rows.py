"""What the table of fields is written with.

A row gives a field's JSON path, its protobuf numbers and its form. Its attribute in the client's
models follows from the path. The class that holds a row is the record that the rules read, and a
class that a Kind lists is a section.
"""

import re
from datetime import datetime, timedelta, timezone
from enum import IntEnum
from functools import cache
from keyword import iskeyword
from typing import Any, NamedTuple, TypeVar

Message = TypeVar("Message")

_FRACTION = re.compile(r"\.[0-9]+")
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class Form(IntEnum):
    """What a field holds, and so what its record gets."""

    TEXT = 0
    SCALAR = 1  # Text that people may leave unquoted, so that it arrives as a number or a bool.
    QUANTITY = 2  # Nano-units. Protobuf has its text as field 1 of a message.
    INTEGER = 3
    FLAG = 4
    TIME = 5  # Unix seconds, or None if it is no time.
    INT_OR_STRING = 6  # As text, such as "1" or "25%".
    PRESENT = 7  # Whether the field is set and not empty.
    LABELS = 8  # A map of text, as a dict.
    PAIRS = 9  # A map of text, as sorted pairs, which can be hashed.
    AMOUNTS = 10  # A map of quantities, as a dict of nano-units.
    MESSAGE = 11
    # The rest are steps of a walker, and belong to no row.
    THROUGH = 12  # A mapping on the way to a row's field.
    KIND = 13
    API_VERSION = 14
    STOP = 15  # A key that only a list or an event has.


TEXT, SCALAR, QUANTITY, INTEGER, FLAG, TIME = (Form(number) for number in range(6))
INT_OR_STRING, PRESENT, LABELS, PAIRS, AMOUNTS = (Form(number) for number in range(6, 11))

MAP_KEY = "<key>"  # The path of the first row of a map's entry
ASKED = ("<asked>",)  # As `only`, it stands for the annotations that a user asks for.
FILLED = ("<filled>",)  # As `only`, it keeps the items that have some field besides their first.


class Row(NamedTuple):
    path: tuple[str, ...]
    numbers: tuple[int, ...]
    form: Form
    message: Any  # The record's class, for a MESSAGE.
    repeated: bool
    default: Any
    only: tuple[str, ...]
    decides: bool

    @property
    def where(self) -> str:
        return ".".join(self.path)

    @property
    def is_map(self) -> bool:
        """Of messages. Its record has them as a list, as protobuf does."""
        return self.message is not None and ROWS[self.message][0].where == MAP_KEY


ROWS: dict[Any, tuple[Row, ...]] = {}

_DEFAULTS: dict[Form, Any] = {
    TEXT: "",
    SCALAR: "",
    INTEGER: 0,
    FLAG: False,
    PRESENT: False,
    LABELS: {},  # Shared: no map in a record is ever changed.
    PAIRS: (),
    AMOUNTS: {},
}


def row(
    path: str,
    numbers: int | tuple[int, ...],
    holds: Any,
    *,
    optional: bool = False,
    only: tuple[str, ...] = (),
    decides: bool = True,
) -> Any:
    """One field: its JSON path, its protobuf numbers, and a Form or a message.

    `[holds]` is a list of those, or a map if the message starts with a row for MAP_KEY. An
    `optional` field that is not set is None. `only` keeps these keys of a map of text, or the
    items of a list whose first field has one of these values. Only a row that `decides` placement
    is checked for typos, and tells like pods apart.
    """
    repeated = isinstance(holds, list)
    item = holds[0] if repeated else holds
    form, message = (item, None) if isinstance(item, Form) else (Form.MESSAGE, item)
    return Row(
        tuple(path.split(".")),
        (numbers,) if isinstance(numbers, int) else numbers,
        form,
        message,
        repeated,
        () if repeated else None if optional else _DEFAULTS.get(form),
        only,
        decides,
    )


def message(cls: Message) -> Message:
    """Register a NamedTuple whose defaults are rows, and give it the rows' defaults instead."""
    record: Any = cls
    ROWS[record] = rows = tuple(record._field_defaults.values())
    record.__new__.__defaults__ = tuple(each.default for each in rows)
    return cls


def deciding(record: Any) -> tuple[Any, ...]:
    """What of a record decides placement, in a form that can be hashed."""
    found = []
    for each, value in zip(ROWS[type(record)], record, strict=True):
        if not each.decides:
            continue
        if each.message and value:
            value = frozenset(map(deciding, value)) if each.repeated else deciding(value)
        found.append(frozenset(value.items()) if isinstance(value, dict) else value)
    return tuple(found)


@cache
def spellings(key: str) -> tuple[str, ...]:
    """A JSON key, and its names in the client's models: hostIP, host_ip and _host_ip.

    Clients before version 37 keep each attribute under the private name. From then on, only a
    keyword is kept under another.
    """
    attribute = re.sub("(?<=[a-z])[A-Z]", r"_\g<0>", key).lower()
    hidden = [f"_{attribute}", *[f"var_{attribute}", f"__{attribute}"] * iskeyword(attribute)]
    return tuple(dict.fromkeys([key, attribute, *hidden]))


def seconds_of(text: str) -> int | None:
    """Protobuf gives a time as seconds, and the other encodings as RFC 3339."""
    try:
        if text.lstrip("-").isdigit():
            return int(text)
        whole = _FRACTION.sub("", text) if "." in text else text
        time = datetime.fromisoformat(whole.replace("Z", "+00:00"))
        return int(time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp())
    except ValueError:
        return None


def time_of(seconds: int | None) -> datetime | None:
    """None too for a time that a datetime cannot hold."""
    try:
        return None if seconds is None else _EPOCH + timedelta(seconds=seconds)
    except OverflowError:
        return None
