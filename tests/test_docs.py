"""The examples in the README and the docs are run, from the project's root."""

import doctest
import os
import re
import subprocess
import sysconfig

import pytest

from tests.support import ROOT


def pages_with(language):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.S | re.M)
    found = {page.name: pattern.findall(page.read_text(encoding="utf-8")) for page in pages}
    assert any(found.values())
    return [pytest.param(name, blocks, id=name) for name, blocks in found.items() if blocks]


@pytest.mark.parametrize(("name", "blocks"), pages_with("pycon"))
def test_python_examples(name, blocks, monkeypatch):
    for library in re.findall(r">>> import (duckdb|pandas|polars|pyarrow)", "".join(blocks)):
        pytest.importorskip(library)
    monkeypatch.chdir(ROOT)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, name, name, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(examples)
    assert attempted and not failed


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(("name", "blocks"), pages_with("console"))
def test_command_examples(name, blocks):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    options = {
        "cwd": ROOT,
        "env": os.environ | {"PATH": path, "COLUMNS": "80"},
        "encoding": "utf-8",
    }
    for example in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        output = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
        ).stdout
        assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), output
