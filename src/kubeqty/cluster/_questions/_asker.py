"""What holds throughout one question."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic

from kubeqty.cluster._questions._answers import State
from kubeqty.cluster._questions._doubts import assumed
from kubeqty.cluster._rules._cel._budget import one_budget
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._store._store import Store


@dataclass(frozen=True)
class Asker(Generic[State]):
    """Who gets the answer, what they take as harmless, and when they ask."""

    assume: frozenset[Doubt]
    make_state: Callable[[Store], State]
    now: float


@contextmanager
def asking(assume: Iterable[str], make_state: Callable[[Store], State]) -> Iterator[Asker[State]]:
    with one_budget():
        yield Asker(assumed(assume), make_state, time.time())
