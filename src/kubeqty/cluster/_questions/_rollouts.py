"""Workloads are rolled out pod by pod, by their controllers' rules. A placed pod is ready."""

from __future__ import annotations

from collections import Counter
from functools import partial

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._doubts import note_split_claims
from kubeqty.cluster._questions._drain import Resident
from kubeqty.cluster._questions._outcome import Outcome, admit, wanted_by
from kubeqty.cluster._questions._scheduler import Scheduler
from kubeqty.cluster._questions._updates import Update, index_of
from kubeqty.cluster._rules._budgets import share_of
from kubeqty.cluster._rules._controllers import is_unready
from kubeqty.cluster._scheduling._budgets import outdate_budgets
from kubeqty.cluster._scheduling._cycle import delete
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._nodes._kernel import kernel, without
from kubeqty.cluster._scheduling._quotas import charge_pods
from kubeqty.cluster._schema._kinds import POD
from kubeqty.cluster._schema._records import Pod

STALLS = "the rollout stalls, since no new pod fits beside the old ones"


def roll_out(scheduler: Scheduler, updates: list[Update], *, at_once: bool) -> list[Controller]:
    """Run the controllers and the scheduler until nothing changes.

    Unless they act `at_once`, each gets as far as it can before the next begins.
    """
    controllers = [_controller_for(scheduler, update) for update in updates]
    # A DaemonSet reaches a node before any other pod does.
    ordered = sorted(controllers, key=lambda controller: not controller.demand.is_daemon)
    if not any(update.old for update in updates):
        for controller in ordered:
            controller.sync()
        scheduler.place_all(pending_of(ordered), scheduler.simulation.nodes)
        return controllers

    turns = [scheduler.by_chance(ordered)] if at_once else [[controller] for controller in ordered]
    while sum([_advance(scheduler, together) for together in turns]):
        pass
    for controller in controllers:
        controller.explain()
    return controllers


def pending_of(controllers: list[Controller]) -> list[Outcome]:
    outcomes = [outcome for each in controllers for outcome in each.copies + each.outcomes]
    return [outcome for outcome in outcomes if outcome.missing]


def _advance(scheduler: Scheduler, controllers: list[Controller]) -> bool:
    """As far as these get by themselves. Returns whether anything changed."""
    has_changed = False
    while True:
        synced = sum([controller.sync() for controller in controllers])
        placed = scheduler.place_all(pending_of(controllers), scheduler.simulation.nodes)
        if not (synced or placed):
            return has_changed
        has_changed = True


def _controller_for(scheduler: Scheduler, update: Update) -> Controller:
    if not update.old or update.parts[0].refusal:
        return Controller(scheduler, update._replace(old=[]))
    kind = update.demand.origin["rollout"]["of"].partition("/")[0]
    return _BY_KIND[kind](scheduler, update)


class Controller:
    """It makes all the pods of a new workload at once."""

    def __init__(self, scheduler: Scheduler, update: Update) -> None:
        self._scheduler, self._simulation = scheduler, scheduler.simulation
        self.demand, self.old = update.demand, update.old.copy()
        wanted = partial(wanted_by, self._simulation)
        self.outcomes = [Outcome(part, wanted(part), admitted=0) for part in update.parts]
        self.copies: list[Outcome] = []  # More pods of the old template

    def sync(self) -> int:
        """Make and delete what it may now. Returns how many pods that was."""
        return sum([outcome.admit(self._simulation, outcome.wanted) for outcome in self.outcomes])

    def explain(self) -> None:
        for outcome in self.outcomes:
            cause = "; ".join(filter(None, (outcome.admission, outcome.reason)))
            if cause and self.is_stalled():
                outcome.admission, outcome.reason = "", f"{STALLS}: {cause}"
                outcome.cause = "rollout"

    def is_stalled(self) -> bool:
        return bool(self.old)

    def _delete(self, pods: list[Pod]) -> int:
        """Those that were preempted have gone already."""
        for pod in pods:
            if pod.key not in self._simulation.replaced(POD):
                delete(self._simulation, pod)
                outdate_budgets(self._simulation, pod)
        return len(pods)

    def _keep_only(self, staying: list[Pod]) -> int:
        kept = set(staying)
        going, self.old = [pod for pod in self.old if pod not in kept], staying
        return self._delete(going)


