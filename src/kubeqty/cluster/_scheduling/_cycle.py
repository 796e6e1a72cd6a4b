"""What a pod gives up when it leaves its node."""

from __future__ import annotations

from kubeqty.cluster._rules._admission._quota import volume_charges
from kubeqty.cluster._rules._devices import DEVICE_CLAIM, device_charges, device_key
from kubeqty.cluster._rules._volumes import CLAIM, claim_key, claim_keys, uses_claims
from kubeqty.cluster._scheduling._devices._claims import release_devices, release_extended
from kubeqty.cluster._scheduling._quotas import charge_claims, charge_extended, charge_pods
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._scheduling._volumes._attachments import ATTACHMENT, attachments_on
from kubeqty.cluster._scheduling._volumes._claims import as_admitted
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import ClaimOwner
from kubeqty.cluster._store._devices import served_resources


def evict(simulation: Simulation, pod: Pod, node: int) -> None:
    """Its successor starts with new claims from its templates. Those that it names stay."""
    simulation.remove_pod(pod, node)
    if pod.footprint.other_requests or uses_claims(pod):
        if release_extended(simulation, pod):
            charge_extended(simulation, pod, node, -1)
        release_devices(simulation, pod)
    if not uses_claims(pod):
        return
    attachments = attachments_on(simulation, simulation.table.names[node])
    for volume in pod.claims.value().volumes:
        key = claim_key(pod, volume)
        claim = simulation.content(CLAIM, key)
        for name, each in attachments.items() if claim else ():
            if each.volume_name == claim.volume_name and node not in simulation.users_of(
                claim_keys, key
            ):
                simulation.put(ATTACHMENT, name, None)
        if claim and volume.template and not volume.claim:
            fresh = as_admitted(simulation.store, volume.template)
            simulation.put(
                CLAIM, key, fresh._replace(owners=(ClaimOwner(pod.name, pod.uid, True),))
            )


def delete(simulation: Simulation, pod: Pod) -> None:
    """One of the store's pods, which gets no successor. It gives up its quota too."""
    for node in list(simulation.places(pod)):
        evict(simulation, pod, node)
    simulation.introduce(pod)
    simulation.put("Pod", pod.key, None)
    charge_pods(simulation, pod, -1)
    for volume in pod.claims.value().volumes if uses_claims(pod) else ():
        key = claim_key(pod, volume)
        if key and not volume.claim and (claim := simulation.content(CLAIM, key)):
            simulation.put(CLAIM, key, None)
            charge_claims(simulation, pod.namespace, volume_charges(claim), -1)
    for entry in pod.claims.value().devices if uses_claims(pod) else ():
        key = device_key(pod, entry)
        if entry.template and (claim := simulation.content(DEVICE_CLAIM, key)):
            simulation.put(DEVICE_CLAIM, key, None)
            charges = device_charges(claim.wanted, served_resources(simulation.store))
            charge_claims(simulation, pod.namespace, charges, -1)
