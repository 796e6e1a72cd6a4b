"""Say where each extra's dependencies have no wheels, among the builds that a release makes.

It fails if the `cli` extra lacks one anywhere, or cannot be installed beside one of the NEIGHBOURS.
Its argument is any free-threaded Python, from
which uv takes the tags of such builds.
"""

import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import tomllib

# From cibuildwheel's names to uv's.
PLATFORMS = {
    "manylinux_x86_64": "x86_64-manylinux_2_28",
    "manylinux_aarch64": "aarch64-manylinux_2_28",
    "musllinux_x86_64": "x86_64-unknown-linux-musl",
    "musllinux_aarch64": "aarch64-unknown-linux-musl",
    "macosx_x86_64": "x86_64-apple-darwin",
    "macosx_arm64": "aarch64-apple-darwin",
    "win_amd64": "x86_64-pc-windows-msvc",
}
MACHINES = {"linux": "x86_64,aarch64", "macos": "x86_64,arm64", "windows": "AMD64"}


NEIGHBOURS = ["ray[default]", "skypilot[kubernetes]", "dstack[server,kubernetes]", "lightkube"]


def builds() -> Iterator[tuple[str, str]]:
    """Such as ("3.14t", "win_amd64")."""
    for system, machines in MACHINES.items():
        options = ["--print-build-identifiers", "--platform", system, "--archs", machines]
        names = subprocess.check_output([sys.executable, "-m", "cibuildwheel", *options], text=True)
        for name in names.split():
            tag, platform = name.split("-")
            yield tag.replace("cp3", "3."), platform


def resolves(extra: str, version: str, platform: str) -> bool:
    command = ["uv", "pip", "compile", "pyproject.toml", "--extra", extra, "--only-binary", ":all:"]
    command += ["--python", sys.argv[1] if version.endswith("t") else sys.executable]
    command += ["--python-version", version.rstrip("t"), "--python-platform", PLATFORMS[platform]]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode and "No solution found" not in done.stderr:
        sys.exit(done.stderr)
    return not done.returncode


def check_beside(neighbour: str) -> None:
    """With the newest release of it that resolves alone. Nothing is installed or started."""

    def pins(requirement: str, *more: str) -> list[str]:
        command = ["uv", "pip", "compile", "-q", "--python-version", "3.10", "-", *more]
        command += ["--no-annotate", "--no-header"]
        return subprocess.check_output(command, input=requirement, text=True).split()

    name = neighbour.partition("[")[0]
    newest = next(pin for pin in pins(neighbour) if pin.startswith(f"{name}=="))
    pins(newest.replace(name, neighbour), "pyproject.toml", "--extra", "cli")
    print(f"cli: resolves beside {newest}", flush=True)


def main() -> None:
    for neighbour in NEIGHBOURS:
        check_beside(neighbour)
    promised = list(builds())
    if len({platform for version, platform in promised if version == "3.14t"}) < len(PLATFORMS):
        sys.exit("cibuildwheel leaves out a platform, or its free-threaded build")
    project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
    gaps = {extra: defaultdict(list) for extra in project["optional-dependencies"]}
    for extra, missing in gaps.items():
        for version, platform in promised:
            if not resolves(extra, version, platform):
                missing[platform].append(version)
        count = len(promised) - sum(map(len, missing.values()))
        print(f"{extra}: wheels for {count} of {len(promised)} builds", flush=True)
        for platform, versions in missing.items():
            print(f"    none on {platform} for {', '.join(versions)}")
    if gaps["cli"]:
        sys.exit("the cli extra must install from wheels on every build")


main()
