"""What the scheduler counts for a pod. Amounts are in nano-units until they are rounded up.

No map of a record is changed here, so a sum with one term is that term, uncopied.
"""

from __future__ import annotations

from kubeqty._parsing._units import NANOS_PER_SUFFIX
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._pods import Container, ContainerStatus, PodResources, Port
from kubeqty.cluster._schema._records import LANE_LIMIT, Footprint

# The views of a container: which of its maps it gives to a total.
IN_EFFECT = "in effect"  # The highest of its spec and its status.
SPEC = "spec"
ALLOCATED = "allocated"
APPLIED = "applied"

_NOTHING: Amounts = {}
_NANOS_PER_MILLI, _NANOS_PER_UNIT = NANOS_PER_SUFFIX["m"], NANOS_PER_SUFFIX[""]
_BELOW_A_MILLI, _BELOW_A_UNIT = _NANOS_PER_MILLI - 1, _NANOS_PER_UNIT - 1
ASSUMED = {"cpu": 100 * _NANOS_PER_MILLI, "memory": 200 * NANOS_PER_SUFFIX["Mi"]}


def is_sidecar(init_container: Container) -> bool:
    return init_container.restart_policy == "Always"


def is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


class Accounts:
    """One pod under one release's rules. `limits` chooses its limits over its requests."""

    def __init__(self, pod: PodResources, release: Release) -> None:
        self._pod = pod
        self._release, self._compares_totals = release, release.compares_totals
        self._containers, self._init_containers = pod.containers, pod.init_containers
        # For its score alone, the scheduler takes a container with no request to have a small one.
        self.assumes_requests = False
        self._statuses: dict[str, ContainerStatus] = {}
        for status in pod.statuses + pod.init_statuses:
            self._statuses[status.name] = status
        self._infeasible = False
        self.peaks: dict[str, int] | None = None  # If set, it is given the init container of each.
        for condition in pod.conditions:
            if condition.type == "PodResizePending":
                self._infeasible = condition.reason == "Infeasible"
                break

    def total(self, limits: bool) -> Amounts:
        total = _NOTHING
        for view in self.views(limits):
            stated = self.stated_total(view, limits)
            total = _highest(total, stated or self.containers_total(view, limits))
        pod_level = self.pod_level(limits)
        if pod_level:
            total = total | pod_level
        if self._pod.overhead:
            total = total.copy()
            for name, amount in self._pod.overhead.items():
                # A limit that is unset or zero means no limit, and overhead does not make one.
                if not limits or total.get(name):
                    total[name] = total.get(name, 0) + amount
        return total

    def views(self, limits: bool) -> tuple[str, ...]:
        """The pod counts for the highest of its totals under these."""
        if not self._compares_totals:
            return (IN_EFFECT,)
        return (SPEC, APPLIED) if limits else (SPEC, ALLOCATED, APPLIED)

    def stated_total(self, view: str, limits: bool) -> Amounts:
        """The total that the pod's own status gives in place of its containers', if any."""
        if view is IN_EFFECT or view is SPEC:
            return _NOTHING
        applied, allocated = self._pod.applied, self._pod.allocated
        if applied is None:
            return _NOTHING
        if limits:
            return applied.limits
        if not (allocated and applied.requests):
            return _NOTHING
        return allocated if view is ALLOCATED else applied.requests

    def containers_total(self, view: str, limits: bool) -> Amounts:
        """The app containers and sidecars together, or the peak while an init container runs."""
        containers, init_containers = self._containers, self._init_containers
        if len(containers) == 1 and not init_containers:
            return self.given(containers[0], view, limits, False)
        running: Amounts = {}
        peak: Amounts = {}
        for index, container in enumerate(init_containers):
            if is_sidecar(container):
                _add(running, self.given(container, view, limits, False))
                continue
            # What it does not name is held by sidecars alone, and they also run at the end.
            for name, amount in self.given(container, view, limits, True).items():
                held = amount + running[name] if name in running else amount
                if held > peak.get(name, -1):
                    peak[name] = held
                    if self.peaks is not None:
                        self.peaks[name] = index
        for container in containers:
            _add(running, self.given(container, view, limits, False))
        return _highest(running, peak)

    def given(self, container: Container, view: str, limits: bool, runs_once: bool) -> Amounts:
        """What a container holds, which during a resize is not what it asks for."""
        written = container.limits if limits else container.requests
        if self.assumes_requests:
            written = ASSUMED | written
        wanted = _NOTHING if self._infeasible else written
        status = self._statuses.get(container.name)
        applied = None if status is None else status.applied
        if view is IN_EFFECT:
            if status is None or applied is None or runs_once:
                return written
            if limits:
                return _highest(wanted, applied.limits)
            return _highest(_highest(wanted, applied.requests), status.allocated)
        if status is None or view is SPEC:
            return wanted
        if limits:
            return (applied and applied.limits) or wanted
        return (view is APPLIED and applied and applied.requests) or status.allocated or wanted

    def pod_level(self, limits: bool) -> Amounts:
        """The amounts that replace the containers' total."""
        pod = self._pod
        if not pod.requests and not pod.limits:
            return _NOTHING
        written = _pod_level_part(pod.limits if limits else pod.requests)
        if pod.applied is None or not self._release.resizes_pods:
            return written
        status = pod.applied.limits if limits else _highest(pod.applied.requests, pod.allocated)
        highest = status if self._infeasible else _highest(written, status)
        if self._compares_totals:
            applies = written or (limits and _pod_level_part(pod.requests))
            return _pod_level_part(highest) if applies else _NOTHING
        if limits and not status:
            return written
        return {name: highest.get(name, 0) for name in written}


