"""kubeqty fit"""

import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import click

from kubeqty import Resources
from kubeqty._cli import _data, _doubts, _inputs, _options
from kubeqty._cli._terminal import amount, counted, listed, printable, show, wrapped
from kubeqty.cluster import ClusterFit, ClusterState, Preemption, Workload, pod_requests

MOST_NODES_LISTED = 20
MOST_REASONS = 8

_FIELDS = tuple(each.name for each in fields(ClusterFit))


class _Answer(NamedTuple):
    name: str
    wanted: int
    requests: Resources
    found: ClusterFit
    notes: list[str]

    @property
    def fits(self) -> bool:
        return self.found.replicas >= max(self.wanted, 1)  # Scaled to zero, it asks if one would.

    def as_data(self) -> dict[str, Any]:
        entry = {"name": self.name, "fits": self.fits and bool(self.found)}
        return entry | {"wanted": self.wanted, "notes": self.notes} | as_data(self.found)


@click.command()
@click.argument("amounts", metavar="[NAME=AMOUNT]...", nargs=-1)
@_options.manifests
@click.option(
    "--replicas", type=click.IntRange(min=0), metavar="N", help="[default: the manifest's, or 1]"
)
@_options.namespace
@_options.tolerate
@_options.assume
@click.option("--all-nodes", is_flag=True, help="List every node, however many there are.")
@_options.state
@_options.output()
@_options.cluster
def fit(
    amounts: tuple[str, ...],
    manifests: tuple[str, ...],
    replicas: int | None,
    namespace: str | None,
    tolerate: tuple[str, ...],
    assume: tuple[str, ...],
    all_nodes: bool,
    files: tuple[str, ...],
    output: str,
    **source: Any,
) -> int:
    """Say where a demand fits, and why not elsewhere.

    With no --state, read the live cluster. Each workload is checked alone; `place` checks them
    together. Amounts stand for a pod that tolerates only the taints of the devices it asks for.

    \b
    kubeqty fit cpu=2 memory=8Gi --replicas 3
    kubeqty fit -f deployment.yaml --state nodes.json --state pods.json
    """
    if bool(amounts) == bool(manifests):
        raise click.UsageError(
            "give either NAME=AMOUNT or -f MANIFEST, and --state before each file"
        )
    _inputs.check_one_reads_standard_input(*manifests, *files)
    workloads, demand = _inputs.workloads_in(manifests), _demand(amounts)
    policies = _doubts.policies_for(workloads) | {"budgets"}
    policies |= {"devices"} if any("/" in name for name in demand) else set()
    state = _inputs.read_cluster(files, source, policies=policies)
    how: dict[str, Any] = {"namespace": namespace, "tolerate": tolerate, "assume": assume}
    answers = [_answer(state, each, replicas, how) for each in workloads]
    if amounts:
        found = state.fit(demand, **how)
        wanted = 1 if replicas is None else replicas
        answers = [_Answer(" ".join(amounts), wanted, demand, found, [])]
    _inputs.mention_unknown_resources(state, [each.requests for each in answers])
    is_yes, doubts = all(each.fits for each in answers), any(a.found.unchecked for a in answers)
    if output in _data.FORMS:
        entries = [answer.as_data() for answer in answers]
        show([_data.text_of({"fits": is_yes and not doubts, "workloads": entries}, output)])
    else:
        show([line for each in answers for line in ("", *_lines(each, all_nodes))][1:])
    return _doubts.status(is_yes, doubts)


def _demand(amounts: Sequence[str]) -> Resources:
    written: dict[str, str] = {}
    for each in amounts:
        name, equals, value = each.partition("=")
        if not name or not equals:
            hint = "a manifest goes after -f, and each state file after its own --state"
            raise ValueError(f"{reprlib.repr(each)} is not NAME=AMOUNT; {hint}")
        if name in written:
            raise ValueError(f"{reprlib.repr(name)} is given twice")
        written[name] = value
    demand = Resources(written)
    _inputs.mention_few_bytes("the demand", demand.to_scheduler_units())
    return demand


def _answer(state: ClusterState, workload: Workload, replicas: int | None, how: Any) -> _Answer:
    found, notes = state.fit(workload, **how), [workload.note] if workload.note else []
    wanted = workload.replicas if replicas is None else replicas
    if wanted is None:
        wanted = state.place(workload, **how).workloads[0].wanted
    elif 0 < found.replicas < wanted and "limits" not in [*found.unchecked, *how["assume"]]:
        (placed,) = state.place(replace(workload, replicas=wanted), **how).workloads
        notes += [placed.reason] if placed.reason else []
    return _Answer(workload.name, wanted, pod_requests(workload), found, notes)


def _lines(answer: _Answer, all_nodes: bool) -> Iterator[str]:
    found = answer.found
    outcomes = {node: f"takes {count}" for node, count in found.nodes.items()} | found.rejected
    verdict = "does not fit" if not answer.fits else "may fit" if found.unchecked else "fits"
    yield printable(
        f"{answer.name} {verdict}: "
        f"{counted(answer.wanted, 'replica')} wanted, room for {found.replicas:,} "
        f"on {len(found.nodes):,} of {counted(len(outcomes), 'node')}"
    )
    if all_nodes or len(outcomes) <= MOST_NODES_LISTED:
        room = max(map(len, outcomes), default=0)
        yield from (printable(f"  {node:<{room}}  {outcome}") for node, outcome in outcomes.items())
    else:
        yield from tally(found)
        if roomiest := Counter(found.nodes).most_common(3):
            yield from wrapped(f"Most room: {', '.join(f'{n} takes {c:,}' for n, c in roomiest)}")
        yield "--all-nodes lists every node."
    if found.nearest and not answer.fits:
        yield from wrapped(f"Nearest miss: {remedy(*found.nearest)}")
    if found.preemption:
        yield from wrapped(f"By preemption: {eviction(found.preemption)}")
    for note in answer.notes:
        yield from wrapped(f"Note: {note}")
    yield from _doubts.lines(found.unchecked, answer.requests)


def tally(found: ClusterFit) -> Iterator[str]:
    """How many nodes refuse the next replica for each reason. One node may lack several things."""
    for reason, count in list(found.tally.items())[:MOST_REASONS]:
        yield printable(f"  {counted(count, 'node'):>11}: {reason}")
    if len(found.tally) > MOST_REASONS:
        yield f"  and {counted(len(found.tally) - MOST_REASONS, 'rarer reason')}"


def eviction(choice: Preemption) -> str:
    return f"it gets {choice.node} once the scheduler has evicted {listed(choice.victims)}"


def remedy(node: str, lacks: Resources) -> str:
    """As in "500m less cpu fits node-7"."""
    less = [
        "a free pod slot" if name == "pods" else f"{amount(name, count)} less {name}"
        for name, count in lacks.to_scheduler_units().items()
    ]
    return f"{' and '.join(less)} fits {node}"


def as_data(found: ClusterFit, keys: Iterable[str] = _FIELDS) -> dict[str, object]:
    """Its tally is by code, which a program can rely on."""
    node, lacks = found.nearest or ("", Resources())
    return {key: getattr(found, key) for key in keys} | {
        "tally": Counter(code for codes in found.reasons.values() for code in codes),
        "preemption": found.preemption and vars(found.preemption),
        "nearest": {"node": node, "lacks": lacks.to_scheduler_units()} if node else None,
    }
