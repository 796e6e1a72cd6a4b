"""kubeqty place"""

from typing import Any

import click

from kubeqty._cli import _doubts, _inputs, _options, _placement
from kubeqty.cluster import Placement


@click.command(context_settings={"allow_extra_args": True})
@_options.manifests
@click.option(
    "--drain", multiple=True, metavar="NODE", help="Empty this node first; may be repeated."
)
@_options.delete_emptydir_data
@_options.namespace
@_options.tolerate
@_options.assume
@_options.state
@_options.output()
@_options.cluster
def place(
    manifests: tuple[str, ...],
    drain: tuple[str, ...],
    delete_emptydir_data: bool,
    namespace: str | None,
    tolerate: tuple[str, ...],
    assume: tuple[str, ...],
    files: tuple[str, ...],
    output: str,
    **source: Any,
) -> int:
    """Say whether workloads can be deployed together, or nodes drained.

    With no --state, read the live cluster. Nothing in it is changed.

    \b
    helm template ./chart | kubeqty place -f - -n team-a
    kubeqty place --drain node-1 --drain node-2
    """
    if not (manifests or drain) or click.get_current_context().args:
        raise click.UsageError("give -f MANIFEST or --drain NODE, and --state before each file")
    _inputs.check_one_reads_standard_input(*manifests, *files)
    workloads = _inputs.workloads_in(manifests)
    policies = _doubts.policies_for(workloads) | {"budgets"}
    policies |= _doubts.POLICIES_OF_A_DRAIN if drain else set()
    state = _inputs.read_cluster(files, source, policies=policies)
    steps, advice = [], list[str]()
    if drain:
        drained, advice = _placement.drained(state, drain, delete_emptydir_data, assume)
        steps.append(drained)
    if workloads:
        before = steps[0].state if steps else state
        placement = before.place(*workloads, namespace=namespace, tolerate=tolerate, assume=assume)
        steps.append(placement)
    whole: Placement = Placement(
        [each for step in steps for each in step.workloads],
        list(dict.fromkeys(name for step in steps for name in step.unchecked)),
        steps[0].lost,
        steps[-1].evicted,
        steps[0].blocked,
        steps[-1].refused,
    )
    _inputs.mention_unknown_resources(state, [each.requests for each in whole.workloads])
    return _placement.answer(whole, workloads, output, advice)
