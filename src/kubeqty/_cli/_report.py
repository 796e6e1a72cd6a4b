"""kubeqty report"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from kubeqty._cli import _data, _options, _report_text
from kubeqty._cli._inputs import read_cluster
from kubeqty._cli._terminal import complain, show
from kubeqty._cli._views import DETAILS, NO_LABEL, View, Wish, view_of, with_devices
from kubeqty._cli._watch import follow


@click.command()
@_options.files
@click.option(
    "--by",
    metavar="namespace|workload|label:KEY",
    help="Total pods, or nodes by one of their labels.",
)
@click.option("-l", "--selector", metavar="SELECTOR", help="Only the nodes with these labels.")
@click.option(
    "-L",
    "--label-columns",
    "labels",
    multiple=True,
    metavar="KEY",
    help="Add a column for this label of the nodes; may be repeated.",
)
@click.option("--sort", metavar="RESOURCE", help="The fullest first.")
@_options.usage
@click.option("--wide", is_flag=True, help="Add each node's provider id, addresses and conditions.")
@_options.annotation
@_options.watch
@_options.output("csv")
@_options.cluster
def report(
    files: tuple[str, ...],
    by: str | None,
    selector: str | None,
    labels: tuple[str, ...],
    sort: str | None,
    usage: bool,
    wide: bool,
    annotations: tuple[str, ...],
    watch: bool,
    output: str,
    **source: Any,
) -> None:
    """Show what is requested and free on each node.

    FILEs hold nodes and pods as JSON, YAML or protobuf, gzipped or not, and may be folders. With
    none, read the live cluster.

    \b
    kubeqty report -L topology.kubernetes.io/zone
    kubeqty report nodes.json pods.json --by namespace
    """
    keys = tuple(dict.fromkeys(key for given in labels for key in given.split(",") if key))
    wish = Wish(by, selector, sort, usage, wide or bool(annotations), keys)
    if by and keys:
        raise click.UsageError("-L adds a column to the rows of nodes, which --by replaces")
    if by not in (None, "namespace", "workload") and not wish.label:
        raise click.BadParameter("expected workload, namespace or label:KEY", param_hint="--by")

    def lines(view: View, height: int | None) -> list[str]:
        if output in _data.FORMS:
            return [_data.text_of(view.report, output, is_one_of_many=watch)]
        if output == "csv":
            return [_data.csv_of(_csv_rows(view))]
        return _report_text.lines(view, height)

    reading = {"policies": ["devices"], "usage": usage, "annotations": annotations}
    if watch:
        follow(files, source, output, lambda now, high: lines(view_of(now, wish), high), **reading)
        return
    state = read_cluster(files, source, **reading)
    view = view_of(state, wish)
    if by and list(view.rows) == [NO_LABEL]:
        hint = "a key includes its prefix, as in example.com/pool"
        if state.pods.totals(by).keys() - {""}:
            hint = f"pods have it, so try `kubeqty pods -l {wish.label}=VALUE`"
        complain(f"no node has the {by}; {hint}")
    if selector is not None and not view.report["nodes"]:
        complain(f"no node matches {selector}")
    if usage and not any(row["usage"] for row in view.rows.values()):
        complain("there is no sample of usage")
    show(lines(view, None))


def _csv_rows(view: View) -> Iterator[list[object]]:
    """One for each row and resource."""
    columns = [*view.columns, *(["usage"] if view.wish.usage else [])]
    columns.sort(key=lambda column: column == "pending")  # A column that is added goes last.
    details = {name: _data.flattened(row, [*DETAILS, "labels"]) for name, row in view.rows.items()}
    more = list(dict.fromkeys(key for each in details.values() for key in each))
    yield [view.subject, "resource", "unit", *columns, *more]
    for name, row in view.rows.items():
        row = with_devices(row, by_product=True)
        for resource in sorted({resource for column in view.columns for resource in row[column]}):
            amounts = [
                (row[column] or {}).get(resource, None if column == "usage" else 0)
                for column in columns
            ]
            unit = view.report["units"].get(resource, "count")
            yield [name, resource, unit, *amounts, *map(details[name].get, more)]
