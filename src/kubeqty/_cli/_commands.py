"""The group of commands, and what becomes of their errors and warnings."""

from __future__ import annotations

import os
import sys
import warnings

import click

import kubeqty
from kubeqty._cli import _explain, _fit, _normalize, _parse, _place, _pods, _report, _why
from kubeqty._cli._terminal import FAILURE, INTERRUPTED, YES, complain


@click.group(
    commands=[
        *(_parse.parse, _normalize.normalize, _explain.explain, _report.report, _pods.pods),
        *(_why.why, _fit.fit, _place.place, _place.plan),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(f"{kubeqty.__version__} ({kubeqty.BACKEND} backend)")
def cli() -> None:
    """Kubernetes resource quantities as exact integers, from one string to a whole cluster.

    A FILE of - is standard input. The exit status is 0 for yes, 1 for no (does not fit, would
    change) and 2 for bad input or a failure.
    """


def run(arguments: list[str], name: str = "kubeqty") -> int:
    try:
        with warnings.catch_warnings(), cli.make_context(name, arguments) as context:
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: complain(str(message))
            status = cli.invoke(context)
        sys.stdout.flush()
        return int(status or YES)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, ModuleNotFoundError) as error:
        complain(str(error))
    except Exception as error:  # A traceback would exit with 1, which a script takes for "no".
        complain(f"unexpected {type(error).__name__}: {error}")
    return FAILURE
