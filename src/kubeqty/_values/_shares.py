"""A share of a device lies on one device: three shares of 0.6 need three GPUs."""

from collections.abc import Iterable

from kubeqty._errors import quote

_DEVICES = ("gpu", "tpu", "npu", "hpu", "neuron_cores")


def device_names(given: Iterable[str] | None) -> frozenset[str] | None:
    if given is None:
        return None
    names = frozenset(given)
    if isinstance(given, str) or not all(isinstance(each, str) for each in names):
        raise TypeError(f"devices must be a list of resource names, not {quote(given)}")
    return frozenset(each.lower() for each in names)


def is_device(name: str, devices: frozenset[str] | None) -> bool:
    name, known = name.lower(), _DEVICES if devices is None else devices
    return name in known or name.rpartition("/")[2] in known


class Devices:
    """The devices of one node, in units of which one device has `size`."""

    def __init__(self, capacity: int, size: int) -> None:
        self._size = size
        self._whole, rest = divmod(capacity, size)
        self._begun = {rest: 1} if rest else {}  # How many devices have each amount left

    def room(self, amount: int) -> int:
        """How many times the amount fits. Its whole part takes whole devices."""
        whole, share = divmod(amount, self._size)
        if not share:
            return self._whole // whole
        on_one = self._size // share
        places = self._whole * on_one + sum([left // share * n for left, n in self._begun.items()])
        times = places // (1 + whole * on_one)
        return min(times, self._whole // whole) if whole else times

    def take(self, amount: int, times: int) -> None:
        """Each share goes to the fullest device that has room for it."""
        whole, share = divmod(amount, self._size)
        self._whole -= whole * times
        for left in [*sorted(self._begun), self._size] if share else ():
            if left >= share and times:
                is_whole, on_one = left == self._size, left // share
                count = min(times, on_one * (self._whole if is_whole else self._begun[left]))
                filled, rest = divmod(count, on_one)
                self._move(left, left % share, filled)
                self._move(left, left - rest * share, 1 if rest else 0)
                times -= count

    def _move(self, before: int, after: int, count: int) -> None:
        if count and before == self._size:
            self._whole -= count
        elif count:
            self._begun[before] -= count
            if not self._begun[before]:
                del self._begun[before]
        if count and after:
            self._begun[after] = self._begun.get(after, 0) + count
