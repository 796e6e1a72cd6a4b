"""ResourceQuotas: which apply to a pod, what it is charged, and how many more they admit."""

from collections.abc import Iterable
from typing import NamedTuple

from kubeqty._parsing._units import NANOS_PER_UNIT
from kubeqty.cluster._rules._accounting import Accounts
from kubeqty.cluster._rules._admission._common import STANDARD_RESOURCES, is_extended, named, shown
from kubeqty.cluster._rules._devices import BY_CLASS
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._rules._selectors import holds
from kubeqty.cluster._rules._volumes import class_of, size_of
from kubeqty.cluster._schema._common import Amounts, Expression
from kubeqty.cluster._schema._pods import PodResources
from kubeqty.cluster._schema._policies import ResourceQuota, Scope
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._schema._storage import PersistentVolumeClaim

_COUNTS = ("pods", "count/pods")


class Allowance(NamedTuple):
    pods: int | None  # None if no quota limits it.
    reason: str  # Why not more


def allowance(
    quotas: dict[str, ResourceQuota], pod: Pod, release: Release, claimed: Amounts
) -> Allowance:
    """`claimed` is what the claims that are made for each replica are charged."""
    applying = {name for name, quota in quotas.items() if _applies(quota, pod)}
    for name, quota in quotas.items():
        for key in quota.hard if name in applying else ():
            if lack := _lack(key, quota, pod.resources.value()):
                return Allowance(0, f"quota {name}: {lack}")
    charges = _charges(pod, release) if applying else {}
    found = [_times(name, quotas[name], charges, "each pod") for name in sorted(applying)]
    # A pod's request and its claim may be charged to the same key.
    both = {key: charges.get(key, 0) + amount for key, amount in claimed.items()}
    return _least([*found, allowance_of_claims(quotas, both, "each pod")])


def refusal_of_successor(
    quotas: dict[str, ResourceQuota], pod: Pod, release: Release, *, gets_defaults: bool
) -> str:
    """It takes over the pod's charges, so only a quota that came or shrank since can refuse it."""
    for name, quota in quotas.items():
        if not _applies(quota, pod):
            continue
        for key in () if gets_defaults else quota.hard:
            if lack := _lack(key, quota, pod.resources.value()):
                return f"quota {name}: {lack}"
        if any(quota.used.get(key, 0) > hard for key, hard in quota.hard.items()):
            without = charged(quota, [(pod, -1)], release)
            found = _times(name, without, _charges(pod, release), "each pod")
            if found and not found.pods:
                return found.reason
    return ""


def allowance_of_claims(quotas: dict[str, ResourceQuota], charges: Amounts, who: str) -> Allowance:
    return _least([_times(name, each, charges, who) for name, each in _unscoped(quotas)])


def refusal_of_claim(quotas: dict[str, ResourceQuota], charges: Amounts, name: str) -> str:
    allowed, reason = allowance_of_claims(quotas, charges, f"the claim {name}")
    return reason if allowed == 0 else ""


def _least(found: list[Allowance | None]) -> Allowance:
    limited = [each for each in found if each and each.pods is not None]
    return min(limited, default=Allowance(None, ""), key=lambda each: each.pods or 0)


def with_claims(quota: ResourceQuota, charges: Amounts, count: int) -> ResourceQuota:
    keys = () if quota.scopes or quota.selector else charges.keys() & quota.used.keys()
    charged = {key: quota.used[key] + count * charges[key] for key in keys}
    return quota._replace(used=quota.used | charged)


def volume_charges(claim: PersistentVolumeClaim) -> Amounts:
    charges = {"persistentvolumeclaims": NANOS_PER_UNIT, "requests.storage": size_of(claim)}
    if name := class_of(claim):
        charges |= {f"{name}.storageclass.storage.k8s.io/{key}": n for key, n in charges.items()}
    return charges | {"count/persistentvolumeclaims": NANOS_PER_UNIT}


def _unscoped(quotas: dict[str, ResourceQuota]) -> list[tuple[str, ResourceQuota]]:
    """A quota with scopes counts only pods."""
    return [(name, each) for name, each in quotas.items() if not (each.scopes or each.selector)]


