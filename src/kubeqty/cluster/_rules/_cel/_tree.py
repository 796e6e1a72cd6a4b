"""A parsed selector, read from the protobuf that the library writes (cel.expr.ParsedExpr)."""

from __future__ import annotations

from typing import NamedTuple

Fields = dict[int, list[bytes]]


class Constant(NamedTuple):
    text: str | None  # None for any other than a string
    size: int


class Variable(NamedTuple):
    name: str


class Call(NamedTuple):
    """An operator is a call too, and so is a list or a map. A method's object comes first."""

    function: str
    arguments: list[Expression]


class Loop(NamedTuple):
    """What each macro expands to. `cel.bind` is a loop over nothing."""

    item: str
    over: Expression
    total: str
    start: Expression
    step: Expression
    result: Expression


Expression = Constant | Variable | Call | Loop


def tree_of(serialized: bytes) -> Expression:
    parsed = _fields(serialized)[2][0]  # It is wrapped in an Any.
    return _expression(_fields(parsed)[2][0])


def _expression(message: bytes) -> Expression:
    ((number, (body,)),) = _fields(message).items()
    fields = _fields(body)

    def text(number: int) -> str:
        return fields.get(number, [b""])[0].decode(errors="replace")

    def parts(number: int) -> list[Expression]:
        return [_expression(part) for part in fields.get(number, [])]

    match number:
        case 3:
            return Constant(text(6) if 6 in fields else None, len(body))
        case 4:
            return Variable(text(1))
        case 5:  # A field, or has() of one
            return Call("_._", [*parts(1), Constant(text(2), len(text(2)))])
        case 6:
            return Call(text(2), parts(1) + parts(3))
        case 7:
            return Call("[]", parts(1))
        case 8:
            entries = [_fields(entry) for entry in fields.get(2, [])]
            halves = [half for entry in entries for half in entry.get(3, []) + entry[4]]
            return Call("{}", [_expression(half) for half in halves])
    return Loop(text(1), parts(2)[0], text(3), parts(4)[0], parts(6)[0], parts(7)[0])


def _fields(message: bytes) -> Fields:
    """Those that hold text or a message. No number in the tree matters."""
    fields: Fields = {}
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == 1:  # A double
            at += 8
            continue
        value, at = _varint(message, at)
        if tag & 7 == 2:
            fields.setdefault(tag >> 3, []).append(message[at : at + value])
            at += value
    return fields


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while message[at] > 127:
        value |= (message[at] & 127) << shift
        shift, at = shift + 7, at + 1
    return value | message[at] << shift, at + 1
