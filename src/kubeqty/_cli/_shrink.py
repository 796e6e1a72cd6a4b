"""kubeqty shrink"""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import click

from kubeqty._cli import _data, _doubts, _inputs, _options, _placement
from kubeqty._cli._table import Column, lines_of, text_column
from kubeqty._cli._terminal import counted, listed, printable, show, wrapped
from kubeqty.cluster import Shrink, read_node_types

MOST_NAMED = 6
MOST_REASONS = 3


def _least_sizes(_: object, __: object, given: tuple[str, ...]) -> dict[str, int]:
    return {pool: click.IntRange(0)(least) for pool, least in _options.by_pool(given).items()}


@click.command()
@click.option("--by", metavar="label:KEY", required=True, help="The label that names each pool.")
@_options.cost
@_options.types
@_options.manifests
@click.option(
    "--min-nodes",
    multiple=True,
    metavar="POOL=N",
    callback=_least_sizes,
    help="Leave so many nodes in a pool; may be repeated.",
)
@click.option("--keep", multiple=True, metavar="NODE", help="Leave this node; may be repeated.")
@_options.delete_emptydir_data
@_options.min_priority
@_options.assume
@_options.state
@_options.output("name")
@_options.cluster
def shrink(
    by: str,
    costs: dict[str, str],
    types: str | None,
    manifests: tuple[str, ...],
    min_nodes: dict[str, int],
    keep: tuple[str, ...],
    delete_emptydir_data: bool,
    min_priority: int,
    assume: tuple[str, ...],
    files: tuple[str, ...],
    output: str,
    **source: Any,
) -> int:
    """Say which nodes can go, and what keeps the others.

    With no --state, read the live cluster. Nothing in it is changed. Drain and delete the nodes one
    at a time, in the order given. Room is left for any manifests. The exit status is 1 if no node
    can go.

    \b
    kubeqty shrink --by label:cloud.google.com/gke-nodepool
    kubeqty shrink --by label:pool --cost cpu=0.38 --cost gpu=32.77 --min-nodes cpu=3
    """
    _inputs.check_one_reads_standard_input(*manifests, *files, types)
    workloads = _inputs.workloads_in(manifests)
    saved = [] if types is None else read_node_types(_inputs.source_of(types))
    is_priced = bool(costs) or any(not known.cost_is_size for known in saved)
    state = _inputs.read_cluster(files, source, policies=_doubts.POLICIES_OF_A_DRAIN)
    # Here a name that matches nothing is a typo, which would leave unguarded what was meant.
    for name in sorted(set(keep) - state.nodes.keys()):
        raise ValueError(f"--keep: the state has no node {name!r}")
    key = by.removeprefix("label:")
    pools = {name: node.labels[key] for name, node in state.nodes.items() if key in node.labels}
    if key != by:
        with_a_minimum = {pool for pool, least in min_nodes.items() if least}
        for name in sorted(with_a_minimum - {*pools.values()}):
            raise ValueError(f"--min-nodes: no node is in the pool {name!r}")
    found = state.shrink(
        by,
        *workloads,
        types=saved,
        cost=costs or None,
        min_nodes=min_nodes,
        keep=keep,
        delete_emptydir_data=delete_emptydir_data,
        assume=assume,
        min_priority=min_priority,
    )
    if output in _data.FORMS:
        saving = f"{found.saving:f}" if is_priced else None
        entry: dict[str, Any] = {"remove": found.remove, "saving": saving}
        entry |= {"kept": found.kept, "causes": found.causes, "doubts": found.doubts}
        moves = _placement.as_data(found.placement, [])["workloads"]
        show([_data.text_of(entry | {"workloads": moves}, output)])
    elif output == "name":
        show(map(printable, found.remove))
    else:
        prices = {known.pool or known.name: known.cost for known in saved}
        prices |= {pool: Decimal(price) for pool, price in costs.items() if pool in pools.values()}
        notes = [] if is_priced else [_options.BY_SIZE]
        show(
            [
                *_removals(found, pools, prices if is_priced else None),
                *_reasons(found),
                *_doubts.lines(found.doubts),
                *(line for note in notes if found for line in wrapped(note)),
            ]
        )
    return _doubts.status(bool(found or found.doubts), not found)


def _removals(
    found: Shrink, pools: dict[str, str], prices: dict[str, Decimal] | None
) -> Iterator[str]:
    """`pools` are by node, and `prices` by pool."""
    if not found:
        yield "No node can go."
        return
    nodes = f"{len(found.remove):,} of {counted(len(found.remove) + len(found.kept), 'node')}"
    saving = "" if prices is None else f", which saves {found.saving:,f}"
    moved = sum(each.placed for each in found.placement.workloads)
    yield from wrapped(f"Remove {nodes}{saving}. {counted(moved, 'pod')} would move. In order:")
    names = found.remove[:MOST_NAMED]
    columns = [text_column("NODE", names), text_column("POOL", [pools[name] for name in names])]
    # The types of one pool may differ in price.
    if prices and sum([prices.get(pools[name], 0) for name in found.remove]) == found.saving:
        columns.append(Column("SAVES", [f"{prices[pools[name]]:,f}" for name in names]))
    yield from (f"  {line}" for line in lines_of(columns))
    if more := Counter([pools[name] for name in found.remove[MOST_NAMED:]]):
        by_pool = listed([f"{count:,} of {pool}" for pool, count in more.most_common()], 4)
        yield from wrapped(f"and {by_pool}; -o name lists them all.", "  ")


def _reasons(found: Shrink) -> Iterator[str]:
    """Each cause has an example, and the room that is left goes to more of them."""
    if not found.kept:
        return
    yield f"\nWhat keeps {counted(len(found.kept), 'node')}:"
    examples = max(MOST_REASONS // len(found.causes), 1)
    for cause, nodes in found.causes.items():
        yield from wrapped(f"{len(nodes):,}: {cause}", "  ")
        for node in nodes[:examples]:
            yield from wrapped(f"{node}: {found.kept[node]}", "      ")
    if any(len(nodes) > examples for nodes in found.causes.values()):
        yield "  -o yaml gives each node's reason."
