"""What the table in _fields.py is written with."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from enum import IntEnum
from functools import cache
from keyword import iskeyword
from typing import Any, NamedTuple, TypeVar

from kubeqty._errors import quote
from kubeqty.cluster._errors import BadField

Message = TypeVar("Message")


class Form(IntEnum):
    """What a field holds, and so what its record gets."""

    TEXT = 0
    SCALAR = 1  # Text that people may leave unquoted, so that it arrives as a number or a bool.
    INTEGER = 2
    FLAG = 3
    TIME = 4  # Unix seconds.
    PRESENT = 5  # Whether the field is set and not empty.
    ENTRY = 6  # Whether a map has the key that ends the path.
    LABELS = 7  # A map of text, as a dict.
    PAIRS = 8  # A map of text, as sorted pairs, which can be hashed.
    AMOUNTS = 9  # A map of quantities, as a dict of nano-units.
    MESSAGE = 10
    # The rest are steps of a walker, and belong to no row.
    THROUGH = 11  # A mapping on the way to a row's field.
    KIND = 12
    API_VERSION = 13
    STOP = 14  # A key that only a list or an event has.


class Row(NamedTuple):
    path: tuple[str, ...]
    numbers: tuple[int, ...]
    form: Form
    message: Any  # The record's class, for a MESSAGE.
    repeated: bool
    default: Any
    only: tuple[str, ...]

    @property
    def where(self) -> str:
        return ".".join(self.path)


class Kind(NamedTuple):
    """A kind of object that is ingested, and the sections that its fields are sorted into.

    The first is Identity. Each other section is kept once for all objects that have it in common.
    """

    name: str
    api_version: str
    sections: tuple[Any, ...]
    telltales: tuple[str, ...] = ()  # An object with no `kind` is of this one if it has any.
    unread: tuple[
        str, ...
    ] = ()  # Keys to leave out, for a caller that needs less than its sections.

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


ROWS: dict[Any, tuple[Row, ...]] = {}

_DEFAULTS: dict[Form, Any] = {
    Form.TEXT: "",
    Form.SCALAR: "",
    Form.INTEGER: 0,
    Form.FLAG: False,
    Form.PRESENT: False,
    Form.ENTRY: False,
    Form.LABELS: {},  # Shared: no map in a record is ever changed.
    Form.PAIRS: (),
    Form.AMOUNTS: {},
}


def row(
    path: str | tuple[str, ...],
    numbers: int | tuple[int, ...],
    holds: Any,
    *,
    optional: bool = False,
    only: tuple[str, ...] = (),
) -> Any:
    """One field: its JSON path, its protobuf numbers, and a Form or a message.

    `[holds]` is a list of those. An `optional` field that is not set is None. `only` keeps the
    items of a list whose first field has one of these values.
    """
    repeated = isinstance(holds, list)
    item = holds[0] if repeated else holds
    form, message = (item, None) if isinstance(item, Form) else (Form.MESSAGE, item)
    return Row(
        tuple(path.split(".")) if isinstance(path, str) else path,
        (numbers,) if isinstance(numbers, int) else numbers,
        form,
        message,
        repeated,
        () if repeated else None if optional else _DEFAULTS.get(form),
        only,
    )


def message(cls: Message) -> Message:
    """Register a NamedTuple whose defaults are rows, and give it the rows' defaults instead."""
    record: Any = cls
    ROWS[record] = rows = tuple(record._field_defaults.values())
    record.__new__.__defaults__ = tuple(each.default for each in rows)
    return cls


@cache
def spellings(key: str) -> tuple[str, ...]:
    """A JSON key, and its names in the client's models: hostIP, host_ip and _host_ip.

    Clients before version 37 keep each attribute under the private name. From then on, only a
    keyword is kept under another.
    """
    attribute = re.sub("(?<=[a-z])[A-Z]", r"_\g<0>", key).lower()
    hidden = [f"_{attribute}", *[f"var_{attribute}", f"__{attribute}"] * iskeyword(attribute)]
    return tuple(dict.fromkeys([key, attribute, *hidden]))


def seconds_of(text: str) -> int:
    """Protobuf gives a time as seconds, and the other encodings as RFC 3339."""
    try:
        if text.lstrip("-").isdigit():
            return int(text)
        time = datetime.fromisoformat(text)
        return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
    except ValueError:
        raise BadField("", f"{quote(text)} is not a time") from None
