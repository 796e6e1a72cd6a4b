"""The commands and their arguments."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator

import click

import kubeqty
from kubeqty import Quantity, QuantityError
from kubeqty._cli import _answers, _configs, _csv, _inputs, _table
from kubeqty._cli._terminal import complain, printable
from kubeqty._cli._views import NO_LABEL, View, view_of
from kubeqty._extras import MissingExtraError
from kubeqty.cluster import Watcher, explain_pod

YES, NO, FAILURE, INTERRUPTED = 0, 1, 2, 130
REFRESH_SECONDS = 1.0

_CONVERSIONS: dict[str, Callable[[str], object]] = {
    "bytes": kubeqty.parse_bytes,
    "millis": kubeqty.parse_millis,
    "canonical": Quantity,
    "human": lambda text: Quantity(text).humanize(),
}

_kubeconfig = click.option("--kubeconfig", metavar="FILE", help="The live cluster's kubeconfig.")
_context = click.option("--context", metavar="NAME", help="The kubeconfig's context to use.")


def run(arguments: list[str]) -> int:
    try:
        with cli.make_context("kubeqty", arguments) as context:
            status = cli.invoke(context)
        sys.stdout.flush()
        return int(status or YES)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, MissingExtraError) as error:
        complain(str(error))
    except Exception as error:  # A traceback would exit with 1, which a script takes for "no".
        complain(f"unexpected {type(error).__name__}: {error}")
    return FAILURE


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(f"{kubeqty.__version__} ({kubeqty.BACKEND} backend)")
def cli() -> None:
    """Kubernetes resource quantities as exact integers, from one string to a whole cluster.

    A FILE of - is standard input. The exit status is 0 for yes, 1 for no (does not fit, would
    change) and 2 for bad input or a failure.
    """


@cli.command(context_settings={"ignore_unknown_options": True})  # So that -1 is a value.
@click.argument("values", metavar="[VALUE]...", nargs=-1)
@click.option(
    "--as", "form", type=click.Choice(list(_CONVERSIONS)), default="bytes", show_default=True
)
def parse(values: tuple[str, ...], form: str) -> int:
    """Convert quantities such as 8Gi or 250m.

    With no VALUE, read one a line from standard input. If any is bad, print none.
    """
    labelled = [("", value) for value in values] if values not in ((), ("-",)) else _inputs.lines()
    results, status = [], YES
    for label, value in labelled:
        try:
            results.append(f"{_CONVERSIONS[form](value)}\n")
        except QuantityError as error:
            is_cpu = form == "bytes" and error.reason == "fractional" and value[-1] in "m0123456789"
            complain(f"{label}{error}{' (for CPU, use --as millis)' if is_cpu else ''}")
            status = FAILURE
    if status == YES:
        sys.stdout.writelines(results)
    return status


@cli.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    type=click.Choice(["table", "json", "csv"]),
    default="table",
    show_default=True,
)
@click.option("--by", metavar="namespace|label:KEY", help="Total by namespace or by a node label.")
@click.option("--watch", is_flag=True, help="Follow the live cluster until Ctrl-C.")
@_kubeconfig
@_context
def report(
    files: tuple[str, ...], output: str, by: str | None, watch: bool, **live: str | None
) -> None:
    """Show what is requested and free on each node.

    FILEs hold nodes and pods as JSON, YAML or protobuf, gzipped or not. With none, read the live
    cluster.

    \b
    kubectl get nodes,pods -A -o json | kubeqty report -
    """
    if by not in (None, "namespace") and not (by and by.startswith("label:") and by != "label:"):
        raise click.BadParameter("expected namespace or label:KEY", param_hint="--by")
    if not watch:
        view = view_of(_inputs.cluster(files, **live), by)
        if list(view.rows) == [NO_LABEL]:
            complain(f"no node has the {by}; a key includes its prefix, as in example.com/pool")
        print(_rendered(view, output, indent=2))
    elif files:
        raise click.UsageError("--watch follows a live cluster, and takes no FILE")
    else:
        with Watcher(**live) as watcher:
            for text in _changes(watcher, by, output):
                if output == "table":
                    click.clear()
                print(text, flush=True)


def _rendered(view: View, output: str, indent: int | None) -> str:
    if output == "json":
        return json.dumps(view.report, indent=indent)
    return _csv.render(view) if output == "csv" else _table.render(view)


def _changes(watcher: Watcher, by: str | None, output: str) -> Iterator[str]:
    shown, known_health = None, watcher.health
    while True:
        text, health = _rendered(view_of(watcher._state, by), output, indent=None), watcher.health
        if text != shown:
            yield text
        if health.stale and (health != known_health or text != shown):
            complain(f"stale since {health.since:%H:%M:%S} UTC: {health.reason}")
        elif known_health.stale and not health.stale:
            complain("in sync again")
        shown, known_health = text, health
        time.sleep(REFRESH_SECONDS)


@cli.command()
@click.argument("amounts", metavar="[NAME=AMOUNT]...", nargs=-1)
@click.option("-f", "--filename", metavar="MANIFEST", help="A pod or workload, as YAML or JSON.")
@click.option(
    "--replicas", type=click.IntRange(min=0), metavar="N", help="[default: the manifest's, or 1]"
)
@click.option("--state", multiple=True, metavar="FILE", help="Nodes and pods; may be repeated.")
@_kubeconfig
@_context
def fit(
    amounts: tuple[str, ...],
    filename: str | None,
    replicas: int | None,
    state: tuple[str, ...],
    **live: str | None,
) -> int:
    """Say where a demand fits, and why not elsewhere.

    With no --state, read the live cluster. Each workload in a manifest is checked on its own.
    Amounts stand for a pod that tolerates no taint.

    \b
    kubeqty fit cpu=2 memory=8Gi --replicas 3
    kubeqty fit -f deployment.yaml --state nodes.json --state pods.json
    """
    if bool(amounts) == bool(filename):
        raise click.UsageError(
            "give either NAME=AMOUNT or -f MANIFEST, and --state before each file"
        )
    if filename == "-" and "-" in state:
        raise click.UsageError("the manifest and the state cannot both be standard input")
    demands: list[_inputs.Workload] = (
        _inputs.workloads(filename) if filename else [_inputs.demand(amounts)]
    )
    cluster = _inputs.cluster(state, **live)
    answers = []
    for each in demands:
        found = cluster.fit(each.document)
        wanted = _answers.replicas_wanted(each.replicas if replicas is None else replicas, found)
        answers.append((each.name, wanted, found))
    print("\n\n".join(_answers.fit(*answer) for answer in answers))
    return YES if all(_answers.is_enough(wanted, found) for _, wanted, found in answers) else NO


@cli.command()
@click.argument("manifest")
def explain(manifest: str) -> None:
    """Show what decides a pod's requests and limits.

    MANIFEST holds pods or workloads, as YAML or JSON.
    """
    workloads = _inputs.workloads(manifest)
    print(
        "\n\n".join(_answers.explain(each.name, explain_pod(each.document)) for each in workloads)
    )


@cli.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Name the files that would change, and exit with 1.")
@click.option("--in-place", is_flag=True, help="Rewrite the files, if all of them convert.")
def normalize(files: tuple[str, ...], check: bool, in_place: bool) -> int:
    """Write an Anyscale compute config's memory in bytes.

    Only the values of required_resources.memory change. The result is printed by default.
    """
    if in_place and (check or "-" in files):
        raise click.UsageError("--in-place goes with neither --check nor standard input")
    configs = [config for name in files if (config := _configs.convert(name))]
    if len(configs) < len(files):
        return FAILURE
    changed = [config for config in configs if config.new != config.old]
    if check:
        sys.stdout.writelines(f"{printable(config.name)} would change\n" for config in changed)
        return NO if changed else YES
    if in_place:
        for config in changed:
            _configs.rewrite(config)
    else:
        sys.stdout.buffer.write(_configs.joined(configs))
    return YES