def footprint_of(release: Release, pod: PodResources) -> Footprint:
    """What the pod takes from a node, its slot included."""
    accounts = Accounts(pod, release)
    footprint = Footprint()
    footprint.pods = 1
    footprint.claimants = pod.has_claimed_amounts
    for name, nanos in accounts.total(False).items():
        footprint.set_request(name, _rounded_up(name, nanos))
    for name, nanos in accounts.total(True).items():
        footprint.set_limit(name, _rounded_up(name, nanos))
    footprint.has_host_ports = bool([port for port in ports_in(pod) if port.host_port])
    for container in accounts._containers + accounts._init_containers:
        requests = container.requests
        if "cpu" not in requests or "memory" not in requests:
            _assume_requests(footprint, accounts)
            break
    return footprint


def ports_in(pod: PodResources) -> list[Port]:
    """Of the containers that keep running."""
    running = [*pod.containers, *[each for each in pod.init_containers if is_sidecar(each)]]
    return [port for container in running for port in container.ports]


def _assume_requests(footprint: Footprint, accounts: Accounts) -> None:
    accounts.assumes_requests = True
    total = accounts.total(False)
    cpu = _rounded_up("cpu", total.get("cpu", 0))
    memory = _rounded_up("memory", total.get("memory", 0))
    footprint.assumed_cpu = min(cpu - footprint.request("cpu"), LANE_LIMIT)
    footprint.assumed_memory = min(memory - footprint.request("memory"), LANE_LIMIT)


def rounded_up(amounts: Amounts) -> Amounts:
    """From nano-units to the scheduler's units, sorted by name."""
    return {name: _rounded_up(name, amounts[name]) for name in sorted(amounts)}


def _rounded_up(name: str, nanos: int) -> int:
    if name == "cpu":
        return (nanos + _BELOW_A_MILLI) // _NANOS_PER_MILLI
    return (nanos + _BELOW_A_UNIT) // _NANOS_PER_UNIT


def _add(total: Amounts, amounts: Amounts) -> None:
    for name, amount in amounts.items():
        total[name] = total[name] + amount if name in total else amount


def _highest(first: Amounts, second: Amounts) -> Amounts:
    if first is second or not first:
        return second
    highest = first
    for name, amount in second.items():
        if amount > first.get(name, -1):
            if highest is first:
                highest = first.copy()
            highest[name] = amount
    return highest


def _pod_level_part(amounts: Amounts) -> Amounts:
    return {name: amount for name, amount in amounts.items() if is_pod_level(name)}
