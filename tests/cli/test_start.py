"""What a command loads, and what a shell asks of it."""

import subprocess
import sys

import pytest

from kubeqty._cli._commands import COMMANDS, cli
from kubeqty._cli._options import seconds_in
from tests.cluster.objects import NODES, PODS


def loaded_by(*arguments):
    script = (
        "from kubeqty._cli import main; import sys; main(); print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    return " ".join(done.stderr.decode().split())


def test_a_command_loads_only_what_it_runs():
    for arguments in ["--help"], ["parse", "1Gi"]:
        modules = loaded_by(*arguments)
        assert "click" in modules and "kubeqty.cluster" not in modules and "yaml" not in modules
    modules = loaded_by("report", NODES, PODS)
    assert "_report_text" in modules
    assert not [
        each for each in ("_live", "_planning", "_scheduling", "_manifests") if each in modules
    ]


def test_the_list_of_commands_says_what_each_does():
    for name, summary in COMMANDS.items():
        assert cli.get_command(None, name).help.splitlines()[0] == summary


@pytest.mark.parametrize(
    ("words", "completed"),
    [
        ("kubeqty re", "plain,report"),
        ("kubeqty pods --so", "plain,--sort"),
        ("kubeqty pods a", "file,a"),
    ],
)
def test_completion(kubeqty, monkeypatch, words, completed):
    monkeypatch.setenv("_KUBEQTY_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", words)
    monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
    assert kubeqty() == (0, f"{completed}\n", "")


def test_an_option_before_a_command_that_lacks_it_is_refused(kubeqty):
    status, _, error = kubeqty("-n", "shop", "report", NODES)
    assert status == 2 and "report takes no --namespace" in error


def test_durations_as_kubectl_takes_them(kubeqty):
    assert list(map(seconds_in, [None, "0", "5", "1m30s", "250ms"])) == [None, None, 5, 90, 0.25]
    assert "a time such as 30s" in kubeqty("pods", "--request-timeout", "soon")[2]
