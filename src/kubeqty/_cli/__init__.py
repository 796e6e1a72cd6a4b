"""The `kubeqty` command. It uses only the package's public names."""

import gc
import io
import os
import sys
from importlib.util import find_spec


def main() -> int:
    """Return the exit status: 0 yes, 1 no, 2 bad input or failure, 3 in doubt."""
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115 (it lasts as long as the process)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    missing = [name for name in ("click", "yaml") if not find_spec(name)]
    if missing or not sys.stdout:
        advice = "is not installed: install kubeqty with its 'cli' extra, kubeqty[cli]"
        problem = f"{missing[0]} {advice}" if missing else "standard output is closed"
        print(f"kubeqty: {problem}", file=sys.stderr)
        return 2
    from kubeqty._cli._commands import run

    is_plugin = os.path.basename(sys.argv[0]).startswith("kubectl-qty")
    # Freeing a large state takes a tenth as long as reading it. A frozen cycle is never freed.
    never_freed: list[object] = []
    never_freed.append(never_freed)
    status = run(sys.argv[1:], "kubectl qty" if is_plugin else "kubeqty", never_freed)
    gc.freeze()
    return status
