"""kubeqty normalize"""

import json
import os
import re
import shutil
import sys
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import click

from kubeqty._cli._options import PATH
from kubeqty._cli._terminal import FAILURE, NO, YES, complain, printable, standard_input
from kubeqty.integrations.anyscale import normalize_compute_config_text

MOST_BYTES = 4 * 1024 * 1024

_NODE_KEY = re.compile("head_node|worker_node")


class Config(NamedTuple):
    name: str
    old: bytes
    new: bytes


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("--check", is_flag=True, help="Name the files that would change, and exit with 1.")
@click.option("--in-place", is_flag=True, help="Rewrite the files, if all of them convert.")
def normalize(files: tuple[str, ...], check: bool, in_place: bool) -> int:
    """Write an Anyscale compute config's memory in bytes.

    Only the values of required_resources.memory change. The result is printed by default.
    """
    if in_place and (check or "-" in files):
        raise click.UsageError("--in-place goes with neither --check nor standard input")
    configs = [config for name in files if (config := _convert(name))]
    if len(configs) < len(files):
        return FAILURE
    changed = [config for config in configs if config.new != config.old]
    if check:
        sys.stdout.writelines(f"{printable(config.name)} would change\n" for config in changed)
        return NO if changed else YES
    if in_place:
        for config in changed:
            _rewrite(config)
    else:
        sys.stdout.buffer.write(_joined(configs))
    return YES


def _convert(name: str) -> Config | None:
    """None, once it has said what is wrong."""
    try:
        with nullcontext(standard_input()) if name == "-" else open(name, "rb") as file:
            old = file.read(MOST_BYTES + 1)
        if len(old) > MOST_BYTES:
            raise ValueError(f"is larger than the limit of {MOST_BYTES >> 20} MiB")
        encoding = json.detect_encoding(old)
        text = old.decode(encoding)
        converted = normalize_compute_config_text(text)
    except (ValueError, OSError) as error:
        for line in str(getattr(error, "strerror", error)).split("\n"):
            complain(f"{name}: {line}")
        return None
    if not _NODE_KEY.search(text):
        complain(f"{name}: no compute config is written here, so nothing was converted")
    return Config(name, old, old if converted == text else converted.encode(encoding))


def _joined(configs: list[Config]) -> bytes:
    """Several configs print as several YAML documents."""
    ended = [each.new if each.new.endswith(b"\n") else each.new + b"\n" for each in configs[:-1]]
    return b"---\n".join([*ended, configs[-1].new])


def _rewrite(config: Config) -> None:
    """In one step, and through a symbolic link rather than over it."""
    target = Path(config.name).resolve()
    descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=".kubeqty-")
    try:
        with open(descriptor, "wb") as file:
            file.write(config.new)
            file.flush()
            os.fsync(descriptor)
        with suppress(PermissionError, AttributeError):  # Not allowed, or Windows.
            os.chown(temporary, target.stat().st_uid, target.stat().st_gid)
        shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except BaseException:
        os.unlink(temporary)
        raise
