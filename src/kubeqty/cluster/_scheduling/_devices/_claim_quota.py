"""Where a class serves a request, the scheduler makes a claim, which the quotas must admit."""

from __future__ import annotations

from kubeqty.cluster._rules._admission._quota import Allowance, allowance_of_claims, with_claims
from kubeqty.cluster._rules._devices import extended_charges
from kubeqty.cluster._scheduling._devices._claims import Claim, lacking
from kubeqty.cluster._scheduling._filters._filter import NO_LIMIT, Filter, Refusal, Refusals
from kubeqty.cluster._scheduling._nodes._kernel import Mask
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._quotas import QUOTA, charge_extended, policies_in
from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._records import Pod
from kubeqty.cluster._store._devices import served_resources


def claim_quota(question: Question, claims: list[Claim]) -> list[Filter]:
    resources = [each.source for each in claims if isinstance(each.source, str)]
    found = ClaimQuota(question, resources) if resources else None
    return [found] if found and found.charges else []


class ClaimQuota(Filter):
    couples_nodes = reserves = True

    def __init__(self, question: Question, resources: list[str]) -> None:
        self._simulation, self._pod = simulation, pod = question.simulation, question.pod
        self._quotas = policies_in(simulation, QUOTA, pod.namespace)
        groups: dict[Mask, list[str]] = {simulation.table.every: []}  # By what they have none of
        for name in resources if self._quotas else ():
            without = lacking(simulation, name)
            groups = {
                part: names + more
                for nodes, names in groups.items()
                for part, more in ((nodes & without, [name]), (nodes & ~without, []))
                if part
            }
        self.charges: dict[Mask, Amounts] = {}  # Only on the nodes where a quota counts them
        for nodes, names in groups.items():
            charges = extended_charges(pod, names, served_resources(simulation.store))
            if names and self._allowance(charges).pods is not None:
                self.charges[nodes] = charges

    def refusals(self, among: Mask) -> Refusals:
        found = [(self._allowance(each), nodes & among) for nodes, each in self.charges.items()]
        return [
            (Refusal("device_claim", reason), nodes)
            for (allowed, reason), nodes in found
            if nodes and not allowed
        ]

    def room(self, node: int) -> int:
        return self.total_room(1 << node)

    def total_room(self, nodes: Mask) -> int:
        if nodes & ~sum(self.charges):
            return NO_LIMIT
        rooms = [self._allowance(each).pods for own, each in self.charges.items() if own & nodes]
        return max(filter(None, rooms), default=0)

    def count(self, pod: Pod, node: int, sign: int) -> None:
        for nodes, charges in self.charges.items() if pod is self._pod else ():
            if nodes >> node & 1:
                self._quotas = {
                    name: with_claims(each, charges, sign) for name, each in self._quotas.items()
                }

    def reserve(self, pod: Pod, node: int) -> None:
        charge_extended(self._simulation, pod, node, 1)

    def _allowance(self, charges: Amounts) -> Allowance:
        return allowance_of_claims(self._quotas, charges, "each pod's claim")
