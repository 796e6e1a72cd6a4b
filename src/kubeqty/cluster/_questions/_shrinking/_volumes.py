"""The bound volumes that only some nodes reach. With the last of those, the data would be lost."""

from __future__ import annotations

from kubeqty.cluster._rules._volumes import CLAIM, VOLUME, is_bound
from kubeqty.cluster._scheduling._filters._node_affinity import selected_by
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._nodes._table import table_of
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._common import NodeSelector
from kubeqty.cluster._schema._storage import PersistentVolume
from kubeqty.cluster._store._groups import grouped, may_hold_more
from kubeqty.cluster._store._store import Store


class BoundVolumes:
    """One volume's name for each set of nodes that reach some."""

    def __init__(self, store: Store) -> None:
        table = table_of(store)
        self._by_reach: dict[Mask, str] = {}
        for affinity, volumes in grouped(store, VOLUME, _affinity_if_bound).items():
            names = [name for name, each in volumes.items() if not _is_scratch(store, each)]
            if names:
                reach = selected_by(table, affinity)
                self._by_reach[reach] = min(*names, self._by_reach.get(reach, names[0]))
        self._shared = sorted(reach for reach in self._by_reach if reach.bit_count() > 1)

    def reached_only_by(self, node: int, staying: Mask) -> str:
        """The name of a volume that this node reaches, and no other of those that stay."""
        own = 1 << node
        for reach in own, *self._shared:
            if reach & (staying | own) == own and reach in self._by_reach:
                return self._by_reach[reach]
        return ""


def has_unread_volumes(store: Store) -> bool:
    if may_hold_more(store, VOLUME):
        return True
    claims = store.objects.get(CLAIM, {}).values() if store.lacks(VOLUME) else ()
    bound = [each.content for each in claims if each.content and is_bound(each.content)]
    return any(store.cannot_tell(VOLUME, claim.volume_name) for claim in bound)


def _affinity_if_bound(filed: ApiObject) -> list[NodeSelector]:
    volume = filed.content
    is_in_use = volume and (volume.phase == "Bound" or (volume.claim and not volume.phase))
    return [volume.affinity] if is_in_use and volume.affinity else []


def _is_scratch(store: Store, volume: PersistentVolume) -> bool:
    """An ephemeral claim belongs to its pod, and is deleted with it."""
    if volume.claim is None:
        return False
    namespace = volume.claim.namespace
    claim = store.content(CLAIM, f"{namespace}/{volume.claim.name}")
    owners = [each.name for each in claim.owners if each.is_controller] if claim else []
    return any(store.pods.get(f"{namespace}/{name}") for name in owners)
