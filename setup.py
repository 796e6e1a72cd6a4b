"""The compiled modules. Everything else about the package is in pyproject.toml."""

import os
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError, CompileError

SOURCE = Path("src")

# Plain Python that is hot enough to be compiled as well. See use_compiled() in kubeqty._backend.
HOT_PYTHON = [
    "kubeqty/cluster/_accounting.py",
    "kubeqty/cluster/_ledger.py",
    "kubeqty/cluster/_report.py",
    "kubeqty/cluster/_totals.py",
    "kubeqty/cluster/_readers/_documents.py",
    "kubeqty/cluster/_readers/_objects.py",
]


class BuildOrExplain(build_ext):
    def run(self) -> None:
        try:
            super().run()
        except (BaseError, CCompilerError, OSError) as error:
            raise CompileError(
                f"kubeqty's C extension did not compile: {error}\n"
                "Install a C compiler, or set KUBEQTY_PURE=1 to build without the extension."
            ) from error


def extension(path: Path, name_suffix: str = "") -> Extension:
    module = ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    return Extension(module + name_suffix, [path.as_posix()])


def extensions() -> list[Extension]:
    if os.environ.get("KUBEQTY_PURE") == "1":
        return []
    from Cython.Build import cythonize

    return cythonize(
        [extension(path) for path in sorted(SOURCE.rglob("*.pyx"))]
        + [extension(SOURCE / path, "_native") for path in HOT_PYTHON],
        build_dir="build/cython",
        include_path=[str(SOURCE)],
        compiler_directives={"language_level": 3, "freethreading_compatible": True},
    )


setup(
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildOrExplain},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
