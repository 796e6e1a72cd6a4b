"""Adds nodes until the pods are placed, or no node would help.

Each trial places every pod afresh, with all its nodes present, since a new node can change what a
spread allows elsewhere.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from kubeqty.cluster._questions._planning._new_nodes import (
    NodeTemplate,
    names_in_use,
    once_started,
    own_pods,
    starting_as,
)
from kubeqty.cluster._questions._planning._packing_problem import Offer, PackingProblem
from kubeqty.cluster._scheduling._demand import Demand, largest_first
from kubeqty.cluster._scheduling._session import Outcome, Session, worded
from kubeqty.cluster._schema._records import Node
from kubeqty.cluster._store._store import Store

MOST_NODES = 100_000
MOST_TRIALS = 50

Allotment = dict[int, Counter[str]]  # By a demand's id: how many of its pods each node should take


@dataclass
class Trial:
    new: dict[str, NodeTemplate]  # By the name of each node to add
    idle: dict[str, NodeTemplate]  # Starting nodes that no pod was meant for
    session: Session
    outcomes: list[Outcome]  # In the order of the demands
    usable: list[int]

    @property
    def short(self) -> list[Outcome]:
        """Those that another node might help, in the order in which they are placed."""
        return [
            each
            for each in self.outcomes
            if each.demand.wanted is not None and each.placed < each.admitted
        ]

    @property
    def missing(self) -> int:
        return sum(each.admitted - each.placed for each in self.short)

    def allotment(self) -> Allotment:
        nodes = self.session.scratch.nodes
        return {
            id(each.demand): Counter(
                {nodes[node].key: count for node, count in each.counts.items()}
            )
            for each in self.outcomes
        }

    def cost(self) -> Fraction:
        return sum(
            (Fraction(each.type.cost) * n for each, n in Counter(self.new.values()).items()),
            Fraction(),
        )


class Planner:
    def __init__(
        self, store: Store, templates: list[NodeTemplate], demands: list[Demand], now: float
    ) -> None:
        self._templates, self._demands = templates, demands
        starting = {
            name: template
            for name, node in sorted(store.nodes.items())
            if (template := starting_as(node, templates, now))
        }
        started: list[Node] = [
            once_started(store, store.nodes[name], starting[name]) for name in starting
        ]
        self._store = store.after([*started]) if started else store
        self._down = tuple(
            name for name, node in store.nodes.items() if not node.ready and name not in starting
        )
        self._idle = {
            node.key: starting[node.key]
            for node in started
            if node.schedulable
            and not store.is_uncertain(node)
            and {*node.taints} == {*starting[node.key].taints}
            and len(own_pods(store, node)) == store.pods_on(node.key).footprint.pods
        }
        prospects = [each.node("") for each in templates]
        self._order = largest_first([*store.nodes.values(), *prospects], demands)
        self._ranks = {id(demand): rank for rank, demand in enumerate(self._order)}

    def best(self) -> Trial:
        best = self._attempt(idle_first=True)
        if self._idle and (best.new or best.missing):
            # Idle nodes that an earlier plan bought for these pods are filled as that plan meant.
            best = min(
                best, self._attempt(idle_first=False), key=lambda each: (each.missing, each.cost())
            )
        self._explain(best)
        return best

    def _attempt(self, *, idle_first: bool) -> Trial:
        trial = self._trial({}, self._idle, {})
        for _ in range(MOST_TRIALS):
            fills_idle = idle_first and bool(trial.idle)
            further = self._with_more_nodes(trial, fills_idle) if trial.short else None
            if further and further.missing < trial.missing:
                trial = further
            elif fills_idle and trial.short:
                idle_first = False
            else:
                break
        return self._without_empty_nodes(trial)

    def _trial(
        self, new: dict[str, NodeTemplate], idle: dict[str, NodeTemplate], allotment: Allotment
    ) -> Trial:
        session = Session(self._store, self._down)
        for name, template in new.items():
            session.scratch.add_node(template.node(name))
        indexes = session.scratch.indexes
        usable = [indexes[name] for name in indexes.keys() - idle.keys() - {*self._down}]
        usable.sort()
        outcomes = [session.admit(demand) for demand in self._demands]
        ordered = sorted(outcomes, key=lambda each: self._ranks[id(each.demand)])
        for outcome in ordered:
            if outcome.demand.wanted is None:
                session.place(outcome)
            elif allotted := allotment.get(id(outcome.demand)):
                session.place_as(
                    outcome, {indexes[name]: count for name, count in allotted.items()}
                )
        for outcome in ordered:
            if outcome.demand.wanted is not None and outcome.placed < outcome.admitted:
                session.place(outcome, usable)
        return Trial(new, idle, session, outcomes, usable)

    def _proposal(self, trial: Trial, offers: list[Offer]) -> PackingProblem:
        daemons = [
            each
            for each in trial.outcomes
            if each.demand.wanted is None and not each.demand.refusal
        ]
        return PackingProblem(trial.session.scratch, trial.usable, daemons, offers)

    def _offers(self, trial: Trial, fills_idle: bool) -> list[Offer]:
        idle, bought = Counter(trial.idle.values()), Counter(trial.new.values())
        if fills_idle:
            return [Offer(template, count, 1) for template, count in idle.items()]
        offers = []
        for each in self._templates:
            most, group = each.type.max_nodes, each.type.group_size
            if most is not None:
                most = (most - bought[each]) // group * group + idle[each] // group * group
            offers += [Offer(each, most, group)] * (most != 0)
        return offers

    def _with_more_nodes(self, trial: Trial, fills_idle: bool) -> Trial | None:
        proposal = self._proposal(trial, self._offers(trial, fills_idle))
        runs = proposal.nodes_for(
            sorted(trial.short, key=lambda each: self._ranks[id(each.demand)])
        )
        if not runs:
            return None
        if len(trial.new) + sum(nodes for _, nodes, _ in runs) > MOST_NODES:
            raise ValueError(f"the plan needs more than the limit of {MOST_NODES:,} nodes")
        new, idle, allotment = trial.new.copy(), trial.idle.copy(), trial.allotment()
        used = names_in_use(self._store) | new.keys()
        names = {each: each.names(used) for each in self._templates}
        spare: dict[NodeTemplate, list[str]] = {}
        for name, template in reversed(idle.items()):
            spare.setdefault(template, []).append(name)
        for template, nodes, held in runs:
            for _ in range(nodes):
                if spare.get(template):
                    del idle[name := spare[template].pop()]
                else:
                    new[name := next(names[template])] = template
                for outcome, count in held:
                    allotment[id(outcome.demand)][name] += count
        for template, count in Counter(new.values()).items():
            for _ in range(-count % template.type.group_size):
                new[next(names[template])] = template
        for outcome, counts in proposal.on_present_nodes:
            for node, count in counts.items():
                allotment[id(outcome.demand)][trial.session.scratch.nodes[node].key] += count
        return self._trial(new, idle, allotment)

    def _without_empty_nodes(self, trial: Trial) -> Trial:
        allotment = trial.allotment()
        pods = [allotment[id(each)] for each in self._demands if each.wanted is not None]
        empty: dict[NodeTemplate, list[str]] = {}
        for name in sorted(trial.new.keys() - {name for each in pods for name in each}):
            empty.setdefault(trial.new[name], []).append(name)
        dropped = {
            name
            for each, names in empty.items()
            for name in names[len(names) % each.type.group_size :]
        }
        if not dropped:
            return trial
        kept = {name: each for name, each in trial.new.items() if name not in dropped}
        fewer = self._trial(kept, trial.idle, allotment)
        return fewer if fewer.missing <= trial.missing else trial  # minDomains may need them.

    def _explain(self, trial: Trial) -> None:
        session = trial.session
        for outcome in trial.outcomes:
            session.explain(outcome, session.placer(outcome.demand))
        every = self._proposal(trial, [Offer(each, None, 1) for each in self._templates])
        on_offer = {each.template for each in self._offers(trial, False)}
        for outcome in trial.short:
            refusals = every.refusals(outcome)
            able = [every.offers[probe].template for probe in refusals if not refusals[probe]]
            if not refusals:
                outcome.reason += "; there is no node type to add"
            elif not able:
                tally = Counter(code for each in refusals.values() if each for code in each.codes())
                outcome.reason = f"no node type takes it: {worded(tally)}"
            elif capped := [each.type.name for each in able if each not in on_offer]:
                named = ", ".join(capped[:5] + ["..."] * (len(capped) > 5))
                outcome.reason = f"max_nodes is reached for {named}"
            else:
                outcome.reason += "; and no new node would mend that"
