"""Adds nodes, round by round, until the pods are placed or no node would help."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._planning._new_nodes import NodeTemplate, names_in_use
from kubeqty.cluster._questions._planning._packing_problem import Offer, PackingProblem
from kubeqty.cluster._questions._planning._trial import Setting, Trial, try_nodes
from kubeqty.cluster._scheduling._nodes._kernel import kernel
from kubeqty.cluster._scheduling._refusals import worded
from kubeqty.cluster._store._store import Store

MOST_NODES = 100_000
MOST_ROUNDS = 50
MOST_TRIMS = 6
MOST_SETBACKS = 4  # Rounds in a row that place no more. A new node may first unseat spread pods.

Offers = Callable[[Trial], list[Offer]]


class Planner:
    def __init__(
        self, store: Store, templates: list[NodeTemplate], demands: list[Demand], now: float
    ) -> None:
        # In an order of their own, so that the caller's changes nothing.
        self._templates = sorted(templates, key=lambda each: (each.cost, each.type.name))
        self._setting = Setting(store, self._templates, demands, now)
        self._idle = self._setting.idle
        self._has_given_up = False

    def best(self) -> Trial:
        """To find the plan that bought the idle nodes again, it also plans as that one did."""
        start = try_nodes(self._setting, {}, {})
        best = self._with_every_idle_node(self._search(start, self._idle_offers))
        is_capped = any(each.type.max_nodes is not None for each in self._idle.values())
        again: list[Offers] = (
            [self._offers, self._offers_with_idle_as_bought] if is_capped else [self._offers]
        )
        for offers in again if self._idle else ():
            if best.bought or best.short:
                other = self._with_every_idle_node(self._search(start, offers))
                best = min(best, other, key=Trial.rank)
        self._explain(best)
        return best

    def _with_every_idle_node(self, trial: Trial) -> Trial:
        if self._idle.keys() - trial.new.keys():
            trial = try_nodes(self._setting, trial.new | self._idle, trial.allotment())
        return self._search(trial, self._offers)

    def _search(self, trial: Trial, offers: Offers) -> Trial:
        best, setbacks, is_cautious = trial, 0, False
        for _ in range(MOST_ROUNDS):
            further = (
                self._with_more_nodes(trial, offers(trial), is_cautious) if trial.short else None
            )
            if further is None:
                break
            trial = further
            if trial.rank()[0] < best.rank()[0]:
                best, setbacks = trial, 0
            elif (setbacks := setbacks + 1) == MOST_SETBACKS:
                self._has_given_up = True
                break
            is_cautious = is_cautious or setbacks > 0
        else:
            self._has_given_up = True
        best = self._without_empty_nodes(best)
        return self._trimmed(best) if is_cautious else best

    def _idle_offers(self, trial: Trial) -> list[Offer]:
        unused = self._unused(trial)
        return [Offer(each, len(unused[each]), 1) for each in self._templates if unused[each]]

    def _offers(self, trial: Trial, *, counts_idle: bool = False) -> list[Offer]:
        unused, bought, idle = (
            self._unused(trial),
            Counter(trial.bought.values()),
            Counter(self._idle.values()),
        )
        offers = []
        for each in self._templates:
            most, group = each.type.max_nodes, each.type.group_size
            if most is not None:
                most = max(most - bought[each] - (idle[each] if counts_idle else 0), 0)
                most = most // group * group + len(unused[each]) // group * group
            if most != 0:
                offers.append(Offer(each, most, group))
        return offers

    def _offers_with_idle_as_bought(self, trial: Trial) -> list[Offer]:
        """For a caller that has not taken the idle nodes off `max_nodes`."""
        return self._offers(trial, counts_idle=True)

    def _unused(self, trial: Trial) -> dict[NodeTemplate, list[str]]:
        """Idle nodes, with the first last."""
        unused: dict[NodeTemplate, list[str]] = {each: [] for each in self._templates}
        for name, template in reversed(self._idle.items()):
            if name not in trial.new:
                unused[template].append(name)
        return unused

    @contextmanager
    def _problem(self, trial: Trial, offers: list[Offer]) -> Iterator[PackingProblem]:
        mark = trial.simulation.mark()
        yield PackingProblem(trial.simulation, trial.outcomes, offers, self._setting.daemons)
        trial.simulation.undo(mark)

    def _with_more_nodes(
        self, trial: Trial, offers: list[Offer], is_cautious: bool
    ) -> Trial | None:
        if not offers:
            return None
        with self._problem(trial, offers) as problem:
            purchases = problem.purchases(trial.short, trial.usable, is_cautious=is_cautious)
        if not purchases:
            return None
        if len(trial.new) + sum(each.nodes for each in purchases) > MOST_NODES:
            raise ValueError(f"the plan needs more than the limit of {MOST_NODES:,} nodes")
        new, allotment, unused = trial.new.copy(), trial.allotment(), self._unused(trial)
        used = names_in_use(self._setting.store) | new.keys()
        names = {each: each.names(used) for each in self._templates}
        for template, nodes, held in purchases:
            for _ in range(nodes):
                name = unused[template].pop() if unused[template] else next(names[template])
                new[name] = template
                for outcome, count in held:
                    allotment[outcome.demand][name] += count
        for template, count in Counter(new[name] for name in new if name not in self._idle).items():
            for _ in range(-count % template.type.group_size):
                new[next(names[template])] = template
        for outcome, counts in problem.on_present_nodes:
            for node, count in counts.items():
                allotment[outcome.demand][trial.simulation.table.names[node]] += count
        return try_nodes(self._setting, new, allotment)

    def _without_empty_nodes(self, trial: Trial) -> Trial:
        allotment = trial.allotment()
        pods = [allotment[each] for each in self._setting.demands if not each.is_daemon]
        empty: dict[NodeTemplate, list[str]] = {}
        in_use = {name for each in pods for name in each}
        for name, template in trial.bought.items():
            if name not in in_use:
                empty.setdefault(template, []).append(name)
        dropped = {
            name
            for each, names in empty.items()
            for name in names[len(names) % each.type.group_size :]
        }
        if not dropped:
            return trial
        kept = {name: each for name, each in trial.new.items() if name not in dropped}
        return min(
            trial, try_nodes(self._setting, kept, allotment), key=Trial.rank
        )  # minDomains may need them.

    def _trimmed(self, trial: Trial) -> Trial:
        """After setbacks, a plan may have nodes that only make up for other nodes."""
        for _ in range(MOST_TRIMS):
            by_type: dict[NodeTemplate, list[str]] = {}
            for name, template in trial.bought.items():
                by_type.setdefault(template, []).append(name)
            for template in sorted(by_type, key=lambda each: -len(by_type[each]))[:MOST_TRIMS]:
                dropped = by_type[template][-template.type.group_size :]
                kept = {name: each for name, each in trial.new.items() if name not in dropped}
                if (fewer := try_nodes(self._setting, kept, {})).rank() < trial.rank():
                    trial = fewer
                    break
            else:
                break
        return trial

    def _explain(self, trial: Trial) -> None:
        if not trial.short:
            return
        on_offer = {each.template for each in self._offers(trial)}
        with self._problem(trial, [Offer(each, None, 1) for each in self._templates]) as problem:
            for outcome in trial.short:
                refusals, probes = problem.refusals(outcome)
                able = [problem.offers[probe].template for probe in kernel.nodes_in(probes)]
                if not able and (awaited := self._setting.awaited_by(outcome.demand)):
                    outcome.reason = awaited
                elif not self._templates:
                    outcome.reason += "; there is no node type to add"
                elif not able:
                    outcome.reason = f"no node type takes it: {worded(refusals)}"
                elif capped := sorted(each.type.name for each in able if each not in on_offer):
                    more = ", ..." if len(capped) > 5 else ""
                    outcome.reason = f"max_nodes is reached for {', '.join(capped[:5])}{more}"
                elif self._has_given_up:
                    outcome.reason += "; a type takes it, but the search ended with no plan for it"
                else:
                    outcome.reason += "; and no new node would mend that"
