"""How many pods of a demand the ResourceQuotas admit, after those that came before."""

from __future__ import annotations

from typing import Any

from kubeqty.cluster._rules._admission import _quota, policies_in
from kubeqty.cluster._scheduling._demand import Demand
from kubeqty.cluster._schema._changes import Filed
from kubeqty.cluster._store._store import Store


class Quotas:
    """The store's quotas, as the pods of one placement use them up."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_namespace: dict[str, dict[str, Any]] = {}
        self._objects: set[tuple[str, str, str]] = set()

    def allowance(self, demand: Demand) -> _quota.Allowance:
        if demand.refusal:
            return _quota.Allowance(0, demand.refusal)
        quotas = self._of(demand.pod.namespace) if demand.is_new else {}
        for counted_as in self._new_objects(demand) if quotas else ():
            if refusal := _quota.refusal_of_object(quotas, counted_as):
                return _quota.Allowance(0, refusal)
        return _quota.allowance(quotas, demand.pod, self._store.release)

    def charge(self, demand: Demand, count: int) -> None:
        quotas = self._of(demand.pod.namespace) if demand.is_new else {}
        for counted_as in self._new_objects(demand) if quotas else ():
            if _quota.refusal_of_object(quotas, counted_as):
                break
            self._objects.add(
                (demand.pod.namespace, counted_as, demand.origin["objects"][counted_as])
            )
            quotas |= {name: _quota.with_object(each, counted_as) for name, each in quotas.items()}
        for name, quota in quotas.items():
            quotas[name] = _quota.charged(quota, [(demand.pod, count)], self._store.release)

    def changes(self) -> list[Filed]:
        return [
            self._store.filed["ResourceQuota"][f"{namespace}/{name}"]._replace(content=quota)
            for namespace, quotas in self._by_namespace.items()
            for name, quota in quotas.items()
        ]

    def _new_objects(self, demand: Demand) -> list[str]:
        """An object is counted once, however many pod templates it has."""
        objects = demand.origin.get("objects", {}).items()
        return [
            key for key, name in objects if (demand.pod.namespace, key, name) not in self._objects
        ]

    def _of(self, namespace: str) -> dict[str, Any]:
        if namespace not in self._by_namespace:
            self._by_namespace[namespace] = policies_in(
                self._store.filed, "ResourceQuota", namespace
            )
        return self._by_namespace[namespace]
