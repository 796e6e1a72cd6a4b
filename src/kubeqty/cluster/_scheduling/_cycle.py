"""The door by which a pod comes or goes, so that its volumes, devices and charges follow it.

Only a pod that has none of those, or that stands in for one during a search, may go round it.
"""

from collections.abc import Callable

from kubeqty.cluster._rules._admission._quota import volume_charges
from kubeqty.cluster._rules._devices import device_charges, device_key
from kubeqty.cluster._rules._volumes import claim_key, uses_claims
from kubeqty.cluster._scheduling._devices._claims import release_devices, release_extended
from kubeqty.cluster._scheduling._filter import Reserving
from kubeqty.cluster._scheduling._placer import Placer
from kubeqty.cluster._scheduling._quotas import charge_claims, charge_extended, charge_pods
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._sources import release_volumes
from kubeqty.cluster._schema._kinds import CLAIM, DEVICE_CLAIM, POD
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import SERVED_RESOURCES


def schedule(placer: Placer, pod_for: Callable[[bool], Pod | None]) -> None:
    """Bind the placer's replicas.

    `pod_for` gives each its own pod. If that is not needed, it may give None for all the rest.
    """
    question, simulation = placer.question, placer.question.simulation
    reserving = [check for check in placer.filters if isinstance(check, Reserving)]
    if reserving:
        placer.verdicts()  # They choose as they count.
    if question.stands_for is not None and placer.placed:
        simulation.take_in(question.stands_for)

    for node, count in placer.counts.items():
        while count and (pod := pod_for(bool(reserving))):
            for check in reserving:
                check.reserve(pod, node)
            simulation.add_pods(pod, node)
            count -= 1
        if count:
            simulation.add_pods(question.pod, node, count)


def unschedule(simulation: Simulation, pod: Pod, node: int) -> None:
    """Its successor starts with new claims from its templates. Those that it names stay."""
    simulation.add_pods(pod, node, -1)
    if pod.footprint.other_requests and release_extended(simulation, pod):
        charge_extended(simulation, pod, node, -1)
    if uses_claims(pod):
        release_devices(simulation, pod)
        release_volumes(simulation, pod, node)


def delete(simulation: Simulation, pod: Pod, node: int | None = None) -> None:
    """It gets no successor, and gives up its quota too. `node` picks one replica of a new pod."""
    for home in list(simulation.places(pod)) if node is None else [node]:
        unschedule(simulation, pod, home)
    if node is None:
        simulation.take_in(pod)
        simulation.put(POD, pod.key, None)
    charge_pods(simulation, pod, -1)
    if not uses_claims(pod):
        return

    for volume in pod.claims.value().volumes:
        key = claim_key(pod, volume)
        if not volume.claim and (claim := simulation.content(CLAIM, key)):
            simulation.put(CLAIM, key, None)
            charge_claims(simulation, pod.namespace, volume_charges(claim), -1)
    for entry in pod.claims.value().devices:
        key = device_key(pod, entry)
        if entry.template and (device_claim := simulation.content(DEVICE_CLAIM, key)):
            simulation.put(DEVICE_CLAIM, key, None)
            charges = device_charges(device_claim.wanted, SERVED_RESOURCES.of(simulation.store))
            charge_claims(simulation, pod.namespace, charges, -1)
