"""The ResourceQuotas of one namespace, as a simulation's pods use them up."""

from __future__ import annotations

from collections.abc import Mapping

from kubeqty.cluster._rules._admission import _quota, policies_in
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._policies import ResourceQuota
from kubeqty.cluster._schema._records import Pod

_COUNTED = "counted by quotas"


class Quotas:
    def __init__(self, simulation: Simulation, pod: Pod, objects: Mapping[str, str]) -> None:
        """`objects` are the pod's workload and its like: a quota's key for each, and its name."""
        self._simulation, self._pod = simulation, pod
        self._quotas: dict[str, ResourceQuota] = {
            name: simulation.content("ResourceQuota", f"{pod.namespace}/{name}")
            for name in policies_in(simulation.store.filed, "ResourceQuota", pod.namespace)
        }
        # An object is counted once, however many pod templates it has.
        keys = {
            counted_as: f"{pod.namespace}/{counted_as}/{name}"
            for counted_as, name in objects.items()
        }
        self._objects = {
            each: key for each, key in keys.items() if not simulation.content(_COUNTED, key)
        }

    def allowance(self) -> _quota.Allowance:
        for counted_as in self._objects:
            if refusal := _quota.refusal_of_object(self._quotas, counted_as):
                return _quota.Allowance(0, refusal)
        return _quota.allowance(self._quotas, self._pod, self._simulation.store.release)

    def charge(self, count: int) -> None:
        simulation, quotas = self._simulation, self._quotas
        for counted_as, key in self._objects.items() if quotas else ():
            if _quota.refusal_of_object(quotas, counted_as):
                break
            simulation.put(_COUNTED, key, True)
            quotas = {name: _quota.with_object(each, counted_as) for name, each in quotas.items()}
        for name, quota in quotas.items():
            charged = _quota.charged(quota, [(self._pod, count)], simulation.store.release)
            simulation.put("ResourceQuota", f"{self._pod.namespace}/{name}", charged)
