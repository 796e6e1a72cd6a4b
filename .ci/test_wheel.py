"""Run the suite on an installed kubeqty[cli], on both backends. Arguments go to pytest."""

import os
import subprocess
import sys

# The tests that need one of these are skipped where it has no wheel.
OPTIONAL = [
    "cel-expr-python",
    "nanoarrow pyarrow",  # The tests that use pyarrow need both.
    "numpy",
    "pandas",
    "prometheus-client",
    "protobuf",
    "pydantic",
]

for names in OPTIONAL:
    command = [sys.executable, "-m", "pip", "install", "--only-binary", ":all:", *names.split()]
    if subprocess.run(command, capture_output=True).returncode:
        print(f"Testing without {names}, for want of a wheel.", flush=True)

statuses = [
    subprocess.call(
        [sys.executable, "-m", "pytest", "-q", "-rsfE", *sys.argv[1:]],
        env=os.environ | {"KUBEQTY_PURE": pure},
    )
    for pure in ("", "1")  # tests/conftest.py fails the first run if the extension is missing.
]
sys.exit(any(statuses))
