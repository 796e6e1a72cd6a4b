"""The compiled modules, and the page for PyPI. All else about the package is in pyproject.toml."""

import os
import re
import sys
from functools import partial
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError, CompileError

SOURCE = Path("src")
DIRECTIVES = {
    "language_level": 3,
    "freethreading_compatible": True,
    "annotation_typing": False,  # C types stand in the .pxd, and change no behaviour.
    "auto_pickle": False,
}
# These modules' objects are many and are never part of a cycle, so the collector need not see them.
ACYCLIC = [
    "kubeqty._values._quantity",
    "kubeqty._values._resources",
    "kubeqty.cluster._schema._records",
]
LOOPS_OVER_BYTES = ["kubeqty.cluster._decode._native", "kubeqty.columns._native"]


class BuildOrExplain(build_ext):
    def run(self) -> None:
        self.parallel = self.parallel or os.cpu_count()
        try:
            super().run()
        except (BaseError, CCompilerError, OSError) as error:
            raise CompileError(
                f"kubeqty's C extension did not compile: {error}\n"
                "Install a C compiler, or set KUBEQTY_PURE=1 to build without the extension."
            ) from error

    def build_extension(self, extension: Extension) -> None:
        if self.compiler.compiler_type != "msvc":
            # A fused multiply-add would make the packer's prices differ from pure Python's.
            extension.extra_compile_args = ["-ffp-contract=off", "-Wno-unused-function"]
            if "CFLAGS" not in os.environ:
                # These halve the time of a build. Only the loops over bytes gain from -O3.
                level = "-O3" if extension.name in LOOPS_OVER_BYTES else "-O2"
                extension.extra_compile_args += [level, "-g0"]
                extension.extra_compile_args += ["-fno-plt"] * (sys.platform == "linux")
        super().build_extension(extension)


def name_of(path: Path) -> str:
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts)


def extension(path: Path) -> Extension:
    return Extension(
        name_of(path),
        [path.as_posix()],
        include_dirs=[path.parent.as_posix()],
        depends=[header.as_posix() for header in path.parent.glob("*.h")],
    )


def extensions() -> list[Extension]:
    if os.environ.get("KUBEQTY_PURE") == "1":
        return []
    from Cython.Build import cythonize
    from Cython.Compiler.Options import get_directive_defaults

    # A .pxd beside a Python module has that module compiled in place.
    in_place = {name_of(path): path.with_suffix(".py") for path in sorted(SOURCE.rglob("*.pxd"))}
    acyclic = [in_place.pop(name) for name in ACYCLIC]
    # The largest go first, so that the others compile beside them.
    usual = sorted(SOURCE.rglob("*.pyx")) + list(in_place.values())
    translate = partial(cythonize, build_dir="build/cython", include_path=[str(SOURCE)])
    workers = os.cpu_count() if sys.platform == "linux" else 0
    made = translate(list(map(extension, usual)), compiler_directives=DIRECTIVES, nthreads=workers)
    # Cython has these two only as decorators of a `cdef class`, which Python source cannot hold.
    get_directive_defaults().update(no_gc=False, freelist=0)
    lean = DIRECTIVES | {"no_gc": True, "freelist": 16}
    return made + translate(list(map(extension, acyclic)), compiler_directives=lean)


def project_page() -> dict[str, object]:
    """The README is written for a clone. With KUBEQTY_REPOSITORY it is rewritten for PyPI."""
    page, links = Path("README.md").read_text("utf-8"), {}
    if home := os.environ.get("KUBEQTY_REPOSITORY", "").strip().rstrip("/").removesuffix(".git"):
        if not re.fullmatch(r"https?://[^\s()]+", home):
            sys.exit(f"KUBEQTY_REPOSITORY must be the repository's https:// URL, not {home!r}")
        version = re.findall('__version__ = "(.*)"', (SOURCE / "kubeqty/__init__.py").read_text())[
            0
        ]
        files, raw = f"{home}/blob/v{version}", f"{home}/raw/v{version}"
        page = re.sub(r"(!\[[^]]*\]\()(?!\w+:)", rf"\1{raw}/", page)
        page = page.replace("](#", "](README.md#")
        page = re.sub(r"\]\((?!\w+:)", f"]({files}/", page)
        page = re.sub(r"pip install \. +", "pip install kubeqty  ", page)
        page = page.replace('".[', '"kubeqty[')
        links = {
            "Source": home,
            "Documentation": f"{files}/README.md#manual",
            "Changelog": f"{files}/CHANGELOG.md",
            "Issues": f"{home}/issues",
        }
    return {
        "long_description": page,
        "long_description_content_type": "text/markdown",
        "project_urls": links,
    }


if __name__ == "__main__":
    setup(ext_modules=extensions(), cmdclass={"build_ext": BuildOrExplain}, **project_page())
