"""One random cluster, and the questions whose yeses are acted on in it.

A question grows with a number. Its edge is the last yes before the first no.
"""

import copy
import random
from itertools import count

from benchmarks.rehearse.workloads import (
    PRICES,
    PRIORITIES,
    amounts_of,
    name_of,
    random_nodes,
    random_pools,
    random_workload,
    requests_of,
)
from tests.cluster.storage import budget

BUDGETS = [{"maxUnavailable": 1}, {"maxUnavailable": "25%"}, {"minAvailable": "50%"}]


class Cluster:
    """Each question gives whether its yes came true, or None if it got no yes."""

    def __init__(self, plane, seed, assume):
        self.plane, self.dice, self.assume = plane, random.Random(seed), assume
        self.names = (f"w{seed}-{number}" for number in count())
        self.pools, self.fullness = random_pools(self.dice), self.dice.uniform(0.6, 0.9)
        plane.clean()
        plane.wanted = {}
        for name, value in PRIORITIES.items():
            plane.apply({"kind": "PriorityClass", "metadata": {"name": name}, "value": value})
        plane.apply(*random_nodes(self.dice, self.pools))

    def fill(self):
        """Add workloads until CPU or memory is as full as it should be, less any that are stuck."""
        plane = self.plane
        plane.drop(plane.stuck())
        for _ in range(2):
            totals, new = plane.state().report()["totals"], []
            whole, used = (
                [each["cpu"], each["memory"] >> 20]
                for each in (totals["allocatable"], totals["requested"])
            )
            while all(
                part < self.fullness * limit for part, limit in zip(used, whole, strict=True)
            ):
                new.append(manifest := self.workload())
                more = [amount * manifest["spec"]["replicas"] for amount in amounts_of(manifest)]
                used = list(map(sum, zip(used, more, strict=True)))
            plane.deploy(new)
            while stuck := plane.stuck():
                plane.drop(stuck)
            for manifest in new:
                # A budget takes minutes to forget a StatefulSet's pod, whose name comes back.
                name = manifest["kind"] == "Deployment" and name_of(manifest)
                if (
                    name in plane.wanted
                    and manifest["spec"]["replicas"] > 1
                    and self.dice.random() < 0.3
                ):
                    plane.apply(budget(name, name, **self.dice.choice(BUDGETS)))
        plane.wait_for_budgets()
        return plane.state()

    def workload(self):
        return random_workload(self.dice, next(self.names), self.pools, sorted(self.plane.wanted))

    def at(self, margin, question, is_yes, most):
        edge = next((size for size in range(most) if not is_yes(question(size))), most) - 1
        if edge < (0 if margin == "edge" else 1):
            return None
        return question(edge if margin == "edge" else int(edge * self.dice.uniform(0.2, 0.7)))

    def deployed(self, margin, question, most):
        state = self.fill()

        def is_calm_yes(manifests):
            placement = state.place(*manifests, assume=self.assume)
            return placement and not placement.evicted

        manifests = self.at(margin, question, is_calm_yes, most)
        if manifests is None:
            return None
        self.plane.deploy(manifests)
        has_come_true = not self.plane.stuck()
        self.plane.drop(list(map(name_of, manifests)))
        return has_come_true

    def place(self, margin):
        smallest = [self.workload() for _ in range(self.dice.randint(2, 5))]
        growth = self.dice.choices(range(len(smallest)), k=300)

        def with_more_pods(size):
            manifests = copy.deepcopy(smallest)
            for number, manifest in enumerate(manifests):
                manifest["spec"]["replicas"] = 1 + growth[:size].count(number)
            return manifests

        return self.deployed(margin, with_more_pods, len(growth))

    def update(self, margin):
        self.fill()
        running = [each for each in self.plane.wanted.values() if each["kind"] == "Deployment"]
        chosen = self.dice.sample(running, min(len(running), self.dice.randint(1, 4)))

        def with_larger_pods(tenths):
            manifests = copy.deepcopy(chosen)
            for manifest in manifests:
                cpu, memory = (amount * (10 + tenths) // 10 for amount in amounts_of(manifest))
                requests_of(manifest).update(cpu=f"{cpu}m", memory=f"{memory}Mi")
                manifest["spec"]["template"]["metadata"]["labels"]["revision"] = "next"
            return manifests

        return self.deployed(margin, with_larger_pods, 60)

    def drain(self, margin):
        state = self.fill()

        def is_yes(nodes):
            return state.drain(*nodes, assume=self.assume)

        order = self.dice.sample(sorted(state.nodes), len(state.nodes))
        order.sort(key=lambda node: not is_yes([node]))
        nodes = self.at(margin, lambda size: order[: size + 1], is_yes, len(order))
        if nodes is None:
            return None
        has_come_true = self.plane.drain(nodes, self.dice)
        self.plane.uncordon(nodes)
        return has_come_true

    def shrink(self, margin):
        """The whole list is followed, so this is the cluster's last question."""
        nodes = self.fill().shrink("label:pool", cost=PRICES, assume=self.assume).remove
        for node in nodes:
            if not self.plane.drain([node], self.dice):
                return False
            self.plane.delete("Node", node)
            self.plane.wait_for_budgets()
        return True if nodes else None
