"""Where an unbound claim could get a volume: one that exists, or one that is provisioned."""

from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._volumes import (
    ZONE,
    after_spending,
    capacity_of,
    claim_key,
    class_of,
    could_hold,
    disk_of,
    driver_of,
    is_bound,
    is_delayed,
    is_for_one_node,
    provisions,
    size_of,
)
from kubeqty.cluster._scheduling._nodes._kernel import Mask, only, without
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._attachments import attachments_on
from kubeqty.cluster._scheduling._volumes._claims import (
    CLAIM_USERS,
    VolumeClaim,
    as_admitted,
    owned_by,
    unusable,
)
from kubeqty.cluster._scheduling._volumes._offers import CAPACITIES, FreeStorage, Offers
from kubeqty.cluster._schema._common import Expression, NodeSelector, NodeTerm
from kubeqty.cluster._schema._kinds import (
    ATTACHMENT,
    CLAIM,
    CSI_DRIVER,
    STORAGE_CAPACITY,
    STORAGE_CLASS,
    VOLUME,
)
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import (
    BOUND,
    SELECTED_NODE,
    ClaimRef,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)
from kubeqty.cluster._store._coverage import coverage
from kubeqty.cluster._store._groups import Groups

_NEW = "new:"  # Starts the name of a volume that a simulation has provisioned
_PROVISIONING = "Provisioning"  # The phase of a claim that a simulation has spent capacity on


class VolumeSource:
    """What one unbound claim can choose from, on each node."""

    def __init__(self, question: Question, wanted: VolumeClaim) -> None:
        self.wanted, self._simulation = wanted, question.simulation
        self.size = size_of(wanted.claim)
        table, selected = self._simulation.table, wanted.claim.marks.get(SELECTED_NODE)
        self.selected = table.every if selected is None else table.mask_of([selected])
        self.volumes = self._volumes() if selected is None else Offers(self._simulation)
        self.with_volumes = self.volumes.nodes(self.size)
        self.provisioned = self._provisioned()
        self.capacities = self._capacities(question)  # None if they set no limit
        self.with_capacity = self.capacities.nodes(self.size) if self.capacities else table.every
        if not is_delayed(wanted.storage):
            self._check_immediate(question)

    @property
    def endless(self) -> Mask:
        """The nodes where any number of such claims get a volume."""
        return 0 if self.capacities else self.provisioned

    @property
    def couples_nodes(self) -> bool:
        """Whether several nodes draw on something that can run out."""
        if self.capacities and self.capacities.shared_reaches(self.size):
            return True
        has_shared_volumes = bool(self.volumes.shared_reaches(self.size))
        return has_shared_volumes and bool(without(self.with_volumes, self.endless))

    def reach_after(self, node: int, volume: str) -> Mask:
        """Where other pods can use the claim, once it has this volume or a new one on this node."""
        if not volume and self._stays_selected():
            return only(node)
        return self._simulation.reached_by(self._volume(node, volume, self.wanted.key).affinity)

    def reserve(self, pod: Pod, node: int, volume: str, capacity: str) -> None:
        """Bind the pod's claim to this volume, or else to a new one from this capacity."""
        simulation, claim, source = self._simulation, self.wanted.claim, self.wanted.source
        key = claim_key(pod, next(v for v in pod.claims.value().volumes if v.name == source.name))
        if not source.claim:
            claim = owned_by(claim, pod)
        if report := simulation.content(STORAGE_CAPACITY, capacity):
            simulation.put(STORAGE_CAPACITY, capacity, after_spending(report, self.size))
        if not volume and self._stays_selected():
            marks = claim.marks | {SELECTED_NODE: simulation.table.names[node]}
            simulation.put(CLAIM, key, claim._replace(marks=marks, phase=_PROVISIONING))
            return

        name, held_by = volume or _NEW + key, ClaimRef(*key.split("/", 1))
        bound = self._volume(node, volume, key)._replace(claim=held_by, phase="Bound")
        simulation.put(VOLUME, name, bound)
        marks = claim.marks | {BOUND: "yes"}
        simulation.put(CLAIM, key, claim._replace(marks=marks, volume_name=name, phase="Bound"))

    def _stays_selected(self) -> bool:
        """The pods that share such a claim must share its node."""
        wanted = self.wanted
        return is_delayed(wanted.storage) and is_for_one_node(wanted.claim) and not wanted.is_own

    def _volumes(self) -> Offers:
        """A volume that waits for this very claim is the only one that it can get."""
        simulation, wanted, claim = self._simulation, self.wanted, self.wanted.claim
        uids = "", simulation.store.uid(CLAIM, wanted.key) if wanted.exists else ""
        waiting = WAITING_VOLUMES.of(simulation.store).get(wanted.key, {})
        for name, volume in sorted(waiting.items()) if wanted.exists or not wanted.is_own else ():
            is_alike = class_of(volume) == (class_of(claim) or "") and could_hold(volume, claim)
            if is_alike and volume.claim and volume.claim.uid in uids:
                offers, reach = Offers(simulation), simulation.reached_by(volume.affinity)
                offers.change((capacity_of(volume), name), reach, is_added=True)
                return offers
        return simulation.tracker(FreeStorage).volumes(claim)

    def _provisioned(self) -> Mask:
        storage = self.wanted.storage
        if storage is None or not provisions(storage):
            return 0
        terms = [
            NodeTerm(tuple(Expression(key, "In", values) for key, values in term.expressions))
            for term in storage.allowed
        ]
        return self._simulation.reached_by(NodeSelector(tuple(terms)) if terms else None)

    def _capacities(self, question: Question) -> Offers | None:
        store, storage, claim = self._simulation.store, self.wanted.storage, self.wanted.claim
        if not (storage and self.provisioned and is_delayed(storage) and self.size):
            return None
        driver = store.content(CSI_DRIVER, storage.provisioner)
        is_reported = driver and driver.reports_capacity and claim.phase != _PROVISIONING
        is_unread = is_reported and coverage(store, STORAGE_CAPACITY).may_hide_some
        if is_unread or coverage(store, CSI_DRIVER).may_hide_some:
            question.doubts.append(Doubt.VOLUMES)
        elif is_reported:
            return self._simulation.tracker(FreeStorage).capacities(class_of(claim) or "")
        return None

    def _check_immediate(self, question: Question) -> None:
        """A controller binds such a claim before the scheduler looks, and so may choose badly."""
        storage, table = self.wanted.storage, self._simulation.table
        reaches = self.volumes.local_nodes(self.size).bit_count()
        reaches += len(self.volumes.shared_reaches(self.size))
        if reaches:
            is_sure = reaches == 1
            self.provisioned &= self.with_volumes
        elif storage and provisions(storage):
            keys = self._known_keys(storage)
            domains = [table.domains(key).count(question.nodes) for key in (ZONE, *keys)]
            is_sure = not (storage.allowed or keys) or max(domains) < 2
        else:
            name = class_of(self.wanted.claim)
            cause = f"its class {name} {'makes none' if storage else 'does not exist'}"
            cause = cause if name else "it has no class"
            raise unusable(self.wanted.name, f"finds no free volume, and {cause}")
        if not is_sure:
            question.doubts.append(Doubt.VOLUMES)

    def _known_keys(self, storage: StorageClass) -> list[str]:
        """The node labels that the volumes of its provisioner are tied to."""
        store, makers = self._simulation.store, {driver_of(storage)}
        for name, other in store.contents(STORAGE_CLASS).items():
            if other.provisioner == storage.provisioner:
                makers.add(f"class {name}")
        return sorted({key for maker, key in _BY_TIE.of(store) if maker in makers})

    def _volume(self, node: int, name: str, key: str) -> PersistentVolume:
        """A new one is taken to be tied to the node's zone, unless its like are tied otherwise."""
        claim, storage = self.wanted.claim, self.wanted.storage
        if name or storage is None:
            return self._simulation.content(VOLUME, name) or PersistentVolume()
        keys = self._known_keys(storage)
        keys = keys or [key for term in storage.allowed for key, _ in term.expressions]
        if not keys and is_delayed(storage) and is_for_one_node(claim):
            keys = [ZONE]
        labels = self._simulation.table.nodes[node].labels
        ties = tuple(Expression(label, "In", (labels[label],)) for label in keys if label in labels)
        return PersistentVolume(
            capacity=claim.requests,
            driver=driver_of(storage),
            handle=key,
            access_modes=claim.access_modes,
            class_name=class_of(claim) or "",
            affinity=NodeSelector((NodeTerm(ties),)) if ties else None,
        )


