"""Resources: named amounts, and the units in which the scheduler counts them."""

from __future__ import annotations

import operator
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView

from kubeqty._errors import QuantityError, in_field, quote
from kubeqty._parsing._messages import negative_error, overflow_error
from kubeqty._parsing._units import BINARY_SI, DECIMAL_SI, NANOS_PER_SUFFIX
from kubeqty._values._compiled import SignatureOf, is_compiled, publish
from kubeqty._values._quantity import Quantity, from_nanos, integer_ratio, of_millis
from kubeqty._values._scheduler_units import SchedulerUnits, let_yaml_dump
from kubeqty._values._text import humanize, plain_decimal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from decimal import Decimal
    from fractions import Fraction
    from typing import Any

    from kubeqty._parsing._exact import Amount

_NOTHING: dict[str, Any] = {}
_SMALL_COUNT = 2**52  # A thousand times this is an int64.


class _Amounts:
    """An immutable mapping from resource name to `Quantity`, such as a container's requests.

    In `+` and `-`, a name that one side lacks counts as zero. Indexing it raises KeyError.
    """

    __slots__ = ("_amounts",)
    __signature__ = SignatureOf(lambda mapping={}: None)
    __reversed__ = None

    def __cinit__(self, mapping: Any = _NOTHING) -> None:
        self._amounts: dict[str, Quantity] = read_amounts(mapping)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._amounts.copy(),)

    @classmethod
    def from_scheduler_units(cls, counts: Mapping[str, int]) -> Resources:
        """From a stored report, whose `cpu` is in millicores and all else in whole units."""
        _check_mapping(counts)
        return cls(_from_scheduler_units(counts))  # type: ignore[call-arg, return-value]

    def to_scheduler_units(self) -> SchedulerUnits:
        """Millicores for `cpu` and whole units for the rest, rounded up."""
        let_yaml_dump()
        return SchedulerUnits(_to_scheduler_units(self._amounts))

    def to_dict(self) -> dict[str, str]:
        """Each amount as its text, for a manifest or JSON."""
        return {name: str(amount) for name, amount in self._amounts.items()}

    def __getitem__(self, name: str) -> Quantity:
        return self._amounts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._amounts)

    def __len__(self) -> int:
        return len(self._amounts)

    def __contains__(self, name: object) -> bool:
        return name in self._amounts

    def get(self, key: str, default: Any = None) -> Any:
        """The amount, or `default` if the name is missing."""
        return self._amounts.get(key, default)

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._amounts.keys()

    def values(self) -> ValuesView[Quantity]:
        """The amounts."""
        return self._amounts.values()

    def items(self) -> ItemsView[str, Quantity]:
        """Each name with its amount."""
        return self._amounts.items()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, (_Amounts, SchedulerUnits)):
            return self._amounts == read_amounts(other)
        return self._amounts == dict(other.items()) if _is_mapping(other) else NotImplemented  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(frozenset(self._amounts.items()))

    def __repr__(self) -> str:
        return f"Resources({self.to_dict()})"

    def __add__(self, other: Mapping[str, Amount]) -> Resources:
        return _sum(self._amounts, read_amounts(other), 1) if _is_mapping(other) else NotImplemented

    def __radd__(self, other: int) -> Resources:
        # sum() starts at 0.
        return self if type(other) is int and not other else NotImplemented  # type: ignore[return-value]

    def __sub__(self, other: Mapping[str, Amount]) -> Resources:
        return (
            _sum(self._amounts, read_amounts(other), -1) if _is_mapping(other) else NotImplemented
        )

    def __mul__(self, factor: float | Decimal | Fraction) -> Resources:
        return _product(self._amounts, factor)

    def __rmul__(self, factor: float | Decimal | Fraction) -> Resources:
        return _product(self._amounts, factor)


if is_compiled(_Amounts):
    _publish(_Amounts, b"kubeqty.Resources", True)  # type: ignore[name-defined]  # noqa: F821
else:
    publish(_Amounts, "Resources")
Mapping.register(_Amounts)

if not TYPE_CHECKING:
    Resources = _Amounts
else:
    # A compiled class cannot have Mapping as a base, so only type checkers are told that it has.
    class Resources(_Amounts, Mapping[str, Quantity]):
        """An immutable mapping from resource name to `Quantity`, with `+`, `-` and `*`."""

        def __init__(self, mapping: Mapping[str, Amount] = {}) -> None: ...


def holding(amounts: dict[str, Quantity]) -> Resources:
    """Takes the dict over."""
    resources = _Amounts()
    resources._amounts = amounts
    return resources  # type: ignore[return-value]


