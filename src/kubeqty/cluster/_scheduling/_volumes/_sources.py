"""Where an unbound claim could get a volume: one that exists, or one that is provisioned."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterator

from kubeqty.cluster._rules._volumes import (
    CLAIM,
    NO_PROVISIONER,
    VOLUME,
    claim_key,
    class_of,
    could_hold,
    disk_of,
    driver_of,
    is_delayed,
    is_for_one_node,
    is_free_for,
    size_of,
)
from kubeqty.cluster._scheduling._filters._node_affinity import matched_by, reached_by
from kubeqty.cluster._scheduling._nodes._kernel import Mask, first_in
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._volumes._claims import VolumeClaim, unusable
from kubeqty.cluster._schema._changes import ApiObject
from kubeqty.cluster._schema._common import Expression, NodeSelector, NodeTerm
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import (
    BOUND,
    SELECTED_NODE,
    ClaimOwner,
    ClaimRef,
    PersistentVolume,
)
from kubeqty.cluster._store._groups import grouped, may_hold_more
from kubeqty.cluster._store._store import Store

ZONE = "topology.kubernetes.io/zone"
_NEW = "new:"  # Starts the name of a volume that a simulation has provisioned

Static = tuple[int, str]  # The size and the name of a volume that exists


class Supply:
    def __init__(self, question: Question, wanted: VolumeClaim) -> None:
        self.wanted, self._simulation = wanted, question.simulation
        table, selected = self._simulation.table, wanted.claim.marks.get(SELECTED_NODE)
        self.selected = table.every if selected is None else table.mask_of([selected])
        self.provisioned = self._provisioned()
        self.roomy = self._roomy(question)
        self._by_reach: dict[Mask, list[Static]] = {}  # Smallest first
        self.static_nodes: Mask = 0
        for name, volume in self._statics().items() if selected is None else ():
            reach = reached_by(self._simulation, volume.affinity)
            self._by_reach.setdefault(reach, []).append((volume.capacity.get("storage", 0), name))
            self.static_nodes |= reach
        for each in self._by_reach.values():
            each.sort()
        self._of_one = {first_in(k): v for k, v in self._by_reach.items() if not k & k - 1}
        self._of_many = [(k, v) for k, v in self._by_reach.items() if k & k - 1]
        self.couples_nodes = bool(
            self._of_many and self.static_nodes & ~(self.provisioned & self.roomy)
        )
        if not is_delayed(wanted.storage):
            self._check_immediate(question)

    def free(self, node: int, taken: set[str]) -> Iterator[str]:
        """The volumes that the node reaches, smallest first. `taken` may grow meanwhile."""
        lists = [each for reach, each in self._of_many if reach >> node & 1]
        lists += filter(None, [self._of_one.get(node)])
        statics = lists[0] if len(lists) == 1 else heapq.merge(*lists)
        return (name for _, name in statics if name not in taken)

    def reach_after(self, node: int, static: str | None) -> Mask:
        """Where other pods can use the claim, once it has a volume on this node."""
        if static is None and self._stays_selected():
            return 1 << node
        return reached_by(self._simulation, self._volume(node, static, self.wanted.key).affinity)

    def reserve(self, pod: Pod, node: int, static: str | None) -> None:
        simulation, claim = self._simulation, self.wanted.claim
        key = claim_key(
            pod, next(v for v in pod.claims.value().volumes if v.name == self.wanted.source.name)
        )
        if not self.wanted.source.claim:
            claim = claim._replace(owners=(ClaimOwner(pod.name, pod.uid, True),))
        if static is None and self._stays_selected():
            marks = claim.marks | {SELECTED_NODE: simulation.table.names[node]}
            simulation.put(CLAIM, key, claim._replace(marks=marks, phase="Pending"))
            return
        name, held_by = static or _NEW + key, ClaimRef(*key.split("/", 1))
        simulation.put(
            VOLUME, name, self._volume(node, static, key)._replace(claim=held_by, phase="Bound")
        )
        marks = claim.marks | {BOUND: "yes"}
        simulation.put(CLAIM, key, claim._replace(marks=marks, volume_name=name, phase="Bound"))

    def _stays_selected(self) -> bool:
        """The pods that share such a claim must share its node."""
        wanted = self.wanted
        return is_delayed(wanted.storage) and is_for_one_node(wanted.claim) and not wanted.is_own

    def _statics(self) -> dict[str, PersistentVolume]:
        simulation, (_, key, claim, is_own, exists, *_) = self._simulation, self.wanted
        groups, held = grouped(simulation.store, VOLUME, _unbound), simulation.store.get(CLAIM, key)
        uids, storage = ("", held.uid if held and exists else ""), class_of(claim) or ""
        for name, volume in groups.get((key, storage), {}).items() if exists or not is_own else ():
            if volume.claim.uid in uids and could_hold(volume, claim):
                return {name: volume}
        now = {name: simulation.content(VOLUME, name) for name in groups.get(("", storage), ())}
        return {name: each for name, each in now.items() if each and is_free_for(each, claim)}

    def _provisioned(self) -> Mask:
        storage = self.wanted.storage
        if storage is None or storage.provisioner in ("", NO_PROVISIONER):
            return 0
        terms = [
            NodeTerm(tuple(Expression(each.key, "In", each.values) for each in term.expressions))
            for term in storage.allowed
        ]
        return reached_by(self._simulation, NodeSelector(tuple(terms)) if terms else None)

    def _roomy(self, question: Question) -> Mask:
        simulation, storage, claim = self._simulation, self.wanted.storage, self.wanted.claim
        store, size = simulation.store, size_of(claim)
        if not (storage and self.provisioned and is_delayed(storage) and size):
            return simulation.table.every
        driver = simulation.content("CSIDriver", storage.provisioner)
        is_reported = driver and driver.reports_capacity
        if may_hold_more(store, "CSIDriver") or (is_reported and store.hides("CSIStorageCapacity")):
            question.doubts["volumes"], is_reported = None, False
        if not is_reported:
            return simulation.table.every
        if (alike := (class_of(claim), size)) not in simulation.cache:
            simulation.cache[alike] = 0
            for each in grouped(store, "CSIStorageCapacity", _class).get(alike[0], {}).values():
                if ((each.capacity if each.largest is None else each.largest) or 0) >= size:
                    simulation.cache[alike] |= matched_by(simulation.table, each.topology)
        nodes: Mask = simulation.cache[alike]
        return nodes

    def _check_immediate(self, question: Question) -> None:
        """A controller binds such a claim before the scheduler looks, and so may choose badly."""
        storage, table = self.wanted.storage, self._simulation.table
        if not (self._by_reach or (storage and storage.provisioner not in ("", NO_PROVISIONER))):
            name = class_of(self.wanted.claim)
            cause = f"its class {name} {'makes none' if storage else 'does not exist'}"
            cause = cause if name else "it has no class"
            raise unusable(self.wanted.name, f"finds no free volume, and {cause}")
        if self._by_reach:
            is_sure = len(self._by_reach) == 1
            self.provisioned &= self.static_nodes
        else:
            keys = self._known_keys()
            is_free = not (storage and storage.allowed) and not keys
            is_sure = is_free or all(
                table.domains(key).count(question.nodes) < 2 for key in (ZONE, *keys)
            )
        if not is_sure:
            question.doubts["volumes"] = None

    def _known_keys(self) -> list[str]:
        """The node labels that the volumes of its provisioner are tied to."""
        store, storage = self._simulation.store, self.wanted.storage
        makers = {storage and driver_of(storage)}
        for name, each in store.objects.get("StorageClass", {}).items():
            if storage and each.content and each.content.provisioner == storage.provisioner:
                makers.add(f"class {name}")
        return sorted({key for maker, key in grouped(store, VOLUME, _ties) if maker in makers})

    def _volume(self, node: int, static: str | None, key: str) -> PersistentVolume:
        """A new one is taken to be tied to the node's zone, unless its like are tied otherwise."""
        simulation, (_, _, claim, *_, storage) = self._simulation, self.wanted
        if static is not None or storage is None:
            found: PersistentVolume = simulation.content(VOLUME, static or "")
            return found
        keys = self._known_keys() or [
            each.key for term in storage.allowed for each in term.expressions
        ]
        if not keys and is_delayed(storage) and is_for_one_node(claim):
            keys = [ZONE]
        labels = simulation.table.nodes[node].labels
        ties = tuple(Expression(each, "In", (labels[each],)) for each in keys if each in labels)
        return PersistentVolume(
            capacity=claim.requests,
            driver=driver_of(storage),
            handle=key,
            access_modes=claim.access_modes,
            class_name=class_of(claim) or "",
            affinity=NodeSelector((NodeTerm(ties),)) if ties else None,
        )


def is_reserved(store: Store, key: str) -> bool:
    """Whether a volume waits for a claim of this name."""
    return key in grouped(store, VOLUME, _awaited)


def _awaited(filed: ApiObject) -> list[str]:
    volume = filed.content
    is_waiting = volume and volume.claim and volume.phase != "Bound"
    return [f"{volume.claim.namespace}/{volume.claim.name}"] if is_waiting else []


def _unbound(filed: ApiObject) -> list[Hashable]:
    """By the claim that it waits for, if any, and its class."""
    keys = [""] if filed.content and filed.content.claim is None else _awaited(filed)
    return [(key, class_of(filed.content)) for key in keys]


def _ties(filed: ApiObject) -> set[Hashable]:
    volume = filed.content
    terms = (
        volume.affinity.terms
        if volume and volume.affinity and not filed.key.startswith(_NEW)
        else ()
    )
    return {
        (maker, each.key)
        for term in terms
        for each in term.expressions
        for maker in (disk_of(volume)[0] or "no driver", f"class {class_of(volume)}")
    }


def _class(filed: ApiObject) -> list[str]:
    return [filed.content.class_name] if filed.content else []
