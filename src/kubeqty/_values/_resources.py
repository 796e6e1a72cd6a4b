"""Resources: named amounts, and the units in which the scheduler counts them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from kubeqty._errors import QuantityError, in_field, negative_error, overflow_error, quote
from kubeqty._units import BINARY_SI, DECIMAL_SI, NANOS_PER_SUFFIX
from kubeqty._values._quantity import Quantity, from_nanos
from kubeqty._values._text import humanize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kubeqty._exact import Amount


class Resources(Mapping[str, Quantity]):
    """An immutable mapping from resource name to Quantity. In sums, a missing name is zero."""

    __slots__ = ("_amounts",)
    _amounts: dict[str, Quantity]

    def __new__(cls, mapping: Mapping[str, Amount] = {}) -> Resources:
        if not isinstance(mapping, Mapping):
            raise TypeError(f"expected a mapping of resource names, not {quote(mapping)}")
        resources = object.__new__(cls)
        resources._amounts = {name: _read(name, value) for name, value in mapping.items()}
        return resources

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._amounts,)

    def to_scheduler_units(self) -> dict[str, int]:
        """Millicores for cpu and whole units for the rest, rounded up."""
        return {
            name: amount.to(scheduler_suffix(name), rounding="up") for name, amount in self.items()
        }

    def __getitem__(self, name: str) -> Quantity:
        return self._amounts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._amounts)

    def __len__(self) -> int:
        return len(self._amounts)

    def __hash__(self) -> int:
        return hash(frozenset(self._amounts.items()))

    def __repr__(self) -> str:
        return f"Resources({ {name: str(amount) for name, amount in self.items()} })"

    def __add__(self, other: Mapping[str, Amount]) -> Resources:
        if not isinstance(other, Mapping):
            return NotImplemented
        total = dict(self._amounts)
        for name, amount in Resources(other).items():
            total[name] = total[name] + amount if name in total else amount
        return Resources(total)

    def __radd__(self, other: int) -> Resources:
        return self if type(other) is int and not other else NotImplemented  # sum() starts at 0.

    def __sub__(self, other: Mapping[str, Amount]) -> Resources:
        return self + Resources(other) * -1 if isinstance(other, Mapping) else NotImplemented

    def __mul__(self, count: int) -> Resources:
        if isinstance(count, bool) or not isinstance(count, int):
            return NotImplemented
        return Resources({name: amount * count for name, amount in self.items()})

    __rmul__ = __mul__


def _read(name: object, value: Amount) -> Quantity:
    if not isinstance(name, str):
        raise TypeError(f"a resource name is text, not {quote(name)}")
    try:
        return value if type(value) is Quantity else Quantity(value)
    except (QuantityError, TypeError) as error:
        raise in_field(name, value, error) from None


def read_demand(demand: Mapping[str, Amount]) -> Resources:
    resources = Resources(demand)
    for name, amount in resources.items():
        if amount < 0:
            raise in_field(name, demand[name], negative_error(demand[name]))
    return resources


def read_field(field: str, value: Amount) -> Quantity:
    """One amount that is neither negative nor capped. An error names the field."""
    amount = read_demand({field: value})[field]
    if amount.saturated:
        raise in_field(field, value, overflow_error(value, "units"))
    return amount


def scheduler_suffix(name: str) -> str:
    return "m" if name == "cpu" else ""


def is_bytes(name: str) -> bool:
    return name in ("memory", "storage", "ephemeral-storage") or name.startswith("hugepages-")


def _usual_format(name: str) -> str:
    return BINARY_SI if is_bytes(name) else DECIMAL_SI


def amount_of(name: str, nanos: int) -> Quantity:
    return from_nanos(nanos, _usual_format(name))


def from_scheduler_units(counts: Mapping[str, int]) -> Resources:
    return Resources(
        {
            name: amount_of(name, count * NANOS_PER_SUFFIX[scheduler_suffix(name)])
            for name, count in counts.items()
        }
    )


def describe_count(name: str, count: int) -> str:
    """An amount in scheduler units, for people."""
    return humanize(count * NANOS_PER_SUFFIX[scheduler_suffix(name)], _usual_format(name))
