"""A workload that already runs is updated: its old pods give up their room and their quota."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from kubeqty.cluster._questions._demand import Demand, in_parts
from kubeqty.cluster._questions._doubts import note_split_claims
from kubeqty.cluster._questions._outcome import Outcome, store_after
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._rules._budgets import share_of
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._rules._status import workload_of
from kubeqty.cluster._rules._volumes import claim_keys
from kubeqty.cluster._scheduling._budgets import outdate_budgets
from kubeqty.cluster._scheduling._cycle import delete
from kubeqty.cluster._scheduling._nodes._index import BY_NAMESPACE, NO_PODS
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._kinds import CLAIM
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._coverage import may_exist
from kubeqty.cluster._store._store import Store


class Update(NamedTuple):
    demand: Demand
    old: list[Pod]

    @property
    def running(self) -> list[Pod]:
        """Those that stay until a new one is ready. Any beyond the new count go at once."""
        pods = [pod for pod in self.old if pod.node and not pod.status.terminating]
        return pods if self.demand.is_daemon else pods[: self.demand.wanted]

    @property
    def needs_a_surge(self) -> bool:
        rollout, wanted = self.demand.origin["rollout"], self.demand.wanted
        count = len(self.running) if self.demand.is_daemon else wanted
        unavailable = share_of(rollout["unavailable"], count, rounds_up=self.demand.is_daemon)
        is_strict = not unavailable and share_of(rollout["surge"], count) > 0
        return is_strict and bool(self.running) and not self.demand.refusal

    def surge(self) -> Demand:
        """The new pod that must fit beside the old ones. A DaemonSet needs one on each node."""
        return replace(self.demand, wanted=1)

    def stall(self, outcome: Outcome) -> None:
        cause = "; ".join(filter(None, (outcome.admission, outcome.reason)))
        self.demand.is_stalled = True
        self.demand.refusal = (
            f"the rollout stalls, since no new pod fits beside the old ones: {cause}"
        )


class Updates:
    def __init__(self, store: Store, demands: list[Demand]) -> None:
        """It notes in each demand that is an update what that means for it."""
        self.all: list[Update] = []
        self._demands = demands
        running: dict[str, dict[str, list[Pod]]] = {}
        for demand in demands:
            rollout, namespace = demand.origin.get("rollout"), demand.pod.namespace
            if rollout and namespace not in running:
                running[namespace] = _by_workload(
                    list(BY_NAMESPACE.of(store).get(namespace, NO_PODS).pods().values())
                )
            if rollout and (old := running[namespace].pop(rollout["of"], None)):
                demand.old_pods = sum(not pod.status.terminating for pod in old)
                if rollout["keeps_count"] and demand.wanted == 1:
                    demand.wanted = demand.old_pods or 1
                if demand.origin.get("claims") and _has_unread_claims(store, old):
                    demand.doubts.append(Doubt.VOLUMES)  # The new pods would reuse them.
                demand.origin = demand.origin | {"objects": {}}  # Quotas count these already.
                self.all.append(Update(demand, sorted(old, key=lambda pod: pod.key)))

    def while_rolling(self, store: Store) -> Store:
        """Only the old pods that wait for a new one are left. Earlier new workloads have begun."""
        staying = {pod for each in self.all for pod in each.running}
        store = _without(store, [p for each in self.all for p in each.old if p not in staying])
        is_strict = {id(each.demand): each.needs_a_surge for each in self.all}
        last = max(n for n, each in enumerate(self._demands) if is_strict.get(id(each)))
        new = [each for each in self._demands[:last] if each.is_new and id(each) not in is_strict]
        return _with(store, new) if new else store

    def once_rolled_out(self, store: Store, evicted: Iterable[str] = ()) -> Store:
        """An update that is refused leaves its old pods where they are."""
        old = [pod for each in self.all if not each.demand.refusal for pod in each.old]
        return _without(store, [*old, *filter(None, map(store.pods.get, evicted))])

    def try_surges(
        self, store: Store, *, preempts: bool
    ) -> tuple[list[tuple[Update, Outcome]], list[str]]:
        """The updates that would stall, and the pods that the others' first new pods preempt."""
        strict = [each for each in self.all if each.needs_a_surge]
        rolling = self.while_rolling(store) if strict else store
        surges = {id(each): each.surge() for each in strict}
        runs = {key: _run(rolling, surge, False) for key, surge in surges.items()}
        waiting = {key for key, surge in surges.items() if _is_short(runs[key], surge)}
        others = [each for each in self.all if id(each) not in waiting and not each.demand.refusal]
        later = _once_done(rolling, others) if waiting and others else None
        stalled, evicted = [], list[str]()
        for update in strict:
            surge, run = surges[id(update)], runs[id(update)]
            if later and _is_short(run, surge):  # The others may give up some room.
                run = _run(later, surge, False)
            if preempts and _is_short(run, surge):
                run = _run(rolling, surge, True)
            scheduler, outcome = run
            if _is_short(run, surge):
                stalled.append((update, outcome))
            else:
                note_split_claims(scheduler.simulation, [outcome])
                update.demand.doubts += outcome.doubts
                evicted += filter(store.pods.get, scheduler.evicted)
        return stalled, list(dict.fromkeys(evicted))


def _has_unread_claims(store: Store, pods: list[Pod]) -> bool:
    return any(
        not store.content(CLAIM, key) and may_exist(store, CLAIM, key)
        for pod in pods
        for key in claim_keys(pod)
    )


def _run(store: Store, surge: Demand, preempts: bool) -> tuple[Scheduler, Outcome]:
    scheduler = Scheduler(Simulation(store), preempts=preempts)
    return scheduler, scheduler.run([surge])[0]


def _is_short(run: tuple[Scheduler, Outcome], surge: Demand) -> bool:
    return run[1].placed < run[1].wanted


def _once_done(store: Store, updates: list[Update]) -> Store:
    store = _without(store, [pod for each in updates for pod in each.running])
    return _with(store, [each.demand for each in updates])


def _with(store: Store, demands: list[Demand]) -> Store:
    simulation = Simulation(store)
    parts = [part for own in in_parts(simulation, demands) for part in own]
    return store_after(simulation, Scheduler(simulation).run(parts))


def _without(store: Store, pods: list[Pod]) -> Store:
    if not pods:
        return store
    simulation = Simulation(store)
    for pod in dict.fromkeys(pods):
        delete(simulation, pod)
        outdate_budgets(simulation, pod)
    return simulation.store_after([])


def _by_workload(pods: list[Pod]) -> dict[str, list[Pod]]:
    names = {labels: workload_of(labels.value()) for labels in {pod.labels for pod in pods}}
    found: dict[str, list[Pod]] = {}
    for pod in pods:
        found.setdefault(names[pod.labels], []).append(pod)
    return found
