"""kubeqty plan"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from kubeqty._cli import _data, _doubts, _inputs, _options, _placement
from kubeqty._cli._terminal import (
    counted,
    show,
    wrapped,
)
from kubeqty.cluster import Plan, read_node_types
from kubeqty.packing import NodeType

MOST_NAMED = 8
_NOT_MONEY = "Prices follow the nodes' size, and are not money. --types FILE takes real ones."


@click.command()
@click.option("--by", metavar="label:KEY", help="Copy a type from each pool that this label names.")
@click.option(
    "--types", metavar="FILE", type=_options.PATH, help="A YAML or JSON list of node types."
)
@_options.manifests
@_options.namespace
@_options.assume
@_options.state
@_options.output()
@_options.cluster
def plan(
    by: str | None,
    types: str | None,
    manifests: tuple[str, ...],
    namespace: str | None,
    assume: tuple[str, ...],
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
    policies = _doubts.policies_for(workloads) | {"namespaces", "storage", "devices"}
    state = _inputs.read_cluster(files, source, policies=policies)
    if by is not None and not (node_types := state.node_types(by)):
        raise ValueError("there is no node type to add; a label's key includes its prefix")
    made = state.plan(node_types, *workloads, namespace=namespace, assume=assume)
    short = [each for each in made.placement.workloads if each.placed < each.wanted]
    _inputs.mention_unknown_resources(state, [each.requests for each in short])
    if output in _data.FORMS:
        entry = {"add": made.add, "cost": f"{made.cost:f}", "nodes": made.nodes}
        entry["cost_note"] = _NOT_MONEY if by else ""
        show([_data.text_of(entry | _placement.as_data(made.placement, workloads), output)])
    else:
        lines = [*_purchases(made, node_types), *[_NOT_MONEY] * bool(by and made.add), ""]
        show(
            [
                *lines,
                *_placement.verdict(made.placement),
                *_placement.table(short),
                *_placement.remarks(made.placement, workloads),
            ]
        )
    doubts = made.placement.unchecked
    if doubts:
        made = state.plan(node_types, *workloads, namespace=namespace, assume=[*assume, *doubts])
    return _doubts.status(
        all(each.placed == each.wanted for each in made.placement.workloads), doubts
    )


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
