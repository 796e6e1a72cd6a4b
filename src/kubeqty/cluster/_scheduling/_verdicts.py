"""What the filters together say of each node."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kubeqty.cluster._scheduling._filter import NO_LIMIT, Counting, Filter, Limiting
from kubeqty.cluster._scheduling._nodes._kernel import Mask, kernel, only, without
from kubeqty.cluster._scheduling._refusals import Refusals, refused_by
from kubeqty.cluster._schema._records import Pod


class Verdicts:
    """A pod's filters, and the nominated pods that hold room against it.

    A node that has nominees is judged with them and then without, and must pass both times.
    """

    def __init__(self, filters: list[Filter], nominees: dict[int, dict[Pod, int]]) -> None:
        self.filters, self._nominees = filters, nominees
        self.nominated: Mask = kernel.mask_of(nominees) if nominees else 0
        self.counting = [check for check in filters if isinstance(check, Counting)]

    def count(self, pod: Pod, node: int, count: int) -> None:
        for check in self.counting:
            check.count(pod, node, count)

    def count_all(self, pods: dict[Pod, int], node: int, sign: int) -> None:
        for check in self.counting:
            check.count_all(pods, node, sign)

    def refusals(self, among: Mask) -> Refusals:
        """For each node, the reasons of the first filter that refuses it."""
        found: Refusals = []
        for node in self._nominated_among(among):
            with self._with_nominees(node):
                found += self._first_refusals(only(node))
        return found + self._first_refusals(without(among, refused_by(found)))

    def passing(self, among: Mask, filters: Sequence[Filter] | None = None) -> Mask:
        for check in self.filters if filters is None else filters:
            among = among and check.passing(among)
        for node in self._nominated_among(among):
            if not self.admits(node, filters):
                among = without(among, only(node))
        return among

    def passing_for_good(self, among: Mask) -> Mask:
        """By the filters that no pod changes."""
        for check in self.filters:
            if not isinstance(check, Counting):
                among = check.passing(among)
        return among

    def admits(self, node: int, filters: Sequence[Filter] | None = None) -> bool:
        """By default it asks all filters but those that no pod changes."""
        filters = self.counting if filters is None else filters
        if node in self._nominees:
            with self._with_nominees(node):
                if not _all_admit(filters, node):
                    return False
        return _all_admit(filters, node)

    def room(self, node: int, filters: Sequence[Filter]) -> int:
        """How many replicas these filters let a node that passes take."""
        limits = [check for check in filters if isinstance(check, Limiting)]
        rooms = [check.room(node) for check in limits]
        if node in self._nominees:
            with self._with_nominees(node):
                rooms += [check.room(node) for check in limits]
        return min(rooms, default=NO_LIMIT)

    def _nominated_among(self, among: Mask) -> list[int]:
        return kernel.nodes_in(among & self.nominated) if self.nominated else []

    def _first_refusals(self, among: Mask) -> Refusals:
        found: Refusals = []
        for check in self.filters:
            if among:
                refusals = check.refusals(among)
                found += refusals
                among = without(among, refused_by(refusals))
        return found

    @contextmanager
    def _with_nominees(self, node: int) -> Iterator[None]:
        self.count_all(self._nominees[node], node, 1)
        try:
            yield
        finally:
            self.count_all(self._nominees[node], node, -1)


def _all_admit(filters: Sequence[Filter], node: int) -> bool:
    for check in filters:  # noqa: SIM110 (a generator costs more than the tests)
        if not check.admits(node):
            return False
    return True
