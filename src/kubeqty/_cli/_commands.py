"""The group of commands, and what becomes of their errors and warnings."""

import errno
import os
import re
import sys
import warnings
from importlib import import_module

import click

import kubeqty
from kubeqty._cli import _options
from kubeqty._cli._terminal import FAILURE, INTERRUPTED, YES, complain

# Each is in the module of its name, which is imported only when it runs.
COMMANDS = {
    "parse": "Convert quantities such as 8Gi or 250m.",
    "normalize": "Write an Anyscale compute config's memory in bytes.",
    "explain": "Show what decides a pod's requests and limits.",
    "report": "Show what is requested and free on each node.",
    "pods": "List unfinished pods, with what the scheduler counts for each.",
    "why": "Say why pods are pending, and what would mend it.",
    "fit": "Say where a demand fits, and why not elsewhere.",
    "place": "Say whether workloads can be deployed together, or nodes drained.",
    "drain": "Say whether nodes can be drained, and where their pods would go.",
    "plan": "Say which nodes to add for the pending pods, and for any manifests.",
    "shrink": "Say which nodes can go, and what keeps the others.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"kubeqty._cli._{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(f"{kubeqty.__version__} ({kubeqty.BACKEND} backend)")
@_options.access
@click.option("-n", "--namespace", metavar="NAME", help="As the command takes it.")
@click.pass_context
def cli(group: click.Context, /, **given: object) -> None:
    """Kubernetes resource quantities as exact integers, from one string to a whole cluster.

    A FILE of - is standard input. The exit status is 0 for yes, 1 for no (does not fit, would
    change), 2 for bad input or a failure, and 3 if only a doubt stands against a yes.
    """
    name = str(group.invoked_subcommand)
    given = {option: value for option, value in given.items() if value is not None}
    command = cli.get_command(group, name)
    for option in given.keys() - {each.name for each in (command.params if command else ())}:
        raise click.UsageError(f"{name} takes no --{option.replace('_', '-')}")
    group.default_map = {name: given}


def _is_a_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None  # Windows reports it as an invalid argument.
    return isinstance(error, BrokenPipeError)


def run(arguments: list[str], name: str = "kubeqty", states: list[object] | None = None) -> int:
    """Any state that the command reads is added to `states`."""
    variable = f"_{re.sub('[ -]', '_', name).upper()}_COMPLETE"
    if instruction := os.environ.get(variable):
        from click.shell_completion import shell_complete

        return shell_complete(cli, {}, name.replace(" ", "-"), variable, instruction)
    try:
        with warnings.catch_warnings(), cli.make_context(name, arguments, obj=states) as context:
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
    except (ValueError, OSError, ModuleNotFoundError) as error:
        if _is_a_closed_pipe(error):  # The reader, such as `head`, has all that it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        else:
            complain(str(error))
    except Exception as error:  # A traceback would exit with 1, which a script takes for "no".
        complain(f"unexpected {type(error).__name__}: {error}")
    return FAILURE