class _Deployment(Controller):
    """It scales the old ReplicaSet to the new count, and then trades old pods for new ones."""

    def __init__(self, scheduler: Scheduler, update: Update) -> None:
        super().__init__(scheduler, update)
        rollout, wanted = self.demand.origin["rollout"], self.demand.wanted
        self._surge = share_of(rollout["surge"], wanted)
        unavailable = share_of(rollout["unavailable"], wanted, rounds_up=False)
        self._least_available = wanted - (unavailable or int(not self._surge))
        self._next: list[Resident] = []  # The old pods that go next, with the first last
        self._left: dict[Pod, None] = {}  # The state's old pods
        self._size = -1  # Of the old ReplicaSet, once it is scaled

    def sync(self) -> int:
        wanted, new = self.demand.wanted, self.outcomes[0]
        if self._size < 0:
            return self._scale_old_pods(wanted) + 1
        if self._size and not new.doubts:  # An old pod may hold a volume that a new one waits for.
            note_split_claims(self._simulation, [new])
        deleted = self._shrink_to(max(self._least_available - new.placed, 0))
        return deleted + new.admit(self._simulation, min(wanted + self._surge - self._size, wanted))

    def is_stalled(self) -> bool:
        return self._size > 0

    def _scale_old_pods(self, wanted: int) -> int:
        deleted = self._keep_only([pod for pod in self.old if not pod.status.terminating])
        self._left, self._size = dict.fromkeys(self.old), len(self.old)
        if 0 < self._size < wanted and self._least_available > 0:
            pod = self.old[0].copy()
            pod.node = ""
            copies = Demand(self.demand.title, pod, wanted - self._size, is_new=True)
            self.copies.append(admit(self._simulation, copies))
            self._size += self.copies[0].admitted
        return deleted + self._shrink_to(wanted)

    def _shrink_to(self, size: int) -> int:
        count = max(self._size - size, 0)
        self._size -= count
        left = count
        for copies in self.copies:  # Those that have no node go first.
            unborn = min(left, copies.missing)
            charge_pods(self._simulation, copies.demand.pod, -unborn)
            copies.admitted, left = copies.admitted - unborn, left - unborn

        for done in range(left):
            if not self._next:  # A large workload is not ranked again for each pod.
                self._next = self._ranked()[-max(left - done, len(self._left) // 50) :]
            pod, node = self._next.pop()
            if pod in self._left:
                del self._left[pod]
                self._delete([pod])
            else:
                self.copies[0].remove(self._simulation, pod, node)
        return count

    def _ranked(self) -> list[Resident]:
        """A ReplicaSet first deletes unready pods, and then those that share a node with most."""
        simulation = self._simulation
        pods = [(pod, next(iter(simulation.places(pod)), -1)) for pod in self._left]
        for copies in self.copies:
            for pod in copies.made or [copies.demand.pod]:
                pods += [(pod, node) for node in Counter(simulation.places(pod)).elements()]
        crowds = Counter([node for _, node in pods]) + Counter(self.outcomes[0].counts)

        def rank(resident: Resident) -> tuple[bool, int]:
            pod, node = resident
            return node < 0 or (pod in self._left and is_unready(pod)), crowds[node]

        return sorted(self._scheduler.by_chance(pods), key=rank)


class _StatefulSet(Controller):
    """It makes the missing pods, and then replaces one at a time, from the highest ordinal."""

    def __init__(self, scheduler: Scheduler, update: Update) -> None:
        super().__init__(scheduler, update)
        self._by_index = {outcome.demand.first: outcome for outcome in self.outcomes}
        self._started: list[Outcome] | None = None
        self._has_replaced = False

    def sync(self) -> int:
        simulation, index, changes = self._simulation, partial(index_of, self.demand), 0
        if self._started is None:
            replaced = [pod for pod in self.old if index(pod) >= 0 and not pod.status.terminating]
            changes += self._keep_only(sorted(replaced, key=index))
            later = {self._by_index[index(pod)] for pod in self.old}
            self._started = [outcome for outcome in self.outcomes if outcome not in later]

        self._started = [outcome for outcome in self._started if outcome.placed < outcome.wanted]
        if self.old and not self._started:
            self._started = [self._by_index[index(self.old[-1])]]
            changes += self._delete([self.old.pop()])
            self._has_replaced = True
        made = [outcome.admit(simulation, outcome.wanted) for outcome in self._started]
        return changes + sum(made)

    def explain(self) -> None:
        """If only its count may have changed, the pods that run are placed while new ones wait."""
        asks = self.demand.pod.footprint.requests()
        if not self._has_replaced and all(pod.footprint.requests() == asks for pod in self.old):
            for pod in self.old:
                outcome = self._by_index[index_of(self.demand, pod)]
                outcome.counts = self._simulation.places(pod).copy()
                outcome.admitted, outcome.placed = 1, len(outcome.counts)
            self._keep_only([])
        super().explain()


class _DaemonSet(Controller):
    """Each node is replaced by itself. With a surge, the old pod stays until the new one runs."""

    def sync(self) -> int:
        rollout, simulation, new = self.demand.origin["rollout"], self._simulation, self.outcomes[0]
        unavailable, surge = share_of(rollout["unavailable"], 100), share_of(rollout["surge"], 100)
        waiting = 0
        if surge and not unavailable:
            wanted = wanted_nodes(self.demand.question(simulation))
            waiting = without(wanted, kernel.mask_of(new.counts))
        live = [pod for pod in self.old if not pod.status.terminating]
        staying = [pod for pod in live if waiting & kernel.mask_of(simulation.places(pod))]
        return self._keep_only(staying) + super().sync()


_BY_KIND = {"Deployment": _Deployment, "StatefulSet": _StatefulSet, "DaemonSet": _DaemonSet}
