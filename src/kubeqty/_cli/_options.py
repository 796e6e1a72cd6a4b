"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

files = click.argument("files", metavar="[FILE]...", nargs=-1)
state = click.option(
    "--state", "files", multiple=True, metavar="FILE", help="Nodes and pods; may be repeated."
)
manifests = click.option(
    "-f",
    "--filename",
    "manifests",
    multiple=True,
    metavar="MANIFEST",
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
usage = click.option("--usage", is_flag=True, help="Add what the metrics API measured.")
kubernetes = click.option(
    "--kubernetes",
    metavar="RELEASE",
    help="Whose rules apply, as in 1.36. By default a live server is asked.",
)


def output(*more: str) -> Callable[[Command], Command]:
    forms = click.Choice(["table", "json", *more])
    return click.option("-o", "--output", type=forms, default="table", show_default=True)


def cluster(command: Command) -> Command:
    """These reach the command as `**source`, for `read_cluster`."""
    kubeconfig = click.option("--kubeconfig", metavar="FILE", help="The live cluster's kubeconfig.")
    context = click.option("--context", metavar="NAME", help="The kubeconfig's context to use.")
    return kubernetes(kubeconfig(context(command)))


def resource_to_sort_by(written: str, known: Collection[str]) -> str:
    """`gpu` stands for nvidia.com/gpu, if it can mean nothing else."""
    meant = [written] if written in known else [n for n in known if n.endswith(f"/{written}")]
    if len(meant) != 1:
        raise ValueError(f"--sort {written}: expected one of {', '.join(sorted(known))}")
    return meant[0]
