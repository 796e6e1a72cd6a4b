"""Reading and rewriting the files of `kubeqty normalize`."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click

from kubeqty._cli._terminal import complain
from kubeqty.integrations._anyscale_text import MAX_LENGTH
from kubeqty.integrations.anyscale import normalize_compute_config_text

_NODE_KEY = re.compile("head_node|worker_node")
_NESTED = re.compile(r"compute_config[\"']?:")  # As in a job's or a service's file


class Config(NamedTuple):
    name: str
    old: bytes
    new: bytes


def convert(name: str) -> Config | None:
    """None, once it has said what is wrong."""
    try:
        with click.open_file(name, "rb") as file:
            old = file.read(MAX_LENGTH + 1)
        if len(old) > MAX_LENGTH:
            raise ValueError(f"is larger than the limit of {MAX_LENGTH >> 20} MiB")
        encoding = json.detect_encoding(old)
        text = old.decode(encoding)
        converted = normalize_compute_config_text(text)
    except (ValueError, OSError) as error:
        for line in str(getattr(error, "strerror", error)).split("\n"):
            complain(f"{name}: {line}")
        return None
    if converted == text and (_NESTED.search(text) or not _NODE_KEY.search(text)):
        complain(f"{name}: no compute config is at the top level, so nothing was converted")
    return Config(name, old, old if converted == text else converted.encode(encoding))


def joined(configs: list[Config]) -> bytes:
    """Several configs print as several YAML documents."""
    ended = [each.new if each.new.endswith(b"\n") else each.new + b"\n" for each in configs[:-1]]
    return b"---\n".join([*ended, configs[-1].new])


def rewrite(config: Config) -> None:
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
