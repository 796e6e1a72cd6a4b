"""kubeqty drain"""

from typing import Any

import click

from kubeqty._cli import _doubts, _inputs, _options, _placement


@click.command()
@click.argument("nodes", metavar="[NODE]...", nargs=-1)
@click.option("-l", "--selector", metavar="SELECTOR", help="The nodes with these labels.")
@_options.delete_emptydir_data
@_options.assume
@_options.state
@_options.output()
@_options.cluster
def drain(
    nodes: tuple[str, ...],
    selector: str | None,
    delete_emptydir_data: bool,
    assume: tuple[str, ...],
    files: tuple[str, ...],
    output: str,
    **source: Any,
) -> int:
    """Say whether nodes can be drained, and where their pods would go.

    With no --state, read the live cluster. Nothing in it is changed.

    \b
    kubeqty drain node-1 node-2
    kubeqty drain -l topology.kubernetes.io/zone=us-east-1a
    """
    if not (nodes or selector):
        raise click.UsageError("give NODE or -l SELECTOR")
    _inputs.check_one_reads_standard_input(*files)
    state = _inputs.read_cluster(files, source, policies=_doubts.POLICIES_OF_A_DRAIN)
    names = [name.removeprefix("node/") for name in nodes]
    if selector:
        if not (selected := state.nodes.where(selector=selector)):
            raise ValueError(f"no node matches {selector}")
        names += selected
    found, advice = _placement.drained(state, names, delete_emptydir_data, assume)
    return _placement.answer(found, [], output, advice)
