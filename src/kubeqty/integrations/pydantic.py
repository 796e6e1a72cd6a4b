"""Field types for pydantic 2 that accept quantities. `kubeqty.Quantity` is one as well."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

from kubeqty import Quantity, parse_bytes, parse_millis
from kubeqty._extras import require_extra
from kubeqty._parsing._units import INT64_MAX, SUFFIXES

require_extra("pydantic", "pydantic")

from pydantic import GetPydanticSchema
from pydantic_core import PydanticSerializationUnexpectedValue, core_schema

__all__ = ["Bytes", "Millis"]

_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)"
_TEXT = core_schema.str_schema(
    pattern=f"^{_NUMBER}([eE][-+]?[0-9]+|{'|'.join(filter(None, SUFFIXES))})?$"
)


class _DumpedMillis(int):
    """A Millis field and its dump, which kubeqty must not read back as cores. Pickles name it."""

    _quantity_suffix = "m"

    def _keeps_its_unit(operation: Any) -> Any:
        def method(self: int, other: object) -> Any:
            result = operation(self, other)
            return _DumpedMillis(result) if type(result) is int else result

        return method

    __add__ = __radd__ = _keeps_its_unit(int.__add__)
    __sub__ = _keeps_its_unit(int.__sub__)
    __rsub__ = _keeps_its_unit(int.__rsub__)
    __mul__ = __rmul__ = _keeps_its_unit(int.__mul__)


def _schema(
    parse: Callable[[Any], object],
    dump: Callable[[Any, Any], object] | None,
    dumped: core_schema.CoreSchema,
    parsed: core_schema.CoreSchema,
    minimum: int | None = 0,
) -> core_schema.CoreSchema:
    def validate(value: object) -> object:
        try:
            return parse(value)
        except TypeError as error:  # Pydantic reports only a ValueError as bad input.
            raise ValueError(str(error)) from None

    accepted = core_schema.union_schema([_TEXT, core_schema.float_schema(ge=minimum)])
    return core_schema.no_info_before_validator_function(
        validate,
        parsed,
        serialization=core_schema.plain_serializer_function_ser_schema(dump, info_arg=True)
        if dump
        else None,
        metadata={
            "pydantic_js_functions": [
                lambda _, handler: handler(accepted if handler.mode == "validation" else dumped)
            ]
        },
    )


def _dump_millis(millis: object, info: Any) -> object:
    if not isinstance(millis, int):  # Another member of a union
        raise PydanticSerializationUnexpectedValue("of another type")
    return f"{millis}m" if info.mode_is_json() else _DumpedMillis(millis)


def _bytes_schema(source: object, handler: Any) -> core_schema.CoreSchema:
    dumped = core_schema.int_schema(ge=0, le=INT64_MAX)
    return _schema(parse_bytes, None, dumped, handler(source))


def _millis_schema(source: object, handler: Any) -> core_schema.CoreSchema:
    parsed = core_schema.no_info_after_validator_function(_DumpedMillis, handler(source))
    return _schema(parse_millis, _dump_millis, _TEXT, parsed)


def _quantity_schema() -> core_schema.CoreSchema:
    def dump(quantity: object, info: Any) -> object:
        if not isinstance(quantity, Quantity):
            raise PydanticSerializationUnexpectedValue("of another type")
        return str(quantity) if info.mode_is_json() else quantity

    return _schema(Quantity, dump, _TEXT, core_schema.any_schema(), minimum=None)


Bytes = Annotated[int, GetPydanticSchema(_bytes_schema)]
"""Whole bytes, from anything that parse_bytes takes."""

Millis = Annotated[int, GetPydanticSchema(_millis_schema)]
"""Thousandths, from anything that parse_millis takes. JSON output is text such as "250m"."""
