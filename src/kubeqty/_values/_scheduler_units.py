"""A dict of amounts that knows that its cpu is in millicores."""

from __future__ import annotations

import sys
from functools import cache


class SchedulerUnits(dict[str, int]):
    """Amounts as a report gives them: millicores for `cpu`, and whole units for all else.

    It is a `dict` that kubeqty reads in those units. Copies, pickles and `|` keep its type.
    """

    __slots__ = ()

    def copy(self) -> SchedulerUnits:
        """Another with the same amounts."""
        return SchedulerUnits(self)

    def __or__(self, other: dict[str, int]) -> SchedulerUnits:  # type: ignore[override]
        return SchedulerUnits({**self, **other}) if isinstance(other, dict) else NotImplemented

    def __ror__(self, other: dict[str, int]) -> SchedulerUnits:  # type: ignore[override]
        return SchedulerUnits({**other, **self}) if isinstance(other, dict) else NotImplemented


def let_yaml_dump() -> None:
    """PyYAML writes a subclass as plain data only if it is told to."""
    if "yaml" in sys.modules:
        _tell_yaml()


@cache
def _tell_yaml() -> None:
    from yaml.representer import SafeRepresenter

    representers = [SafeRepresenter]
    for each in representers:
        each.yaml_representers[SchedulerUnits] = SafeRepresenter.represent_dict  # type: ignore[assignment]
        representers += each.__subclasses__()
