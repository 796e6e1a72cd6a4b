"""The examples in the README and the docs are run, from the project's root."""

import doctest
import os
import pkgutil
import re
import subprocess
import sysconfig

import pytest

from kubeqty import integrations
from kubeqty.cluster._rules._doubts import Doubt
from kubeqty.cluster._schema._kinds import KINDS
from tests.cluster.live import roles
from tests.support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
INTEGRATIONS = [each.name for each in pkgutil.iter_modules(integrations.__path__, "integrations.")]
PUBLIC_MODULES = ["kubeqty"] + [
    f"kubeqty.{name}"
    for name in ("cluster", "columns", "packing", *INTEGRATIONS)
    if "._" not in name
]


def pages_with(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.S | re.M)
    found = {page.name: pattern.findall(page.read_text(encoding="utf-8")) for page in PAGES}
    assert any(found.values())
    return [pytest.param(name, blocks, id=name) for name, blocks in found.items() if blocks]


@pytest.mark.parametrize(("name", "blocks"), pages_with("pycon"))
def test_python_examples(name, blocks, monkeypatch):
    for library in re.findall(r">>> import (duckdb|pandas|polars|pyarrow)", "".join(blocks)):
        pytest.importorskip(library)
    if "examples/devices" in "".join(blocks):
        pytest.importorskip("cel_expr_python")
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


def public_names(module):
    for name in module.__all__:
        yield name, name
        value = getattr(module, name)
        if isinstance(value, type) and not issubclass(value, Exception | tuple):
            own = [*vars(value), *getattr(value, "__dataclass_fields__", ())]
            yield from ((name, each) for each in own if not each.startswith("_"))


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_every_public_name_is_in_the_reference(module):
    """The reference leaves out a name that has no docstring, and `make lint` keeps it current."""
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    section = page.split(f"\n## `{module}`\n")[1].split("\n## ")[0]
    documented = {
        (headings[0], heading)
        for entry in section.split("\n### ")[1:]
        for headings in [re.findall(r"^(?:#### )?`([\w.]+)`$", entry, re.M)]
        for heading in headings
    }
    assert set(public_names(pytest.importorskip(module))) - documented == set()


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"


def test_the_documented_role_grants_just_what_the_registry_of_kinds_needs():
    assert roles.grants(roles.documented("ClusterRole")) == {
        (kind.group, kind.plural, verb)
        for kind in KINDS.values()
        for verb in (["list"] if kind.family == "usage" else ["list", "watch"])
    }


def test_every_doubt_has_a_row():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs" / "doubts.md").read_text("utf-8"), re.M)
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == {doubt.value for doubt in Doubt}
