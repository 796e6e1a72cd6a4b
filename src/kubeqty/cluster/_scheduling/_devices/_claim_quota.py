"""Where a class serves a request, the scheduler makes a claim, which the quotas must admit."""

from kubeqty.cluster._rules._admission._quota import Allowance, allowance_of_claims, with_claims
from kubeqty.cluster._rules._devices import extended_charges
from kubeqty.cluster._scheduling._devices._claims import Claim
from kubeqty.cluster._scheduling._filter import NO_LIMIT, Filter, Limiting, Rationed, Reserving
from kubeqty.cluster._scheduling._nodes._kernel import Mask, has, only, without
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._quotas import charge_extended, policies_in
from kubeqty.cluster._scheduling._refusals import Reason, Refusal, Refusals, in_order
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import QUOTA
from kubeqty.cluster._schema._policies import ResourceQuota
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import SERVED_RESOURCES


def claim_quota(question: Question, claims: list[Claim]) -> list[Filter]:
    simulation = question.simulation
    extended = [claim for claim in claims if isinstance(claim.source, str)]
    if not (extended and (quotas := policies_in(simulation, QUOTA, question.pod.namespace))):
        return []

    groups: dict[Mask, list[str]] = {simulation.table.every: []}  # By what they have none of
    for claim in extended:
        lacking, before, groups = claim.made_on(simulation), groups, {}
        for nodes, names in before.items():
            groups |= {nodes & lacking: [*names, claim.name], without(nodes, lacking): names}

    charges: dict[Mask, Amounts] = {}
    for nodes, names in groups.items():
        amounts = extended_charges(question.pod, names, SERVED_RESOURCES.of(simulation.store))
        if nodes and names and _allowance(quotas, amounts).pods is not None:
            charges[nodes] = amounts
    return [ClaimQuota(question, quotas, charges)] if charges else []


class ClaimQuota(Limiting, Reserving, Rationed):
    """The quotas of a namespace, and what they charge for a replica on some sets of nodes."""

    def __init__(
        self, question: Question, quotas: dict[str, ResourceQuota], charges: dict[Mask, Amounts]
    ) -> None:
        self._question, self._quotas, self._charges = question, quotas, charges

    def refusals(self, among: Mask) -> Refusals:
        refusals = []
        for nodes, amounts in self._charges.items():
            allowed, reason = _allowance(self._quotas, amounts)
            if not allowed:
                refusals.append((Refusal(Reason.DEVICE_CLAIM, reason), nodes))
        return in_order(among, refusals)

    def room(self, node: int) -> int:
        return self.total_room(only(node))

    def total_room(self, nodes: Mask) -> int:
        if without(nodes, sum(self._charges)):
            return NO_LIMIT
        charges = [amounts for own, amounts in self._charges.items() if own & nodes]
        return max([_allowance(self._quotas, amounts).pods or 0 for amounts in charges], default=0)

    def count(self, pod: Pod, node: int, count: int) -> None:
        for nodes, amounts in self._charges.items():
            if pod is self._question.pod and has(nodes, node):
                quotas = self._quotas.items()
                self._quotas = {name: with_claims(quota, amounts, count) for name, quota in quotas}

    def reserve(self, pod: Pod, node: int) -> None:
        charge_extended(self._question.simulation, pod, node, 1)


def _allowance(quotas: dict[str, ResourceQuota], charges: Amounts) -> Allowance:
    return allowance_of_claims(quotas, charges, "each pod's claim")
