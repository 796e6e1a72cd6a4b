"""kubeqty place, and kubeqty plan"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from kubeqty._cli import _inputs, _options
from kubeqty._cli._table import Column, lines_of, text_column, width_of
from kubeqty._cli._terminal import (
    NO,
    YES,
    counted,
    screen_width,
    show,
    show_json,
    unchecked,
    wrapped,
)
from kubeqty.cluster import Placed, Placement, Plan, Workload, read_node_types
from kubeqty.packing import NodeType

MOST_NAMED = 8
_NOT_MONEY = "Prices follow the nodes' size, and are not money. --types FILE takes real ones."


@click.command(context_settings={"allow_extra_args": True})
@_options.manifests
@click.option(
    "--drain", multiple=True, metavar="NODE", help="Empty this node first; may be repeated."
)
@_options.namespace
@_options.tolerate
@_options.state
@_options.output()
@_options.cluster
def place(
    manifests: tuple[str, ...],
    drain: tuple[str, ...],
    namespace: str | None,
    tolerate: tuple[str, ...],
    files: tuple[str, ...],
    output: str,
    **source: Any,
) -> int:
    """Say whether workloads can all be deployed together, or nodes drained.

    With no --state, read the live cluster. Nothing in it is changed.

    \b
    helm template ./chart | kubeqty place -f - -n team-a
    kubeqty place --drain node-1 --drain node-2
    """
    if not (manifests or drain) or click.get_current_context().args:
        raise click.UsageError("give -f MANIFEST or --drain NODE, and --state before each file")
    _inputs.check_one_reads_standard_input(*manifests, *files)
    workloads = _inputs.workloads_in(manifests)
    state = _inputs.read_cluster(files, source, policies=True)
    steps = [state.drain(*drain)] if drain else []
    if workloads:
        before = steps[0].state if steps else state
        steps.append(before.place(*workloads, namespace=namespace, tolerate=tolerate))
    whole = Placement(
        [each for step in steps for each in step.workloads],
        list(dict.fromkeys(name for step in steps for name in step.unchecked)),
        steps[0].lost,
    )
    _inputs.mention_unknown_resources(state, [each.requests for each in whole.workloads])
    if output == "json":
        show_json(_as_data(whole, workloads))
    else:
        show([_verdict(whole), *_table(whole.workloads), *_remarks(whole, workloads)])
    return YES if whole else NO


@click.command()
@click.option("--by", metavar="label:KEY", help="Copy a type from each pool that this label names.")
@click.option("--types", metavar="FILE", help="A YAML or JSON list of node types.")
@_options.manifests
@_options.namespace
@_options.state
@_options.output()
@_options.cluster
def plan(
    by: str | None,
    types: str | None,
    manifests: tuple[str, ...],
    namespace: str | None,
    files: tuple[str, ...],
    output: str,
    **source: Any,
) -> int:
    """Say which nodes to add for the pending pods, and for any manifests.

    With no --state, read the live cluster. Nothing in it is changed. The exit status is 1 if any
    pod would stay pending.

    \b
    kubeqty plan --by label:cloud.google.com/gke-nodepool
    kubeqty plan --types node-types.yaml -f job.yaml
    """
    if (by is None) == (types is None):
        raise click.UsageError("give either --by label:KEY or --types FILE")
    _inputs.check_one_reads_standard_input(*manifests, *files, types)
    workloads = _inputs.workloads_in(manifests)
    node_types = [] if types is None else read_node_types(_inputs.source_of(types))
    state = _inputs.read_cluster(files, source, policies=True)
    if by is not None and not (node_types := state.node_types(by)):
        raise ValueError("there is no node type to add; a label's key includes its prefix")
    made = state.plan(node_types, *workloads, namespace=namespace)
    short = [each for each in made.placement.workloads if each.placed < each.wanted]
    _inputs.mention_unknown_resources(state, [each.requests for each in short])
    if output == "json":
        entry = {"add": made.add, "cost": f"{made.cost:f}", "nodes": made.nodes}
        show_json(
            entry | {"cost_note": _NOT_MONEY if by else ""} | _as_data(made.placement, workloads)
        )
    else:
        lines = [*_purchases(made, node_types), *[_NOT_MONEY] * bool(by and made.add), ""]
        show(
            [*lines, _verdict(made.placement), *_table(short), *_remarks(made.placement, workloads)]
        )
    return YES if made.placement else NO


def _purchases(made: Plan, node_types: list[NodeType]) -> Iterator[str]:
    if not made.add:
        yield "Add no nodes."
        return
    yield f"Add {counted(len(made.nodes), 'node')}, at a cost of {made.cost:,f}."
    takes: dict[str, Counter[str]] = {name: Counter() for name in made.add}
    for workload in made.placement.workloads:
        for node, count in workload.nodes.items():
            if node in made.nodes:
                takes[made.nodes[node]][workload.name] += count
    prices = {each.name: each.cost for each in node_types}
    for name, count in made.add.items():
        yield from wrapped(f"{count:,} x {name}, at {prices[name]:,f} each, for:", "  ")
        for workload_name, pods in takes[name].most_common(MOST_NAMED):
            yield from wrapped(f"{counted(pods, 'pod')} of {workload_name}", "      ")
        if len(takes[name]) > MOST_NAMED:
            yield f"      and {counted(len(takes[name]) - MOST_NAMED, 'more workload')}"


def _verdict(placement: Placement) -> str:
    wanted = sum(each.wanted for each in placement.workloads)
    placed = sum(each.placed for each in placement.workloads)
    left = f"; {wanted - placed:,} would have no node" * (placed < wanted)
    lost = f"; {len(placement.lost):,} more would be lost" * bool(placement.lost)
    return f"{placed:,} of {counted(wanted, 'pod')} can be placed{left}{lost}."


def _table(workloads: list[Placed]) -> list[str]:
    columns = [
        text_column("WORKLOAD", [each.name for each in workloads]),
        Column("WANTED", [str(each.wanted) for each in workloads]),
        Column("PLACED", [str(each.placed) for each in workloads]),
    ]
    if not any(each.reason for each in workloads):
        return lines_of(columns) if workloads else []
    whole = [*columns, text_column("WHY NOT", [each.reason for each in workloads])]
    if not sys.stdout.isatty() or width_of(whole) <= screen_width():
        return lines_of(whole)
    # A terminal would break the long rows in the middle of words.
    lines, *rows = [[line] for line in lines_of(columns)]
    for row, each in zip(rows, workloads, strict=True):
        lines += row + wrapped(each.reason, "  ")
    return lines


def _remarks(placement: Placement, workloads: list[Workload]) -> Iterator[str]:
    if placement.lost:
        yield from wrapped(
            f"Lost, since no controller would make them again: {', '.join(placement.lost)}"
        )
    for each in workloads:
        yield from wrapped(f"Note: {each.name}: {each.note}") if each.note else ()
    yield from unchecked(
        placement.unchecked, [name for each in placement.workloads for name in each.requests]
    )


def _as_data(placement: Placement, workloads: list[Workload]) -> dict[str, object]:
    notes = {each.name: each.note for each in workloads}
    return {
        "fits": bool(placement),
        "workloads": [
            vars(each)
            | {"requests": each.requests.to_scheduler_units(), "note": notes.get(each.name, "")}
            for each in placement.workloads
        ],
        "lost": placement.lost,
        "unchecked": placement.unchecked,
    }
