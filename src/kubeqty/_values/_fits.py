"""Whether one set of amounts fits in another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from kubeqty._errors import in_field
from kubeqty._parsing._messages import overflow_error
from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty._values._quantity import Quantity
from kubeqty._values._resources import Resources, holding, read_amounts, read_demand
from kubeqty._values._shares import Devices, device_names, is_device

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kubeqty._parsing._exact import Amount

_NONE = Quantity(0)
_NO_SHORTFALLS = Resources()


class Fit:
    """The answer of fits(): true if the demand fits at least once."""

    __slots__ = ("_replicas", "_shortfalls")

    def __init__(self, replicas: int | None, shortfalls: Resources) -> None:
        self._replicas = replicas
        self._shortfalls = shortfalls

    @property
    def replicas(self) -> int | None:
        """How many times the demand fits, or None if it asks for nothing."""
        return self._replicas

    @property
    def shortfalls(self) -> Resources:
        """What the capacity lacks for one replica."""
        return self._shortfalls

    def __bool__(self) -> bool:
        return self._replicas != 0

    def __reduce__(self) -> tuple[object, ...]:
        return Fit, (self._replicas, self._shortfalls)

    def __eq__(self, other: object) -> bool:
        return self.__reduce__() == other.__reduce__() if isinstance(other, Fit) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __repr__(self) -> str:
        return f"Fit(replicas={self._replicas}, shortfalls={self._shortfalls})"


def fits(
    demand: Mapping[str, Amount],
    capacity: Mapping[str, Amount],
    *,
    devices: Iterable[str] | None = None,
) -> Fit:
    """Compare two mappings of quantities. A resource that the capacity lacks is zero.

    A share of a device lies on one device. `devices` names the resources that are devices, whole
    or after any "/", in either case. By default they are gpu, tpu, npu, hpu and neuron_cores.
    """
    return _fit(demand, capacity, None if devices is None else device_names(devices))


def _fit(
    demand: Mapping[str, Amount], capacity: Mapping[str, Amount], devices: frozenset[str] | None
) -> Fit:
    wanted, available = read_demand(demand), read_amounts(capacity)
    replicas = None
    shortfalls = {}
    for name, need in wanted.items():
        if not need._sign():
            continue
        have = available.get(name, _NONE)
        times = need._times_in(have)
        if times < 1:
            times, shortfalls[name] = 0, need._plus(have, -1)
        elif need._saturated:  # What was written is more, by an unknown amount.
            raise in_field(name, demand[name], overflow_error(demand[name], "units"))
        elif need._is_fractional() and (devices or name != "cpu") and is_device(name, devices):
            times = Devices(have.nanos, NANOS_PER_UNIT).room(need.nanos)
        if replicas is None or times < replicas:
            replicas = times
    return Fit(replicas, holding(shortfalls) if shortfalls else _NO_SHORTFALLS)
