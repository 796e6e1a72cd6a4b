"""kubeqty plan"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

import click

from kubeqty._cli import _data, _doubts, _inputs, _options, _placement
from kubeqty._cli._terminal import YES, complain, counted, listed, show, wrapped
from kubeqty.cluster import ClusterState, Plan, read_node_types
from kubeqty.packing import NodeType

MOST_NAMED = 8


@click.command()
@click.option("--by", metavar="label:KEY", help="Copy a type from each pool that this label names.")
@_options.types
@_options.cost
@click.option("--print-types", is_flag=True, help="Print the node types, for --types to read.")
@_options.min_priority
@_options.manifests
@_options.namespace
@_options.assume
@_options.state
@_options.output()
@_options.cluster
def plan(
    by: str | None,
    types: str | None,
    costs: dict[str, str],
    print_types: bool,
    min_priority: int,
    manifests: tuple[str, ...],
    namespace: str | None,
    assume: tuple[str, ...],
    files: tuple[str, ...],
    output: str,
    **source: Any,
) -> int:
    """Say which nodes to add for the pending pods, and for any manifests.

    With no --state, read the live cluster. Nothing in it is changed. The exit status is 1 if any
    pod would stay pending. With both --by and --types, the file's types win by name.

    \b
    kubeqty plan --by label:cloud.google.com/gke-nodepool
    kubeqty plan --by label:pool --cost cpu=0.38 --cost gpu=32.77 --print-types > types.yaml
    kubeqty plan --types types.yaml -f job.yaml
    """
    if by is None and types is None:
        raise click.UsageError("give --by label:KEY, --types FILE or both")
    _inputs.check_one_reads_standard_input(*manifests, *files, types)
    workloads = _inputs.workloads_in(manifests)
    saved = [] if types is None else read_node_types(_inputs.source_of(types))
    policies = "namespaces", "admission", "storage", "devices"
    state = _inputs.read_cluster(files, source, policies=policies)
    node_types = _node_types(state, by, saved, costs)
    if print_types:
        entries = [each.to_dict() for each in node_types]
        show([_data.text_of(entries, "json" if output == "json" else "yaml")])
        return YES

    def plan_assuming(*names: str) -> Plan:
        return state.plan(
            node_types, *workloads, namespace=namespace, assume=names, min_priority=min_priority
        )

    made = plan_assuming(*assume)
    prices = {each.name: each.cost for each in node_types if not each.cost_is_size}
    is_priced = bool(prices) and made.add.keys() <= prices.keys()
    note = _options.BY_SIZE if len(prices) < len(node_types) else ""
    short = [each for each in made.placement.workloads if each.placed < each.wanted]
    _inputs.mention_unknown_resources(state, [each.requests for each in short])
    if output in _data.FORMS:
        entry: dict[str, Any] = {"add": made.add, "cost": f"{made.cost:f}" if is_priced else None}
        entry |= {"nodes": made.nodes, "cost_note": note}
        show([_data.text_of(entry | _placement.as_data(made.placement, workloads), output)])
    else:
        show(
            [
                *_purchases(made, prices if is_priced else {}),
                *wrapped(note if made.add else ""),
                "",
                *_placement.verdict(made.placement),
                *_placement.table(short),
                *_placement.remarks(made.placement, workloads),
            ]
        )
    if doubts := made.placement.unchecked:
        made = plan_assuming(*assume, *doubts)
    return _doubts.status(bool(replace(made.placement, unchecked=[])), doubts)


def _node_types(
    state: ClusterState, by: str | None, saved: list[NodeType], costs: dict[str, Any]
) -> list[NodeType]:
    """--cost overrides the file's prices. A type that the file lacks costs what its pool does."""
    known = {each.name: each for each in saved}
    of_the_cluster = [] if by is None else state.node_types(by)
    copied = [each for each in of_the_cluster if each.name not in known]
    types, unused = {each.name: each for each in copied} | known, set(costs)
    if not types:
        raise ValueError("there is no node type to add; a label's key includes its prefix")
    in_file: dict[str, set[Decimal]] = {}
    for each in saved:
        in_file.setdefault(each.pool, set()).update([] if each.cost_is_size else [each.cost])
    for name, each in types.items():
        # The name of a type whose pool's label is empty starts with the label's own.
        keys = name, each.pool, each.pool or name.partition("/")[0]
        unused -= {*keys}
        prices = [costs[key] for key in keys if key in costs]
        if name not in known and len(of_pool := in_file.get(each.pool, ())) == 1:
            prices += of_pool
        if prices:
            types[name] = replace(each, cost=prices[0], cost_is_size=False)
        elif costs and name not in known:
            raise ValueError(f"--cost has no price for the pool {each.pool!r}")
    if unused:
        complain(f"--cost: no node type is of the pool {listed(sorted(unused))}")
    return [*types.values()]


def _purchases(made: Plan, prices: dict[str, Decimal]) -> Iterator[str]:
    if not made.add:
        yield "Add no nodes."
        return
    total = f", at a cost of {made.cost:,f}" if prices else ""
    yield f"Add {counted(len(made.nodes), 'node')}{total}."
    takes: dict[str, Counter[str]] = {name: Counter() for name in made.add}
    for workload in made.placement.workloads:
        for node, count in workload.nodes.items():
            if node in made.nodes:
                takes[made.nodes[node]][workload.name] += count
    for name, count in made.add.items():
        price = f", at {prices[name]:,f} each" if prices else ""
        yield from wrapped(f"{count:,} x {name}{price}, for:", "  ")
        for workload_name, pods in takes[name].most_common(MOST_NAMED):
            yield from wrapped(f"{counted(pods, 'pod')} of {workload_name}", "      ")
        if len(takes[name]) > MOST_NAMED:
            yield f"      and {counted(len(takes[name]) - MOST_NAMED, 'more workload')}"
