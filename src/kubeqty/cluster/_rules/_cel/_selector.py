"""A compiled selector, which is evaluated once for each distinct value of what it reads."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from kubeqty.cluster._rules._cel._estimate import (
    DRIVER,
    LONGEST_ATTRIBUTE,
    MOST_ATTRIBUTES,
    MOST_WORK,
    Path,
    estimate_of,
)
from kubeqty.cluster._rules._cel._functions import cel_value, environment
from kubeqty.cluster._rules._cel._tree import tree_of
from kubeqty.cluster._rules._doubts import Undecided
from kubeqty.cluster._schema._devices import Amount, Attribute, Device

MOST_REMEMBERED = 20_000  # Verdicts of one selector
_EVALUATION, _ENTRY = 9_000, 2_000  # Of work: for a device, and for each part of it that is read

# What a selector reads of one device: its driver, whether it is shareable, and some of its
# attributes and capacities. A bare path says only that the device has that domain.
Input = tuple[str, bool, tuple[Attribute | Amount | Path, ...]]
# Text is an error, which fails the pod on every node. With None, kubeqty cannot tell.
Verdict = bool | str | None


class Projection:
    """Picks out of a device what some selectors read."""

    def __init__(self, read: frozenset[Path], tested: frozenset[Path]) -> None:
        self._read, self._tested = {path[:3] for path in read}, tested
        self._choices: dict[tuple[str, str, str], bool | Path] = {}

    def input_of(self, driver: str, device: Device) -> Input:
        entries: list[Attribute | Amount | Path] = []
        for side, listed in ("attributes", device.attributes), ("capacity", device.capacity):
            for entry in listed:
                choice = self._choices.get((side, driver, entry.name))
                if choice is None:
                    choice = self._choose(side, driver, entry.name)
                if choice:
                    entries.append(entry if choice is True else choice)
        return driver, device.is_shareable, tuple(dict.fromkeys(entries))

    def _choose(self, side: str, driver: str, name: str) -> bool | Path:
        path = _path_of(side, driver, name)
        spellings = [path, (side, DRIVER, path[2])] if path[1] == driver else [path]
        choice: bool | Path = any(each[:n] in self._read for each in spellings for n in range(4))
        if not choice and any(each[:2] in self._tested for each in spellings):
            choice = path[:2]
        if len(self._choices) < MOST_REMEMBERED:
            self._choices[side, driver, name] = choice
        return choice


_projection_of = lru_cache(maxsize=64)(Projection)


class Selector:
    """One expression. Making it raises Undecided, if kubeqty cannot or will not evaluate it."""

    def __init__(self, expression: str) -> None:
        try:
            parsed = environment().compile(expression, disable_check=True)
            self._estimate = estimate = estimate_of(tree_of(parsed.serialize()))
            self._program = environment().compile(expression)
        except (RuntimeError, UnicodeError):
            raise Undecided from None
        self.reads = frozenset(estimate.read), frozenset(estimate.tested)
        self.projection = _projection_of(*self.reads)
        self.work = estimate.work + _EVALUATION + len(estimate.indexed) * _ENTRY
        self._verdicts: dict[Input, Verdict] = {}

    def work_for(self, inputs: Iterable[Input]) -> int:
        return sum([self.work + len(entries) * _ENTRY for _, _, entries in inputs])

    def verdicts(self, inputs: Iterable[Input]) -> dict[Input, Verdict]:
        """They include those of these inputs."""
        known = self._verdicts
        missing = [each for each in inputs if each not in known]
        size = MOST_WORK // self.work + 1
        for start in range(0, len(missing), size):
            known.update(self._apart_from_signals(missing[start : start + size]))
        return known

    def forget_if_large(self) -> None:
        if len(self._verdicts) > MOST_REMEMBERED:
            self._verdicts = {}

    def _apart_from_signals(self, inputs: list[Input]) -> dict[Input, Verdict]:
        """The library turns any exception in a function into a verdict, even that of Ctrl-C.

        Only the main thread runs a signal's handler, so it has another thread evaluate.
        """
        verdicts: dict[Input, Verdict] = {}
        failures: list[Exception] = []

        def evaluate() -> None:
            try:
                verdicts.update({each: self._evaluate(each) for each in inputs})
            except Exception as error:
                failures.append(error)

        if threading.current_thread() is threading.main_thread():
            thread = threading.Thread(target=evaluate, name="kubeqty selector")
            thread.start()
            thread.join()
        else:
            evaluate()
        if failures:
            raise failures[0]
        return verdicts

    def _evaluate(self, given: Input) -> Verdict:
        driver, is_shareable, entries = given
        device: dict[str, Any] = {"attributes": {}, "capacity": {}}
        versions = set()
        for entry in entries:
            if not isinstance(entry, Attribute | Amount):
                device[entry[0]].setdefault(entry[1], {})
                continue
            side = "attributes" if isinstance(entry, Attribute) else "capacity"
            _, domain, name = _path_of(side, driver, entry.name)
            device[side].setdefault(domain, {})[name] = value = cel_value(entry)
            if value is None or max(len(str(value)), len(entry.name)) > LONGEST_ATTRIBUTE:
                return None
            if isinstance(entry, Attribute) and entry.version is not None:
                versions.add(name)
        if len(entries) > MOST_ATTRIBUTES or len(driver) > LONGEST_ATTRIBUTE:
            return None

        is_complete = self._add_missing_domains(device, driver)
        device |= {"driver": driver, "allowMultipleAllocations": is_shareable}
        try:
            result = self._program.eval(data={"device": device}).value()
        except RuntimeError:  # Its loops have reached the library's own limit.
            return None
        if result is True and any(path[-1] in versions for path in self._estimate.compared if path):
            return "a version is compared with text or a number"  # To the library, only unequal
        if isinstance(result, bool):
            return result
        return f"it gives no bool, but {result}"[:200] if is_complete else None

    def _add_missing_domains(self, device: dict[str, Any], driver: str) -> bool:
        """A domain that a device lacks is an empty map, and yet is not `in` the outer one.

        No dict is both. If the selector could tell, the domain stays out, and this returns False.
        """
        estimate = self._estimate
        seen_whole = {side for side in device if {(), (side,)} & estimate.read}
        is_complete = not seen_whole
        tested = {(side, driver if name == DRIVER else name) for side, name in estimate.tested}
        for side, name in estimate.indexed:
            domain = driver if name == DRIVER else name
            if side in device and domain not in device[side]:
                if side in seen_whole or (side, domain) in tested:
                    is_complete = False
                else:
                    device[side][domain] = {}
        return is_complete


def _path_of(side: str, driver: str, name: str) -> tuple[str, str, str]:
    """A name with no domain belongs to the driver's."""
    domain, _, own = name.rpartition("/")
    return side, domain or driver, own