def release_volumes(simulation: Simulation, pod: Pod, node: int) -> None:
    """Of a pod that has left its node. Its ephemeral volumes are deleted."""
    attachments = attachments_on(simulation, simulation.store, simulation.table.names[node])
    for source in pod.claims.value().volumes:
        key = claim_key(pod, source)
        if (claim := simulation.content(CLAIM, key)) is None:
            continue
        for name, attachment in attachments.items():
            is_its_own = attachment.volume_name == claim.volume_name
            if is_its_own and node not in simulation.users_of(CLAIM_USERS, key):
                simulation.put(ATTACHMENT, name, None)
        if source.template and not source.claim:
            _give_back_capacity(simulation, claim, node)
            fresh = as_admitted(simulation.store, source.template)
            simulation.put(CLAIM, key, owned_by(fresh, pod))


def _give_back_capacity(simulation: Simulation, claim: PersistentVolumeClaim, node: int) -> None:
    name = class_of(claim) or ""
    if is_bound(claim) and name in CAPACITIES.of(simulation.store):
        key = next(simulation.tracker(FreeStorage).capacities(name).at(node, 0), "")
        if report := simulation.content(STORAGE_CAPACITY, key):
            simulation.put(STORAGE_CAPACITY, key, after_spending(report, -size_of(claim)))


def _awaited_claim(key: str, volume: PersistentVolume) -> list[str]:
    claim = volume.claim
    return [f"{claim.namespace}/{claim.name}"] if claim and volume.phase != "Bound" else []


def _ties(key: str, volume: PersistentVolume) -> set[tuple[str, str]]:
    """Its driver and its class, each with the labels that it is tied to."""
    if volume.affinity is None or key.startswith(_NEW):
        return set()
    makers = disk_of(volume)[0] or "no driver", f"class {class_of(volume)}"
    labels = [expression.key for term in volume.affinity.terms for expression in term.expressions]
    return {(maker, label) for maker in makers for label in labels}


WAITING_VOLUMES = Groups(VOLUME, _awaited_claim)
_BY_TIE = Groups(VOLUME, _ties)
