"""Adds nodes, round by round, until the pods are placed or no node would help."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from itertools import islice

from kubeqty.cluster._questions._demand import Demand
from kubeqty.cluster._questions._outcome import Outcome
from kubeqty.cluster._questions._planning._new_nodes import (
    Cap,
    NodeTemplate,
    names_in_use,
    spent_on,
)
from kubeqty.cluster._questions._planning._packing_problem import Offer, PackingProblem, Purchase
from kubeqty.cluster._questions._planning._trial import Setting, Task, Trial, try_nodes
from kubeqty.cluster._rules._admission._common import is_extended
from kubeqty.cluster._rules._devices import device_keys
from kubeqty.cluster._scheduling._filter import NO_LIMIT
from kubeqty.cluster._scheduling._filters._of_the_node import wanted_nodes
from kubeqty.cluster._scheduling._nodes._kernel import first_in, kernel
from kubeqty.cluster._scheduling._refusals import Refusals, worded
from kubeqty.cluster._scheduling._simulation import Simulation

MOST_NODES = 100_000
MOST_ROUNDS = 50
MOST_TRIMS = 6
MOST_SETBACKS = 4  # Rounds in a row that place no more. A new node may first unseat spread pods.
_TOO_MANY_NODES = f"the plan needs more than the limit of {MOST_NODES:,} nodes"
_REACHED = {
    "max_nodes": "max_nodes is reached for ",
    "limit": "the limit is reached for ",
    "backoff": "an order has lately failed for ",
}

Offers = Callable[[Trial], list[Offer]]


def planned(setting: Setting, demands: list[Demand]) -> Trial:
    return _Planner(Task(setting, demands)).best()


class _Planner:
    """The search for one task's nodes."""

    def __init__(self, task: Task) -> None:
        self._task, self._templates, self._idle = task, task.setting.templates, task.idle
        self._has_given_up = False

    def best(self) -> Trial:
        """It tries the idle nodes as they are, and then plans as the plan that bought them did."""
        if self._idle:
            best = try_nodes(self._task, self._idle, {})
            if not best.short:
                return best
        start = try_nodes(self._task, {}, {})
        best = self._with_every_idle_node(self._search(start, self._idle_offers))
        again: list[Offers] = [self._offers] if self._idle else []
        if any(template.caps for template in self._idle.values()):
            again.append(partial(self._offers, counts_idle=True))
        caps = {cap for template in self._templates for cap in template.caps}
        for cap in sorted([cap for cap in caps if cap.cause == "limit"]):
            again.append(partial(self._offers, sparing=cap))
        for offers in again:
            if best.short or (best.bought and self._idle):
                other = self._with_every_idle_node(self._search(start, offers))
                best = min(best, other, key=Trial.rank)
        self._explain(best)
        return best

    def _with_every_idle_node(self, trial: Trial) -> Trial:
        if self._idle.keys() - trial.new.keys():
            trial = try_nodes(self._task, trial.new | self._idle, trial.allotment())
        return self._search(trial, self._offers)

    def _search(self, trial: Trial, offers: Offers) -> Trial:
        best, setbacks, is_cautious = trial, 0, False
        for _ in range(MOST_ROUNDS):
            further = trial.short and self._with_more_nodes(trial, offers(trial), is_cautious)
            if not further:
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
        return [Offer(own, len(unused[own]), 1, own.cost) for own in self._templates if unused[own]]

    def _offers(
        self, trial: Trial, *, counts_idle: bool = False, sparing: Cap | None = None
    ) -> list[Offer]:
        """`counts_idle` is for a caller that has not taken the idle nodes off `max_nodes`.

        With `sparing`, what a type takes of that limit matters far more than its price.
        """
        unused, spent, offers = self._unused(trial), self._spent(trial), []
        spent += spent_on(self._idle.values() if counts_idle else ())
        dearest = max([template.cost for template in self._templates], default=0) or 1
        for template in self._templates:
            group, cost = template.type.group_size, template.cost
            most = template.allowance(spent)[0] + len(unused[template]) // group * group
            if sparing:
                share = Fraction(template.caps.get(sparing, 0), max(sparing.left, 1))
                cost += 10_000 * dearest * share
            if most:
                offers.append(Offer(template, most, group, cost))
        return offers

    def _spent(self, trial: Trial) -> Counter[Cap]:
        return self._task.setting.spent + spent_on(trial.bought.values())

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
        yield PackingProblem(trial.simulation, trial.outcomes, offers, self._task.daemons)
        trial.simulation.undo(mark)

    def _with_more_nodes(
        self, trial: Trial, offers: list[Offer], is_cautious: bool
    ) -> Trial | None:
        if not offers:
            return None
        usable = trial.simulation.usable
        with self._problem(trial, offers) as problem:
            purchases = problem.purchases(trial.short, usable, is_cautious=is_cautious)
        if not purchases:
            return None
        new, allotment, unused = trial.new.copy(), trial.allotment(), self._unused(trial)
        used, spent = names_in_use(self._task.setting.store) | new.keys(), self._spent(trial)
        names = {template: template.names(used) for template in self._templates}
        # Types may share a cap, which the packer does not know.
        purchases.sort(key=Purchase.urgency)
        for template, nodes, held in purchases:
            for _ in range(nodes):
                if not unused[template] and held and template.allowance(spent)[0]:
                    if len(new) + (group := template.type.group_size) > MOST_NODES:
                        raise ValueError(_TOO_MANY_NODES)
                    unused[template] = list(islice(names[template], group))[::-1]
                    new |= dict.fromkeys(reversed(unused[template]), template)
                    spent.update({cap: group * amount for cap, amount in template.caps.items()})
                if not (held and unused[template]):
                    break
                new[name := unused[template].pop()] = template
                for outcome, count in held:
                    allotment[outcome.demand][name] += count
        for outcome, counts in problem.on_present_nodes:
            for node, count in counts.items():
                allotment[outcome.demand][trial.simulation.table.names[node]] += count
        return try_nodes(self._task, new, allotment)

    def _without_empty_nodes(self, trial: Trial) -> Trial:
        allotment = trial.allotment()
        pods = [allotment[each] for each in self._task.demands if not each.is_daemon]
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
        fewer = try_nodes(self._task, kept, allotment)
        return min(trial, fewer, key=Trial.rank)  # minDomains may need them.

    def _trimmed(self, trial: Trial) -> Trial:
        """After setbacks, a plan may have nodes that only make up for other nodes."""
        for _ in range(MOST_TRIMS):
            by_type: dict[NodeTemplate, list[str]] = {}
            for name, template in trial.bought.items():
                by_type.setdefault(template, []).append(name)
            for template in sorted(by_type, key=lambda each: -len(by_type[each]))[:MOST_TRIMS]:
                dropped = by_type[template][-template.type.group_size :]
                kept = {name: each for name, each in trial.new.items() if name not in dropped}
                if (fewer := try_nodes(self._task, kept, {})).rank() < trial.rank():
                    trial = fewer
                    break
            else:
                break
        return trial

    def _explain(self, trial: Trial) -> None:
        if not trial.short:
            return
        spent = self._spent(trial)
        offers = [Offer(template, NO_LIMIT, 1, template.cost) for template in self._templates]
        with self._problem(trial, offers) as problem:
            for outcome in trial.short:
                refusals, probes = problem.refusals(outcome)
                able = [problem.offers[probe].template for probe in kernel.nodes_in(probes)]
                allowances = [template.allowance(spent) for template in able]
                if caps := sorted({cap for most, cap in allowances if cap and not most}):
                    names = [cap.name for cap in caps if cap.cause == caps[0].cause]
                    listed = ", ".join(names[:5]) + (", ..." if names[5:] else "")
                    outcome.cause, outcome.reason = caps[0].cause, _REACHED[caps[0].cause] + listed
                elif not able:
                    self._explain_refusal(trial.simulation, outcome, refusals)
                elif self._has_given_up:
                    outcome.reason += "; a type takes it, but the search ended with no plan for it"
                else:
                    outcome.reason += "; and no new node would mend that"

    def _explain_refusal(
        self, simulation: Simulation, outcome: Outcome, refusals: Refusals
    ) -> None:
        """A starting node whose type is not known may yet report the devices that no type has."""
        pod, starting = outcome.demand.pod, self._task.setting.starting
        listed = {name for own in self._templates for name, room in own.room.items() if room}
        unlisted = [name for name in pod.footprint.requests() if name not in listed]
        claimed = "devices" if device_keys(pod) else ""
        devices = ", ".join(filter(is_extended, unlisted)) or claimed
        untyped = simulation.table.mask_of([name for name in starting if not starting[name]])
        if devices and (nodes := untyped & wanted_nodes(outcome.demand.question(simulation))):
            name = simulation.table.names[first_in(nodes)]
            outcome.reason = f"node {name} is starting, and has yet to report any {devices}"
        elif not self._templates:
            outcome.reason += "; there is no node type to add"
        else:
            outcome.refusals = refusals
            outcome.reason = f"no node type takes it: {worded(refusals)}"
            if unlisted:
                advice = "add it to their type's resources"
                outcome.reason += f"; if new nodes have {unlisted[0]}, {advice}"