def read_amounts(mapping: Any) -> dict[str, Quantity]:
    """The result may be shared, and must not be changed."""
    if mapping is _NOTHING:
        return _NOTHING  # type: ignore[no-any-return]
    if isinstance(mapping, _Amounts):
        resources = mapping
        held: dict[str, Quantity] = resources._amounts
        return held
    if type(mapping) is not dict and isinstance(mapping, SchedulerUnits):
        return read_amounts(_from_scheduler_units(mapping))
    _check_mapping(mapping)
    amounts = {}
    for name, value in mapping.items():
        if not isinstance(name, str):
            raise TypeError(f"a resource name is text, not {quote(name)}")
        try:
            amounts[name] = value if type(value) is Quantity else Quantity(value)
        except (QuantityError, TypeError) as error:
            raise in_field(name, value, error) from None
    return amounts


def with_units(mapping: Mapping[str, Any]) -> Mapping[str, Any]:
    """For code that reads each amount by itself, and so would take millicores for cores."""
    return _Amounts(mapping).to_dict() if isinstance(mapping, SchedulerUnits) else mapping  # type: ignore[call-arg]


def read_demand(demand: Mapping[str, Amount]) -> dict[str, Quantity]:
    amounts = read_amounts(demand)
    for name, amount in amounts.items():
        if amount._sign() < 0:
            raise in_field(name, demand[name], negative_error(demand[name]))
    return amounts


def read_field(field: str, value: Amount) -> Quantity:
    """One amount that is neither negative nor capped. An error names the field."""
    amount = read_demand({field: value})[field]
    if amount.saturated:
        raise in_field(field, value, overflow_error(value, "units"))
    return amount


def _is_mapping(value: object) -> bool:
    return type(value) is dict or type(value) is _Amounts or isinstance(value, Mapping)


def _check_mapping(value: object) -> None:
    if not _is_mapping(value):
        raise TypeError(f"expected a mapping of resource names, not {quote(value)}")


def _sum(left: dict[str, Quantity], right: dict[str, Quantity], sign: int) -> Resources:
    total = left.copy()
    for name, amount in right.items():
        held = total.get(name)
        if held is None:
            total[name] = amount if sign > 0 else -amount
        else:
            total[name] = held._plus(amount, sign)
    return holding(total)


def _product(amounts: dict[str, Quantity], factor: Any) -> Resources:
    if type(factor) is int:
        return holding({name: amount * factor for name, amount in amounts.items()})
    ratio = integer_ratio(factor)
    if ratio is None:
        return NotImplemented  # type: ignore[no-any-return]
    product = {}
    for name, quantity in amounts.items():
        product[name] = quantity._times(ratio[0], ratio[1])
    return holding(product)


def _from_scheduler_units(counts: Mapping[str, int]) -> Resources:
    return from_counts({name: _whole(name, count) for name, count in counts.items()})


def _whole(name: str, count: Any) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise in_field(name, count, TypeError(f"scheduler units are integers, not {quote(count)}"))
    return operator.index(count)


def _to_scheduler_units(amounts: dict[str, Quantity]) -> dict[str, int]:
    counts = {}
    for name, amount in amounts.items():
        counts[name] = amount._rounded_up(name == "cpu")
    return counts


def from_counts(counts: dict[str, int]) -> Resources:
    amounts = {}
    for name, count in counts.items():
        if not isinstance(name, str):
            raise TypeError(f"a resource name is text, not {quote(name)}")
        if -_SMALL_COUNT < count < _SMALL_COUNT:
            word = count
            amounts[name] = of_millis(word if name == "cpu" else word * 1000, _format_of(name))
        else:
            amounts[name] = amount_of(name, count * _nanos_per_count(name))
    return holding(amounts)


def from_nano_units(amounts: dict[str, int]) -> Resources:
    return holding({name: amount_of(name, amounts[name]) for name in sorted(amounts)})


def amount_of(name: str, nanos: int) -> Quantity:
    return from_nanos(nanos, _format_of(name))


def describe_count(name: str, count: int) -> str:
    """An amount in scheduler units, for people."""
    return describe(name, count * _nanos_per_count(name))


def describe(name: str, nanos: int) -> str:
    """Only bytes get a large suffix: 1Ki cores would be a riddle."""
    if is_bytes(name) or abs(nanos) < NANOS_PER_SUFFIX[""]:
        return humanize(nanos, _format_of(name))
    return plain_decimal(nanos)


def is_bytes(name: str) -> bool:
    return name in ("memory", "storage", "ephemeral-storage") or name.startswith("hugepages-")


def _format_of(name: str) -> str:
    return BINARY_SI if is_bytes(name) else DECIMAL_SI


def _nanos_per_count(name: str) -> int:
    return NANOS_PER_SUFFIX["m" if name == "cpu" else ""]
