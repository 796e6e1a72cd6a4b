"""What holds throughout one question."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import index
from typing import Generic

from kubeqty.cluster._questions._answers import STARTUP_SECONDS, State
from kubeqty.cluster._questions._doubts import assumed
from kubeqty.cluster._rules._cel._allowance import shared_cel_allowance
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._store import Store


@dataclass(frozen=True)
class Asker(Generic[State]):
    """Who gets the answer, what they take as harmless, and when they ask."""

    assume: frozenset[Doubt]
    make_state: Callable[[Store], State]
    now: float
    min_priority: int
    startup_seconds: float = STARTUP_SECONDS

    def is_young(self, node: Node) -> bool:
        created = node.created
        return created is not None and self.now - created < self.startup_seconds


@contextmanager
def asking(
    assume: Iterable[str], make_state: Callable[[Store], State], min_priority: int
) -> Iterator[Asker[State]]:
    with shared_cel_allowance():
        yield Asker(assumed(assume), make_state, time.time(), index(min_priority))
