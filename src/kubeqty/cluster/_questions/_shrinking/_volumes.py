"""The bound volumes that only some nodes reach. With the last of those, the data would be lost."""

from kubeqty.cluster._rules._volumes import is_bound
from kubeqty.cluster._scheduling._nodes._kernel import Mask, only
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._zone import reach_of
from kubeqty.cluster._schema._common import NodeSelector
from kubeqty.cluster._schema._kinds import CLAIM, VOLUME
from kubeqty.cluster._schema._storage import PersistentVolume
from kubeqty.cluster._store._coverage import Coverage, coverage, lacks_any
from kubeqty.cluster._store._groups import Groups
from kubeqty.cluster._store._store import Store


class BoundVolumes:
    """One volume's name for each set of nodes that reach some."""

    def __init__(self, store: Store) -> None:
        simulation = Simulation(store)
        self._by_reach: dict[Mask, str] = {}
        for volumes in _BY_AFFINITY.of(store).values():
            name = min([key for key in volumes if not _is_scratch(store, volumes[key])], default="")
            if name:
                reach = reach_of(simulation, volumes[name])
                self._by_reach[reach] = min(name, self._by_reach.get(reach, name))
        self._shared = sorted(reach for reach in self._by_reach if reach.bit_count() > 1)

    def reached_only_by(self, node: int, staying: Mask) -> str:
        """The name of a volume that this node reaches, and no other of those that stay."""
        own = only(node)
        for reach in own, *self._shared:
            if reach & (staying | own) == own and reach in self._by_reach:
                return self._by_reach[reach]
        return ""


def has_unread_volumes(store: Store) -> bool:
    volumes = coverage(store, VOLUME)
    if volumes is not Coverage.ABSENT:
        return volumes.may_hide_some
    names = [claim.volume_name for claim in store.contents(CLAIM).values() if is_bound(claim)]
    return lacks_any(store, VOLUME, names)


def _affinity_if_bound(key: str, volume: PersistentVolume) -> list[NodeSelector]:
    is_in_use = volume.phase == "Bound" or (volume.claim and not volume.phase)
    return [volume.affinity] if is_in_use and volume.affinity else []


_BY_AFFINITY = Groups(VOLUME, _affinity_if_bound)


def _is_scratch(store: Store, volume: PersistentVolume) -> bool:
    """An ephemeral claim belongs to its pod, and is deleted with it."""
    if volume.claim is None:
        return False
    namespace = volume.claim.namespace
    claim = store.content(CLAIM, f"{namespace}/{volume.claim.name}")
    owners = [each.name for each in claim.owners if each.is_controller] if claim else []
    return any(store.pods.get(f"{namespace}/{name}") for name in owners)
