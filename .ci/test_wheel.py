"""Test an installed wheel: always its core, and each extra whose dependencies have wheels here."""

import os
import subprocess
import sys

SUITES = {
    "tests/cluster": ["PyYAML"],
    "tests/test_leaks.py": ["PyYAML", "nanoarrow"],
    "tests/columns/test_columns.py": ["nanoarrow", "numpy", "pandas", "pyarrow"],
}


def installs(packages: list[str]) -> bool:
    command = [sys.executable, "-m", "pip", "install", "-q", "--only-binary", ":all:", *packages]
    return subprocess.call(command) == 0


suites = ["tests/parsing", "tests/values", "tests/test_package.py", "tests/test_threads.py"]
suites += [suite for suite, packages in SUITES.items() if installs(packages)]
for pure in "", "1":  # tests/conftest.py fails the first run if the extension is missing.
    environment = os.environ | {"KUBEQTY_PURE": pure}
    subprocess.run([sys.executable, "-m", "pytest", "-q", *suites], env=environment, check=True)
