import dataclasses
import importlib.machinery
import inspect
import pickle
import re
import runpy
import shutil
import typing
from pathlib import Path

import pytest

import kubeqty
from tests.support import ROOT, native_only, run_python

PACKAGE = Path(kubeqty.__file__).parent


def copy_without_extensions(folder):
    shutil.copytree(PACKAGE, folder / "kubeqty", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    return {"PYTHONPATH": str(folder), "KUBEQTY_PURE": ""}


def test_an_absent_extension_selects_the_fallback(tmp_path):
    code = "import kubeqty; print(kubeqty.BACKEND, kubeqty.parse_bytes('1Ki'))"
    assert run_python(code, **copy_without_extensions(tmp_path)).stdout == "python 1024\n"


def test_a_broken_extension_raises(tmp_path):
    environment = copy_without_extensions(tmp_path)
    suffix = importlib.machinery.EXTENSION_SUFFIXES[0]
    (tmp_path / "kubeqty" / "_parsing" / f"_native{suffix}").write_text("not a library")
    assert "ImportError" in run_python("import kubeqty", **environment).stderr
    assert run_python("import kubeqty", **environment | {"KUBEQTY_PURE": "1"}).returncode == 0


def test_importing_loads_little():
    code = "import sys; old = set(sys.modules); import kubeqty; print(*set(sys.modules) - old)"
    loaded = {name.partition(".")[0] for name in run_python(code).stdout.split()}
    assert "kubeqty" in loaded
    assert not loaded & {"typing", "re", "fractions", "dataclasses", "enum", "yaml"}


@pytest.mark.parametrize(
    ("module", "dependency", "extra"),
    [
        ("cluster", "yaml", "cluster"),
        ("columns", "nanoarrow", "arrow"),
        ("integrations.pydantic", "pydantic", "pydantic"),
        ("integrations.prometheus", "prometheus_client", "prometheus"),
    ],
)
def test_a_missing_extra_is_named(module, dependency, extra):
    result = run_python(f"import sys; sys.modules['{dependency}'] = None; import kubeqty.{module}")
    assert f"kubeqty[{extra}]" in result.stderr.splitlines()[-1]


def test_nothing_is_public_by_accident():
    assert {name for name in vars(kubeqty) if not name.startswith("_")} - set(kubeqty.__all__) <= {
        "cluster",
        "columns",
        "integrations",
        "packing",
    }
    public = {
        path.relative_to(PACKAGE).with_suffix("").as_posix()
        for path in PACKAGE.rglob("[!_]*.py*")
        if path.suffix in (".py", ".pyx")
    }
    frameworks = ["anyscale", "metaflow", "prometheus", "pydantic", "ray", "skypilot"]
    assert public == {f"integrations/{name}" for name in frameworks}


@native_only
def test_no_python_frame_stands_before_the_compiled_functions():
    for name in "parse_quantity", "parse_bytes", "parse_millis", "scan_quantity":
        assert inspect.isbuiltin(getattr(kubeqty, name))


def test_functions_pickle_by_their_public_name():
    assert pickle.dumps(kubeqty.parse_bytes, 0).startswith(b"ckubeqty\nparse_bytes\n")


@pytest.mark.parametrize("package", ["kubeqty", "kubeqty.cluster", "kubeqty.packing"])
def test_every_public_class_has_its_type_hints_and_its_public_name(package):
    module = importlib.import_module(package)
    classes = list(filter(inspect.isclass, [getattr(module, name) for name in module.__all__]))
    assert classes and {each.__module__ for each in classes} == {package}
    for each in classes:
        fields = dataclasses.fields(each) if dataclasses.is_dataclass(each) else []
        assert typing.get_type_hints(each).keys() >= {field.name for field in fields}


def project_page(monkeypatch, repository):
    pytest.importorskip("setuptools")
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("KUBEQTY_REPOSITORY", repository)
    return runpy.run_path("setup.py")["project_page"]()


def test_the_page_for_pypi_has_absolute_links_and_an_install_line(monkeypatch):
    home = "https://example.com/team/kubeqty"
    built = project_page(monkeypatch, f"{home}.git")
    page = built["long_description"]
    for link in re.findall(r"\]\((.*?)[#)]", page):
        form, tag, path = link.removeprefix(f"{home}/").split("/", 2)
        assert form == ("raw" if path.endswith(".svg") else "blob")
        assert tag == f"v{kubeqty.__version__}" and (ROOT / path).exists()
    assert "pip install kubeqty " in page and not re.search(r'pip install "?\.', page)
    assert built["project_urls"]["Source"] == home
    assert project_page(monkeypatch, "")["long_description"] == (ROOT / "README.md").read_text(
        "utf-8"
    )
