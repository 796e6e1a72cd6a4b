"""A claim that only so many pods may use, wherever they are."""

from kubeqty.cluster._scheduling._filter import Limiting, Rationed
from kubeqty.cluster._scheduling._nodes._index import PodGroups
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._refusals import Refusal, Refusals
from kubeqty.cluster._schema._records import Pod


class UserLimit(Limiting, Rationed):
    """So many more pods may use the claim that this index has under this key."""

    def __init__(self, index: PodGroups[str], key: str, left: int, refusal: Refusal) -> None:
        self._index, self._key, self._left, self._refusal = index, key, left, refusal

    def refusals(self, among: Mask) -> Refusals:
        return [(self._refusal, among)] if among and self._left <= 0 else []

    def room(self, node: int) -> int:
        return self._left

    def total_room(self, nodes: Mask) -> int:
        return self._left

    def count(self, pod: Pod, node: int, count: int) -> None:
        if self._key in self._index.groups_of(pod):
            self._left -= count
