"""Run the suite on an installed kubeqty[cli], on both backends. Arguments go to pytest."""

import os
import subprocess
import sys

# The tests that need one of these are skipped where it has no wheel.
OPTIONAL = [
    "cel-expr-python",
    "nanoarrow",
    "numpy",
    "pandas",
    "prometheus-client",
    "protobuf",
    "pyarrow",
    "pydantic",
]

for package in OPTIONAL:
    command = [sys.executable, "-m", "pip", "install", "--only-binary", ":all:", package]
    if subprocess.run(command, capture_output=True).returncode:
        print(f"Testing without {package}, since pip could install no wheel of it.", flush=True)

statuses = [
    subprocess.call(
        [sys.executable, "-m", "pytest", "-q", "-rsfE", *sys.argv[1:]],
        env=os.environ | {"KUBEQTY_PURE": pure},
    )
    for pure in ("", "1")  # tests/conftest.py fails the first run if the extension is missing.
]
sys.exit(any(statuses))
