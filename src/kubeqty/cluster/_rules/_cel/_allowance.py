"""How much work one question may spend on selectors.

Work is counted as if nothing were cached, so a question that is asked again gets the same answer.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Protocol

from kubeqty.cluster._rules._cel._functions import environment
from kubeqty.cluster._rules._cel._selector import Input, Projection, Selector
from kubeqty.cluster._rules._doubts import Undecided

LONGEST = 10 * 1024  # As the API server allows
MOST_WORK = 2 * 10**9
# Costly selectors get only this first part, so that they cannot crowd out the ordinary ones.
MOST_WORK_IF_COSTLY = MOST_WORK // 4
_ORDINARY_LENGTH, _ORDINARY_WORK = 1000, 150_000
_SHARED_PROJECTIONS = 16  # So many are surely kept, for other selectors that read the same.
_COMPILING, _CHARACTER, _PROJECTING = 300_000, 8_000, 2_000  # Of work


class Devices(Protocol):
    def __len__(self) -> int: ...

    def inputs(self, projection: Projection) -> Mapping[Input, object]: ...


class CelAllowance:
    """The selectors of one question, and the work that they have taken."""

    def __init__(self) -> None:
        self._spent = 0
        self._selectors: dict[str, Selector | None] = {}  # None for one that is not evaluated
        self._evaluated: dict[str, frozenset[Input]] = {}
        self._projected: dict[object, int] = {}

    def selector(self, expression: str, groups: Sequence[Devices]) -> Selector:
        """With its verdicts on all these devices ready. This may raise Undecided."""
        environment()
        try:
            if expression not in self._selectors:
                self._spend(_COMPILING + len(expression) * _CHARACTER, expression)
                self._selectors[expression] = _compiled(expression)
            if selector := self._selectors[expression]:
                self._evaluate(expression, selector, groups)
                return selector
        except Undecided:
            self._selectors[expression] = None
        raise Undecided

    def _evaluate(self, expression: str, selector: Selector, groups: Sequence[Devices]) -> None:
        count, projected = sum(map(len, groups)), self._projected.get(selector.reads, 0)
        if count > projected and expression not in self._evaluated:
            self._spend((count - projected) * _PROJECTING, expression, selector.work)
            if projected or len(self._projected) < _SHARED_PROJECTIONS:
                self._projected[selector.reads] = count

        distinct = [group.inputs(selector.projection) for group in groups]
        before = self._evaluated.get(expression, frozenset())
        if inputs := frozenset().union(*distinct) - before:
            self._spend(selector.work_for(inputs), expression, selector.work)
            if not before:
                selector.forget_if_large()
            selector.verdicts(inputs)
            self._evaluated[expression] = before | inputs

    def _spend(self, work: int, expression: str, work_for_one: int = 0) -> None:
        is_ordinary = len(expression) <= _ORDINARY_LENGTH and work_for_one <= _ORDINARY_WORK
        most = MOST_WORK if is_ordinary else MOST_WORK_IF_COSTLY
        if len(expression) > LONGEST or self._spent + work > most:
            raise Undecided
        self._spent += work


_compiled = lru_cache(maxsize=64)(Selector)
_CURRENT: ContextVar[CelAllowance] = ContextVar("kubeqty CEL allowance")


@contextmanager
def shared_cel_allowance() -> Iterator[None]:
    """All that runs within this shares one allowance."""
    token = _CURRENT.set(cel_allowance())
    try:
        yield
    finally:
        _CURRENT.reset(token)


def cel_allowance() -> CelAllowance:
    return _CURRENT.get(None) or CelAllowance()
