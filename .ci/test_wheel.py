"""Run the suite on an installed kubeqty[cli], on both backends. Arguments go to pytest.

With --compiled-code it runs only the tests that a release needs of each wheel.
"""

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

# Between them, these reach every compiled module. None of them needs a server.
COMPILED_CODE = [
    *("tests/parsing", "tests/values", "tests/packing", "tests/columns/test_columns.py"),
    *[f"tests/cluster/{name}" for name in ("decode", "ingest", "rules", "store", "views")],
    *("tests/cluster/scheduling", "tests/integrations/test_ray.py"),
    *("tests/test_released.py", "tests/test_threads.py"),
]

arguments = sys.argv[1:]
if arguments[:1] == ["--compiled-code"]:
    arguments[:1] = [*COMPILED_CODE, "-m", "not (live or slow or clock)"]

for names in OPTIONAL:
    command = [sys.executable, "-m", "pip", "install", "--only-binary", ":all:", *names.split()]
    if subprocess.run(command, capture_output=True).returncode:
        print(f"Testing without {names}, for want of a wheel.", flush=True)

statuses = [
    subprocess.call(
        [sys.executable, "-m", "pytest", "-q", "-rsfE", *arguments],
        env=os.environ | {"KUBEQTY_PURE": pure},
    )
    for pure in ("", "1")  # tests/conftest.py fails the first run if the extension is missing.
]
sys.exit(any(statuses))
