"""Options that several commands share."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import click

from kubeqty._cli._terminal import NO_HEADERS

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(readable=False, allow_dash=True)  # So that a shell completes it

BY_SIZE = "Nodes with no price are weighed by their size. --cost POOL=PRICE gives real prices."

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = r"([0-9]*\.?[0-9]+)(ms|s|m|h)"

files = click.argument("files", metavar="[FILE]...", nargs=-1, type=PATH)
state = click.option(
    "--state",
    "files",
    multiple=True,
    metavar="FILE",
    type=PATH,
    help="The cluster, as a file or a folder; may be repeated.",
)
manifests = click.option(
    "-f",
    "--filename",
    "manifests",
    multiple=True,
    metavar="MANIFEST",
    type=PATH,
    help="A file or a folder of workloads; may be repeated.",
)
namespace = click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    help="For a manifest that names none. [default: the live context's]",
)
tolerate = click.option(
    "--tolerate",
    multiple=True,
    metavar="TAINT",
    help="As key or key=value:Effect; may be repeated.",
)
assume = click.option(
    "--assume", multiple=True, metavar="NAME", help="Take this doubt as harmless; may be repeated."
)
cost = click.option(
    "--cost",
    "costs",
    multiple=True,
    metavar="POOL=PRICE",
    callback=lambda _, __, given: by_pool(given),
    help="The price of one node of a pool; give one for each pool.",
)
types = click.option(
    "--types", metavar="FILE", type=PATH, help="A YAML or JSON list of node types."
)
delete_emptydir_data = click.option(
    "--delete-emptydir-data", is_flag=True, help="Let pods go that keep data in an emptyDir."
)
min_priority = click.option(
    "--min-priority",
    type=int,
    default=-10,
    show_default=True,
    metavar="N",
    help="A pod of lower priority needs no node.",
)
usage = click.option("--usage", is_flag=True, help="Add what the metrics API measured.")
watch = click.option("-w", "--watch", is_flag=True, help="Follow the live cluster until Ctrl-C.")
annotation = click.option(
    "--annotation",
    "annotations",
    multiple=True,
    metavar="KEY",
    help="Add this annotation to JSON, YAML and CSV; may be repeated.",
)
only_namespace = click.option(
    "-n", "--namespace", metavar="NAME", help="Only this namespace's pods. [default: all]"
)
all_namespaces = click.option(
    "-A", "--all-namespaces", is_flag=True, expose_value=False, hidden=True
)
kubernetes = click.option(
    "--kubernetes",
    metavar="RELEASE",
    help="Whose rules apply, as in 1.36. By default a live server is asked.",
)


def output(*more: str) -> Callable[[Command], Command]:
    forms = click.Choice(["table", "json", "yaml", *more])
    form = click.option("-o", "--output", type=forms, default="table", show_default=True)
    no_headers = click.option(
        "--no-headers",
        is_flag=True,
        expose_value=False,
        callback=lambda context, _, is_set: context.meta.update({NO_HEADERS: is_set}),
        help="Print only a table's rows.",
    )
    return lambda command: form(no_headers(command))


def access(command: Command) -> Command:
    """As with kubectl, these may also come before the command's name."""
    kubeconfig = click.option(
        "--kubeconfig", metavar="FILE", type=PATH, help="The live cluster's kubeconfig."
    )
    context = click.option("--context", metavar="NAME", help="The kubeconfig's context to use.")
    timeout = click.option(
        "--request-timeout", metavar="TIME", help="How long to wait for the cluster, as in 30s."
    )
    return kubeconfig(context(timeout(command)))


def cluster(command: Command) -> Command:
    """These reach the command as `**source`, for `read_cluster`."""
    return kubernetes(access(command))


def by_pool(given: Iterable[str]) -> dict[str, str]:
    """From POOL=VALUE. A pool's name may be empty, as a label's value may."""
    values: dict[str, str] = {}
    for written in given:
        pool, sign, value = written.rpartition("=")
        if not sign:
            raise click.BadParameter(f"expected a pool's name, = and a number, not {written!r}")
        if values.setdefault(pool, value) != value:
            raise click.BadParameter(f"the pool {pool!r} is given twice")
    return values


def seconds_in(written: str | None) -> float | None:
    """As kubectl takes a duration: 30, 30s or 1m30s. Zero is no limit."""
    text = f"{written or 0}s" if (written or "0").isdecimal() else str(written)
    if not re.fullmatch(f"({_DURATION})+", text):
        raise click.BadParameter("expected a time such as 30s", param_hint="--request-timeout")
    return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION, text)) or None


def resource_to_sort_by(written: str, known: Collection[str]) -> str:
    """`gpu` stands for nvidia.com/gpu, if it can mean nothing else."""
    meant = [written] if written in known else [n for n in known if n.endswith(f"/{written}")]
    if len(meant) != 1:
        raise ValueError(f"--sort {written}: expected one of {', '.join(sorted(known))}")
    return meant[0]
