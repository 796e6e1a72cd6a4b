"""What the API server refuses in the fields that decide where a pod goes."""

from collections import Counter
from collections.abc import Iterable

from kubeqty._errors import quote
from kubeqty.cluster._rules._admission._common import Refused, check_known, named
from kubeqty.cluster._rules._releases import Release
from kubeqty.cluster._rules._selectors import (
    LABEL_KEY,
    LABEL_OPERATORS,
    LABEL_VALUE,
    NODE_OPERATORS,
    keys_of,
)
from kubeqty.cluster._rules._taints import EFFECTS
from kubeqty.cluster._schema._common import Expression, NodeSelector, Selector, Toleration
from kubeqty.cluster._schema._pods import Container, PodSections, PodTerm, Spread

_PREEMPTION_POLICIES = ("", "PreemptLowerPriority", "Never")
_HIGHEST_PORT = 65_535


def check_words(pod: PodSections) -> None:
    """Each field that has one of a few fixed words. This raises BadField."""
    constraints, affinity = pod.constraints, pod.constraints.node_affinity
    words: list[tuple[str, str, tuple[str, ...]]] = [
        ("affinity.nodeAffinity", each.operator or "none", NODE_OPERATORS)
        for term in (affinity.terms if affinity else ())
        for each in term.expressions + term.fields
    ]
    for term in constraints.pod_affinity + pod.anti_affinity.terms:
        words += _operators("affinity", term.selector, term.namespace_selector)
    for spread in constraints.spreads:
        where = "topologySpreadConstraints"
        words += _operators(where, spread.selector)
        words.append((where, spread.when_unsatisfiable, ("DoNotSchedule", "ScheduleAnyway")))
        words.append((where, spread.affinity_policy, ("Honor", "Ignore")))
        words.append((where, spread.taints_policy, ("Honor", "Ignore")))
    for container in pod.resources.init_containers:
        words.append(("initContainers", container.restart_policy, ("Always", "OnFailure", "Never")))
    for where, word, known in words:
        check_known(f"spec.{where}", word, known)


def _operators(where: str, *selectors: Selector | None) -> list[tuple[str, str, tuple[str, ...]]]:
    expressions = [each for selector in filter(None, selectors) for each in selector.expressions]
    return [(where, each.operator or "none", LABEL_OPERATORS) for each in expressions]


def check(pod: PodSections, release: Release) -> None:
    constraints = pod.constraints
    _check_labels("labels", pod.labels.labels.items())
    _check_labels("nodeSelector", constraints.node_selector)
    for toleration in constraints.tolerations:
        _check_toleration(toleration, release)
    if constraints.node_affinity is not None:
        _check_node_affinity(constraints.node_affinity)
    for term in constraints.pod_affinity + pod.anti_affinity.terms:
        _check_term(term)
    for spread in constraints.spreads:
        _check_spread(spread)
    repeats = Counter((each.topology_key, each.when_unsatisfiable) for each in constraints.spreads)
    for (key, _), count in repeats.items():
        _need(count == 1, f"two topology spread constraints of one kind have the key {key}")
    # An init container runs alone, and so may repeat a port.
    for together in pod.resources.containers, *zip(pod.resources.init_containers):
        _check_ports(together, constraints.host_network)
    _check_word("preemptionPolicy", constraints.preemption_policy, _PREEMPTION_POLICIES)
    is_gated_and_bound = constraints.gated and pod.binding.node
    _need(not is_gated_and_bound, "a pod with schedulingGates has no nodeName")
    deadline = constraints.deadline
    _need(deadline is None or 0 < deadline < 2**31, "activeDeadlineSeconds is out of range")


def _need(holds: object, rule: str) -> None:
    if not holds:
        raise Refused(rule)


def _check_word(what: str, word: str, known: tuple[str, ...]) -> None:
    choices = ", ".join(filter(None, known))
    _need(word in known, f"{what} is {quote(word)}, which is none of {choices}")


def _check_labels(where: str, labels: Iterable[tuple[str, str]]) -> None:
    for key, value in labels:
        _need(LABEL_KEY.fullmatch(key), f"{where}: {quote(key)} is not a valid label key")
        _need(LABEL_VALUE.fullmatch(value), f"{where}: {quote(value)} is not a valid label value")


