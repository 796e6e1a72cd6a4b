"""Paths and helpers for tests of every layer."""

import gzip
import json
import os
import subprocess
import sys
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import pytest

import kubeqty

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
MAX = 2**63 - 1

native_only = pytest.mark.skipif(kubeqty.BACKEND != "native", reason="needs the extension")
pure_only = pytest.mark.skipif(kubeqty.BACKEND == "native", reason="about the pure backend")


def quantity_rows(name):
    with gzip.open(DATA / "quantities" / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def outcome(function, *args, **options):
    """A result or an error, in a form that can be compared."""
    try:
        return function(*args, **options)
    except (ValueError, TypeError) as error:
        return type(error), getattr(error, "reason", None), str(error)


def time_of(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


needs_cel = pytest.mark.skipif(not find_spec("cel_expr_python"), reason="needs the devices extra")