def _times(name: str, quota: ResourceQuota, charges: Amounts, who: str) -> Allowance | None:
    """How many times the quota admits these charges. None is any number."""
    least = None
    for key, hard in quota.hard.items():
        if charge := charges.get(key):
            left = max(hard - quota.used.get(key, hard), 0)
            if least is None or left // charge < (least.pods or 0):
                resource = "memory" if key.endswith(".storage") else _resource_of(key)
                has, of, asks = (shown(resource, each) for each in (left, hard, charge))
                reason = f"quota {name}: {has} of {of} {key} left, and {who} asks for {asks}"
                least = Allowance(left // charge, reason)
    return least


def refusal_of_object(quotas: dict[str, ResourceQuota], counted_as: str) -> str:
    for name, quota in quotas.items():
        for key in _keys_of_object(quota, counted_as):
            if quota.used.get(key, quota.hard[key]) + NANOS_PER_UNIT > quota.hard[key]:
                return f"quota {name}: none of {shown('', quota.hard[key])} {key} is left"
    return ""


def with_object(quota: ResourceQuota, counted_as: str) -> ResourceQuota:
    keys = _keys_of_object(quota, counted_as)
    return quota._replace(used=quota.used | {key: quota.used[key] + NANOS_PER_UNIT for key in keys})


def _keys_of_object(quota: ResourceQuota, counted_as: str) -> set[str]:
    keys = {counted_as, counted_as.removeprefix("count/")}
    return set() if quota.scopes or quota.selector else keys & quota.hard.keys()


def charged(
    quota: ResourceQuota, pods: Iterable[tuple[Pod, int]], release: Release
) -> ResourceQuota:
    """The quota once it has admitted so many of each pod."""
    used = dict(quota.used)
    for pod, count in pods:
        if _applies(quota, pod):
            for key, charge in _charges(pod, release).items():
                if key in used:
                    used[key] += count * charge
    return quota._replace(used=used)


def enforced(
    quota: ResourceQuota, pods: Iterable[tuple[Pod, int]], release: Release
) -> ResourceQuota:
    """A manifest, with the status that the quota controller would give it."""
    empty = quota._replace(hard=quota.wanted, used=dict.fromkeys(quota.wanted, 0))
    return charged(empty, pods, release)


def _resource_of(key: str) -> str:
    return key.removeprefix("requests.").removeprefix("limits.")


def _is_for_pods(key: str) -> bool:
    resource = _resource_of(key)
    if key in _COUNTS or resource in STANDARD_RESOURCES:
        return True
    if resource.startswith("hugepages-"):
        return not key.startswith("limits.")
    return key.startswith("requests.") and (is_extended(resource) or resource.startswith(BY_CLASS))


def _charges(pod: Pod, release: Release) -> Amounts:
    accounts = Accounts(pod.resources.value(), release)
    charges = dict.fromkeys(_COUNTS, NANOS_PER_UNIT)
    for name, amount in accounts.total(False).items():
        charges |= {f"requests.{name}": amount} | ({} if name in _COUNTS else {name: amount})
    charges |= {f"limits.{name}": amount for name, amount in accounts.total(True).items()}
    return {key: amount for key, amount in charges.items() if _is_for_pods(key)}


def _lack(key: str, quota: ResourceQuota, pod: PodResources) -> str:
    """What refuses every such pod, however much is left."""
    resource = _resource_of(key)
    if resource in ("cpu", "memory") and not (pod.requests or pod.limits):
        for container in pod.init_containers + pod.containers:
            stated = container.limits if key.startswith("limits.") else container.requests
            if resource not in stated:
                return f"each container must specify {key}, and {named(container)} does not"
    if _is_for_pods(key) and key not in quota.used:
        return f"its status does not say how much {key} is used"
    return ""


def _applies(quota: ResourceQuota, pod: Pod) -> bool:
    scopes = [*(Scope(name, "Exists") for name in quota.scopes), *quota.selector]
    return all(_is_in_scope(scope, pod) for scope in scopes)


def _is_in_scope(scope: Scope, pod: Pod) -> bool:
    constraints = pod.constraints.value()
    match scope.name:
        case "Terminating" | "NotTerminating":
            return (constraints.deadline is not None) == (scope.name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return _is_best_effort(pod.resources.value()) == (scope.name == "BestEffort")
        case "PriorityClass":
            expression = Expression("", scope.operator, scope.values)
            return holds(expression, constraints.priority_class or None)
        case "CrossNamespacePodAffinity":
            terms = constraints.pod_affinity + pod.anti_affinity.value().terms
            is_preferred = any(map(any, constraints.likes + constraints.dislikes))
            return is_preferred or any(term.namespaces or term.namespace_selector for term in terms)
    return False


def _is_best_effort(pod: PodResources) -> bool:
    holders = [pod] if pod.requests or pod.limits else pod.containers + pod.init_containers
    stated = [amounts for holder in holders for amounts in (holder.requests, holder.limits)]
    return not any(amounts.get("cpu") or amounts.get("memory") for amounts in stated)