def _check_toleration(toleration: Toleration, release: Release) -> None:
    key, operator, value, effect = toleration
    comparisons = ("Gt", "Lt") if release.compares_taints else ()
    _check_word("a toleration's operator", operator, ("", "Equal", "Exists", *comparisons))
    _check_word("a toleration's effect", effect, ("", *EFFECTS))
    _need(key or operator == "Exists", "a toleration with no key needs the operator Exists")
    _need(not value or operator != "Exists", "a toleration with the operator Exists has no value")
    if key:
        _check_labels("tolerations", [(key, "" if operator in comparisons else value)])


def _check_expressions(where: str, expressions: Iterable[Expression]) -> None:
    for key, operator, values in expressions:
        _check_labels(where, [(key, value) for value in values or [""]])
        if operator in ("In", "NotIn"):
            _need(values, f"{where}: {operator} needs values")
        elif operator in ("Gt", "Lt"):
            _need(len(values) == 1, f"{where}: {operator} needs one value")
        else:
            _need(not values, f"{where}: {operator} takes no values")


def _check_selector(where: str, selector: Selector | None) -> None:
    if selector is not None:
        _check_labels(where, selector.labels)
        _check_expressions(where, selector.expressions)


def _check_node_affinity(affinity: NodeSelector) -> None:
    _need(affinity.terms, "required node affinity needs a term")
    for term in affinity.terms:
        _check_expressions("nodeAffinity", term.expressions)
        for key, operator, values in term.fields:
            is_valid = key == "metadata.name" and operator in ("In", "NotIn") and len(values) == 1
            _need(is_valid, "matchFields takes metadata.name, with In or NotIn and one value")


def _check_label_keys(
    where: str, selector: Selector | None, same: tuple[str, ...], different: tuple[str, ...] = ()
) -> None:
    _check_labels(where, [(key, "") for key in same + different])
    _need(selector or not (same or different), f"{where}: matchLabelKeys needs a labelSelector")
    taken = {*keys_of(selector), *different}
    _need(taken.isdisjoint(same), f"{where}: a key of matchLabelKeys stands twice")


def _check_term(term: PodTerm) -> None:
    _need(term.topology_key, "each affinity term needs a topologyKey")
    _check_labels("topologyKey", [(term.topology_key, "")])
    _check_selector("affinity", term.selector)
    _check_selector("namespaceSelector", term.namespace_selector)
    _check_label_keys("affinity", term.selector, term.match_keys, term.mismatch_keys)


def _check_spread(spread: Spread) -> None:
    what = "a topology spread constraint"
    _need(spread.max_skew > 0, f"{what} needs a maxSkew of 1 or more")
    _need(spread.topology_key, f"{what} needs a topologyKey")
    _need(spread.when_unsatisfiable, f"{what} needs whenUnsatisfiable")
    if spread.min_domains is not None:
        _need(spread.min_domains > 0, f"{what} needs a minDomains of 1 or more")
        _need(spread.when_unsatisfiable == "DoNotSchedule", "minDomains needs DoNotSchedule")
    _check_selector(what, spread.selector)
    _check_label_keys(what, spread.selector, spread.match_keys)


def _check_ports(containers: Iterable[Container], on_host_network: bool) -> None:
    taken = set()
    for container in containers:
        for port in container.ports:
            what = f"a port of {named(container)}"
            _check_word(f"the protocol of {what}", port.protocol, ("", "TCP", "UDP", "SCTP"))
            numbers = port.host_port, port.container_port
            in_range = min(numbers) >= 0 and max(numbers) <= _HIGHEST_PORT
            _need(in_range, f"{what} is not between 1 and {_HIGHEST_PORT:,}")
            if on_host_network:
                is_same = port.host_port in (0, port.container_port)
                _need(is_same, f"with hostNetwork, {what} needs a hostPort equal to containerPort")
            if number := port.container_port if on_host_network else port.host_port:
                held = number, port.protocol or "TCP", port.host_ip
                _need(held not in taken, f"the pod asks for host port {number} twice")
                taken.add(held)
