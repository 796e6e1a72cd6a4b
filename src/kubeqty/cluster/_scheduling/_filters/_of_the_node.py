"""The filters that depend on the node alone. They also decide which nodes a DaemonSet wants."""

from typing import NamedTuple

from kubeqty.cluster._rules._taints import BARRING, CORDON, is_tolerated
from kubeqty.cluster._scheduling._filter import Filter, Fixed
from kubeqty.cluster._scheduling._nodes._kernel import Mask, without
from kubeqty.cluster._scheduling._nodes._selecting import selected_by
from kubeqty.cluster._scheduling._nodes._table import NodeTable
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, refused_by
from kubeqty.cluster._scheduling._simulation import Simulation
from kubeqty.cluster._schema._common import NodeSelector, NodeTerm, Pairs, Toleration

LABELS_READ: tuple[str, ...] = ()  # The keys of the pod's own labels that these filters read

_UNCERTAIN = Refusal(Reason.UNCERTAIN, "uncertain: the node or one of its pods could not be read")
_CORDONED = Refusal(Reason.CORDONED, "cordoned")
_AFFINITY = Refusal(Reason.NODE_AFFINITY, "required node affinity does not match")


class Applicant(NamedTuple):
    """All that these filters may know of a pod. Pods that are alike in it share their verdicts."""

    node_name: str
    skips_scheduler: bool
    tolerations: tuple[Toleration, ...]
    node_selector: Pairs
    node_affinity: NodeSelector | None
    labels: tuple[str | None, ...]

    def label(self, key: str) -> str | None:
        if key not in LABELS_READ:
            raise KeyError(f"add {key} to LABELS_READ, so that it tells pods apart")
        return self.labels[LABELS_READ.index(key)]


def named_nodes(pod: Applicant, table: NodeTable) -> Refusals:
    """If every term names its nodes, the scheduler looks at no other, and so gives this reason."""
    terms = []
    for term in pod.node_affinity.terms if pod.node_affinity else ():
        names = [f for f in term.fields if f.key == "metadata.name" and f.operator == "In"]
        terms.append(NodeTerm((), tuple(names)))
    if not terms or not all(term.fields for term in terms):
        return []
    return [(_AFFINITY, without(table.every, selected_by(table, NodeSelector(tuple(terms)))))]


def cordon(pod: Applicant, table: NodeTable) -> Refusals:
    if is_tolerated(CORDON, pod.tolerations):
        return []
    named = table.mask_of([pod.node_name]) if pod.skips_scheduler else 0
    return [(_CORDONED, without(table.cordoned, named))]


def node_name(pod: Applicant, table: NodeTable) -> Refusals:
    if not pod.node_name:
        return []
    refusal = Refusal(Reason.NODE_NAME, f"the pod's nodeName is {pod.node_name}")
    return [(refusal, without(table.every, table.mask_of([pod.node_name])))]


def taints(pod: Applicant, table: NodeTable) -> Refusals:
    """Each NoSchedule and NoExecute taint must be tolerated. The kubelet checks only NoExecute."""
    effects = ("NoExecute",) if pod.skips_scheduler else BARRING
    refusals = []
    for held, nodes in sorted(table.tainted.items()):
        for taint in held:
            if taint.effect in effects and not is_tolerated(taint, pod.tolerations):
                refusals.append((Refusal(Reason.TAINT, f"untolerated taint {taint}"), nodes))
                break
    return refusals


def node_affinity(pod: Applicant, table: NodeTable) -> Refusals:
    refusals = []
    for key, value in pod.node_selector:
        refusal = Refusal(Reason.NODE_AFFINITY, f"node selector {key}={value} does not match")
        refusals.append((refusal, without(table.every, table.domains(key).mask(value))))
    if pod.node_affinity is not None:
        refusals.append((_AFFINITY, without(table.every, selected_by(table, pod.node_affinity))))
    return refusals


OF_THE_NODE = (named_nodes, cordon, node_name, taints, node_affinity)


def applicant_of(question: Question) -> Applicant:
    constraints, labels = question.constraints, question.pod.labels
    return Applicant(
        question.node_name,
        question.skips_scheduler,
        constraints.tolerations,
        constraints.node_selector,
        constraints.node_affinity,
        tuple([labels.value().labels.get(key) for key in LABELS_READ]),
    )


def wanted_nodes(question: Question) -> Mask:
    """Those that a DaemonSet would send the pod to."""
    refusals = _refusals(applicant_of(question), question.simulation.table)
    return without(question.simulation.nodes, refused_by(refusals))


def certain_nodes(question: Question) -> Filter:
    """These filters, and kubeqty's own: what could not be read might fill the node."""
    return question.simulation.cached(_certain_nodes, applicant_of(question))


def _certain_nodes(simulation: Simulation, pod: Applicant) -> Filter:
    table = simulation.table
    uncertain = table.unread | table.mask_of(bad.node for bad in simulation.store.bad_pods.values())
    return Fixed([(_UNCERTAIN, uncertain), *_refusals(pod, table)])


def _refusals(pod: Applicant, table: NodeTable) -> Refusals:
    return [refusal for check in OF_THE_NODE for refusal in check(pod, table)]
