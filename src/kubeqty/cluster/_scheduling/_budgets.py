"""Which disruption budgets cover a pod, and how each stands."""

from collections import deque

from kubeqty.cluster._rules._budgets import Disruptions, has_current_status, worked_out
from kubeqty.cluster._rules._selectors import Label, labels_and_none, matches, telling_labels
from kubeqty.cluster._rules._status import controller_of, is_ready
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._budgets import PodDisruptionBudget
from kubeqty.cluster._schema._kinds import BUDGET
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._groups import Groups


def budgets_of(simulation: Simulation, pod: Pod) -> list[str]:
    """The keys of the budgets that select the pod."""
    groups = _BY_LABEL.of(simulation.store)
    if not groups:
        return []
    labels = pod.labels.value().labels
    return sorted(
        key
        for label in labels_and_none(pod)
        for key, budget in groups.get((pod.namespace, label), {}).items()
        if matches(budget.selector, labels)
    )


def current(simulation: Simulation, key: str) -> PodDisruptionBudget:
    """With the status that its controller has written, or soon will."""
    budget = simulation.content(BUDGET, key) or PodDisruptionBudget()
    if has_current_status(budget) or budget.selector is None:
        return budget
    covered = []
    for pod in simulation.selected(key.partition("/")[0], budget.selector):
        owner = controller_of(pod.labels.value())
        count = sum(simulation.places(pod).values()) if simulation.has_moved(pod) else 1
        if count and not pod.status.terminating:
            covered.append((owner.kind if owner else "", is_healthy(simulation, pod), count))
    return worked_out(budget, covered)


def count_out(simulation: Simulation, pod: Pod) -> None:
    """The pod is about to go with no eviction, and its budgets will miss it."""
    for key in budgets_of(simulation, pod):
        if is_healthy(simulation, pod):
            disruptions = Disruptions(current(simulation, key))
            disruptions.count(-1)
            simulation.put(BUDGET, key, disruptions.budget)


def outdate_budgets(simulation: Simulation, pod: Pod) -> None:
    """The pod's workload changes its scale, so its budgets' status must be worked out again."""
    for key in budgets_of(simulation, pod):
        budget = simulation.content(BUDGET, key)
        if budget and has_current_status(budget):
            blank = budget._replace(observed_generation=0, allowed=0, healthy=0, expected=0)
            simulation.put(BUDGET, key, blank)


def is_healthy(simulation: Simulation, pod: Pod) -> bool:
    """One that the simulation has placed is taken to have become ready."""
    return simulation.has_moved(pod) or (is_ready(pod) and not pod.status.terminating)


def _places(key: str, budget: PodDisruptionBudget) -> list[tuple[str, Label]]:
    if budget.selector is None:
        return []
    return [(key.partition("/")[0], label) for label in telling_labels(budget.selector)]


_BY_LABEL = Groups(BUDGET, _places)


class Evictions:
    """The evictions that a drain asks for. Each waits until its budget allows it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._allowed: list[tuple[Pod, int]] = []  # Each pod with its node
        self._queues: dict[str, deque[tuple[Pod, int]]] = {}  # By budget
        self._budgets: dict[str, Disruptions] = {}
        self._changes: dict[str, int] = {}  # Of each budget's healthy pods, since it last counted
        self._refused: dict[str, str] = {}

    def ask_for(self, pod: Pod, node: int) -> None:
        """Under one budget, the unready pods will go first."""
        simulation, keys = self._simulation, budgets_of(self._simulation, pod)
        for key in keys:
            if key not in self._budgets:
                self._budgets[key] = Disruptions(current(simulation, key))
                self._queues[key] = deque()
        if not keys or is_exempt(simulation, pod):
            self._allowed.append((pod, node))
        elif len(keys) > 1:
            names = ", ".join(keys)
            self._refused[pod.key] = f"no eviction is allowed under several budgets: {names}"
        elif is_healthy(simulation, pod):
            self._queues[keys[0]].append((pod, node))
        else:
            self._queues[keys[0]].appendleft((pod, node))

    def next_wave(self) -> list[tuple[Pod, int]]:
        """Those that may go now. The caller evicts them."""
        simulation, wave, self._allowed = self._simulation, self._allowed, []
        changes, self._changes = self._changes, {}
        for key, change in changes.items():
            self._budgets[key].count(change)
        for key in changes or self._budgets:  # The first wave asks them all.
            queue, budget = self._queues[key], self._budgets[key]
            while queue and budget.take(is_healthy(simulation, queue[0][0])):
                wave.append(queue.popleft())

        if self._budgets:
            for pod, _ in wave:
                self._count(pod, -is_healthy(simulation, pod))
        return wave

    def count_as_ready(self, successor: Pod) -> bool:
        """Returns whether another pod is waiting for that."""
        keys = self._count(successor, 1)
        return any(self._queues[key] for key in keys)

    def finish(self) -> dict[str, str]:
        """Store the budgets' status. Returns why each pod that is left cannot be evicted."""
        for key, budget in self._budgets.items():
            self._simulation.put(BUDGET, key, budget.budget)
            self._refused |= {pod.key: budget.refusal(key) for pod, _ in self._queues[key]}
        return self._refused

    def _count(self, pod: Pod, change: int) -> list[str]:
        keys = budgets_of(self._simulation, pod) if self._budgets else []
        for key in keys:
            self._changes[key] = self._changes.get(key, 0) + change
        return keys


def is_exempt(simulation: Simulation, pod: Pod) -> bool:
    """The API server asks no budget about a pod that has not started, or is already leaving."""
    is_pending = pod.status.phase == "Pending" and not simulation.has_moved(pod)
    return is_pending or pod.status.terminating
