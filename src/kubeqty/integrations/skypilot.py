"""SkyPilot's `cpus`, `memory` and `accelerators`, compared as numbers."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from kubeqty import Quantity, QuantityError, Resources, SchedulerUnits
from kubeqty._errors import in_field, quote
from kubeqty._parsing._exact import read
from kubeqty._parsing._messages import negative_error
from kubeqty._parsing._units import NANOS_PER_SUFFIX
from kubeqty.integrations._skypilot_tasks import alternatives, without_alias

__all__ = ["remaining", "task_fits"]

_FIELDS = ("cpus", "memory", "accelerators")
_WRITTEN = re.compile(
    r"([-+]?[0-9.]+(?:e[-+]?[0-9]+)?) ?(?:([kmgtp])(?:b|ib?))?([+x]?)", re.I | re.A
)


class _Amounts(NamedTuple):
    """None is unset. Memory is in GiB."""

    cpus: Fraction | None
    memory: Fraction | None
    accelerators: dict[str, Fraction] | None


def task_fits(task: object, free: object) -> bool:
    """Whether the task's demand, or one of its alternatives, is within `free`.

    What cannot be read does not fit. Nor does an `instance_type`, whose size is not known here.
    """
    try:
        have = _capacity(free, "free")
        choices, nodes = alternatives(task, "task")
    except (ValueError, TypeError):
        return False
    for label, choice in choices:
        with suppress(ValueError, TypeError):
            if _is_within(_demand(choice, label, nodes), have):
                return True
    return False


def _is_within(need: _Amounts, have: _Amounts) -> bool:
    pairs = [(need.cpus, have.cpus), (need.memory, have.memory)]
    for name, count in (need.accelerators or {}).items():
        pairs.append((count, (have.accelerators or {}).get(name)))
    return all(wanted is None or (held is not None and wanted <= held) for wanted, held in pairs)


def remaining(total: object, running: Iterable[object]) -> dict[str, Any]:
    """What the running tasks leave, in a form that task_fits takes as `free`.

    Amounts are ints or exact Decimals, with memory in GiB, and none is below 0.
    """
    have = _capacity(total, "total")
    tasks = [_held_by(task, f"running[{index}]") for index, task in enumerate(running)]
    accelerators = None
    if have.accelerators is not None:
        accelerators = {
            name: _left(count, [(task.accelerators or {}).get(name) for task in tasks])
            for name, count in have.accelerators.items()
        }
    return {
        "cpus": _left(have.cpus, [task.cpus for task in tasks]),
        "memory": _left(have.memory, [task.memory for task in tasks]),
        "accelerators": accelerators,
    }


def _left(total: Fraction | None, taken: list[Fraction | None]) -> int | Decimal | None:
    if total is None:
        return None
    left = max(total - sum(filter(None, taken)), Fraction(0))
    places = 0
    while left.denominator != 1:  # This ends, since every unit is a power of two.
        left, places = left * 10, places + 1
    return Decimal(f"{left}e-{places}") if places else int(left)


def _capacity(source: object, label: str) -> _Amounts:
    if isinstance(source, SchedulerUnits):  # Its memory is in bytes, and not in GiB.
        source = Resources(source)
    if isinstance(source, Mapping) and "resources" in source:
        return _capacity(source["resources"], f"{label}.resources")
    return _read(without_alias(source, label) if isinstance(source, Mapping) else source, label)


def _held_by(task: object, label: str) -> _Amounts:
    choices, nodes = alternatives(task, label)
    first, *others = (_demand(choice, where, nodes) for where, choice in choices)
    if any(other != first for other in others):
        raise ValueError(f"{label}: its alternatives differ in size; give the one that it runs on")
    return first


def _demand(source: object, label: str, nodes: int) -> _Amounts:
    cpus, memory, accelerators = _read(source, label, is_task=True)
    # SkyPilot's own objects look up the size of their instance type.
    is_unsized = cpus is None and getattr(source, "instance_type", None)
    if source.get("instance_type") if isinstance(source, Mapping) else is_unsized:
        raise ValueError(
            f"{label}.instance_type: its size is not known; give cpus and memory instead"
        )
    counts = accelerators and {name: count * nodes for name, count in accelerators.items()}
    return _Amounts(cpus and cpus * nodes, memory and memory * nodes, counts)


def _read(source: object, label: str, *, is_task: bool = False) -> _Amounts:
    if isinstance(source, Mapping):
        cpus, memory, accelerators = (source.get(field) for field in _FIELDS)
    elif any(hasattr(source, field) for field in _FIELDS):
        cpus, memory, accelerators = (getattr(source, field, None) for field in _FIELDS)
    else:
        problem = f"{quote(source)} has no cpus, memory or accelerators"
        raise in_field(label, source, TypeError(problem))

    cores = None if cpus is None else _number(f"{label}.cpus", cpus)
    gib = None if memory is None else _number(f"{label}.memory", memory, is_memory=True)
    if gib is not None and isinstance(memory, str) and memory.strip().endswith(("x", "X")):
        if cores is None or not is_task:
            raise ValueError(f"{label}.memory: {quote(memory)} is per CPU, and needs a task's cpus")
        gib *= cores
    return _Amounts(cores, gib, _accelerators(f"{label}.accelerators", accelerators))


def _accelerators(field: str, written: object) -> dict[str, Fraction] | None:
    if written is None:
        return None
    counts = written
    if isinstance(written, str):
        name, colon, count = written.partition(":")
        counts = {name.strip(): count if colon else 1}
    if not isinstance(counts, Mapping) or not all(isinstance(n, str) and n for n in counts):
        raise ValueError(f"{field}: {quote(written)} is not NAME, NAME:count or a mapping")
    return {name: _number(f"{field}.{name}", count) for name, count in counts.items()}


def _number(field: str, value: object, *, is_memory: bool = False) -> Fraction:
    number, unit = value, None
    if isinstance(value, str):
        match = _WRITTEN.fullmatch(value.strip())
        if not match or (not is_memory and (match[2] or match[3] not in ("", "+"))):
            example = "16, 16+, 16GB or 3x" if is_memory else "4 or 4+"
            raise QuantityError(f"{field}: {quote(value)} is not written like {example}", value)
        number, unit = match[1], match[2]
    try:
        coefficient, exponent, _ = read(number)
        if coefficient < 0:
            raise negative_error(value)
    except (QuantityError, TypeError) as error:
        raise in_field(field, value, error) from None
    # To SkyPilot, GB and Gi are both 1024**3. A kubeqty Quantity is in bytes.
    is_in_bytes = is_memory and isinstance(value, Quantity)
    suffix = f"{unit.upper()}i" if unit else "" if is_in_bytes else "Gi"
    size = Fraction(NANOS_PER_SUFFIX[suffix], NANOS_PER_SUFFIX["Gi"])
    return coefficient * Fraction(10) ** exponent * size
