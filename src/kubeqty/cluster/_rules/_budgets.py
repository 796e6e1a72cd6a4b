"""A disruption budget: the status that its controller gives it, and what it lets be evicted."""

from collections.abc import Iterable

from kubeqty.cluster._schema._budgets import PodDisruptionBudget

_WITHOUT_SCALE = ("Job", "DaemonSet", "Node")


def has_current_status(budget: PodDisruptionBudget) -> bool:
    """A manifest has no generation, and its status is absent or all zeros."""
    if _has_failed(budget):
        return True
    if budget.generation:
        return budget.observed_generation >= budget.generation
    return any((budget.observed_generation, budget.allowed, budget.healthy, budget.expected))


def worked_out(
    budget: PodDisruptionBudget, covered: Iterable[tuple[str, bool, int]]
) -> PodDisruptionBudget:
    """`covered` has the kind of controller, the health and the count of pods that are not leaving.

    The state holds no workloads, so the scale is that of the pods that exist.
    """
    pods = list(covered)
    healthy = sum(count for _, is_healthy, count in pods if is_healthy)
    least, most = budget.min_available, budget.max_unavailable
    expected = sum(count for kind, _, count in pods if kind)
    if most is not None:
        desired = max(expected - share_of(most, expected), 0)
    elif least is not None and least.endswith("%"):
        desired = share_of(least, expected)
    elif least is not None:
        expected, desired = sum(count for *_, count in pods), share_of(least, 0)
    else:
        expected = desired = 0
    needs_scale = most is not None or (least or "").endswith("%")
    if needs_scale and any(kind in _WITHOUT_SCALE for kind, *_ in pods):
        expected = desired = 0
    return budget._replace(
        observed_generation=budget.generation or 1,
        allowed=max(healthy - desired, 0) if expected else 0,
        healthy=healthy,
        desired=desired,
        expected=expected,
    )


def share_of(written: str, total: int, *, rounds_up: bool = True) -> int:
    """Of a count, or of a percentage such as "25%"."""
    if not written.endswith("%"):
        return int(written)
    hundredths = int(written[:-1]) * total
    return -(-hundredths // 100) if rounds_up else hundredths // 100


def is_share(written: str) -> bool:
    digits = written.removesuffix("%")
    return digits.isascii() and digits.isdigit() and len(digits) < 11


class Disruptions:
    """One budget, while its pods are evicted and replaced."""

    def __init__(self, budget: PodDisruptionBudget) -> None:
        self._start = self.budget = budget
        self._is_stuck = _has_failed(budget) or not (budget.expected or budget.allowed)
        self._left = budget.allowed

    def take(self, is_healthy: bool) -> bool:
        """Whether one more pod may be evicted before the controller counts again."""
        budget = self.budget
        is_met = budget.healthy >= budget.desired > 0
        if not is_healthy and (is_met or budget.unhealthy_policy == "AlwaysAllow"):
            return True
        self._left -= 1
        return self._left >= 0

    def count(self, change: int) -> None:
        """The controller finds so many more healthy pods."""
        start, healthy = self._start, self.budget.healthy + change
        slack = start.allowed or min(start.healthy - start.desired, 0)
        self._left = 0 if self._is_stuck else max(slack + healthy - start.healthy, 0)
        self.budget = start._replace(healthy=healthy, allowed=self._left)

    def refusal(self, key: str) -> str:
        budget = self.budget
        if self._is_stuck:
            return f"the budget {key} allows no disruption, since it cannot tell its pods' scale"
        return f"the budget {key} needs {budget.desired:,} healthy, and has {budget.healthy:,}"


def _has_failed(budget: PodDisruptionBudget) -> bool:
    return any(each.reason == "SyncFailed" for each in budget.conditions)
