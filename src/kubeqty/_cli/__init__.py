"""The `kubeqty` command: arguments and printing only."""

import io
import sys

from kubeqty._extras import MissingExtraError, require_extra


def main() -> int:
    """Return the exit status: 0 yes, 1 no, 2 bad input or failure."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        require_extra("cli", "click", "rich", "msgspec", "yaml")
    except MissingExtraError as error:
        print(f"kubeqty: {error}", file=sys.stderr)
        return 2
    from kubeqty._cli._commands import run

    return run(sys.argv[1:])
