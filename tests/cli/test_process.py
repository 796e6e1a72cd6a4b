"""The command as a process of its own, in the ways that Windows differs most."""

import csv
import json
import os
import subprocess
import sys

import pytest

from tests.cluster.objects import node, pod

COMMAND = [sys.executable, "-m", "kubeqty"]
NAME = "nœud-日本"  # No legacy code page has all of it.
LEGACY = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"}


def piped(*arguments, stdin=b"", **environment):
    environment = os.environ | LEGACY | environment
    done = subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True, env=environment)
    return done.returncode, done.stdout, done.stderr.decode()


def cluster(encoding="utf-8"):
    return json.dumps([node(NAME), pod(node=NAME)], ensure_ascii=False).encode(encoding)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "mes données 日本").mkdir()
    return folder


def test_a_pipe_gets_utf8_whatever_the_code_page():
    status, out, err = piped("report", "-", stdin=cluster())
    assert (status, err) == (0, "") and NAME in out.decode() and b"\x1b" not in out


def test_csv_has_one_line_end_to_a_row():
    out = piped("report", "-", "-o", "csv", stdin=cluster())[1].decode()
    rows = list(csv.reader(out.removesuffix(os.linesep).split(os.linesep)))
    assert [row[0] for row in rows[1:]] == [NAME] * 3 and "\r\r" not in out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_powershell_writes_them(folder, encoding):
    (folder / "état.json").write_bytes(cluster(encoding))
    status, out, _ = piped("report", folder / "état.json", "-o", "json")
    assert status == 0 and json.loads(out)["nodes"][NAME]["requested"]["cpu"] == 1000


def test_an_error_names_its_path(folder):
    status, _, err = piped("report", folder / "où.json")
    assert status == 2 and f"{folder / 'où.json'}: No such file" in err


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_normalize_keeps_the_encoding_and_the_line_ends(folder, encoding, end):
    text = f"# {NAME}{end}head_node: {{required_resources: {{memory: 1Ki}}}}{end}"
    old, new = text.encode(encoding), text.replace("1Ki", "1024").encode(encoding)
    assert piped("normalize", "-", stdin=old) == (0, new, "")
    (path := folder / "modèle 1.yaml").write_bytes(old)
    assert piped("normalize", "--in-place", path) == (0, b"", "")
    assert path.read_bytes() == new and list(folder.iterdir()) == [path]


def test_a_reader_that_leaves_gets_no_complaint():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "parse"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"1Ki\n")
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 2)


def test_kubeconfig_lists_several_paths(folder):
    from tests.cluster.live.stub import Stub

    with Stub() as server:
        path = server.write_kubeconfig(folder / "accès", {})
        status, out, err = piped(
            "report", "-o", "json", KUBECONFIG=f"{folder / 'absent'}{os.pathsep}{path}"
        )
    assert status == 0, err
    assert list(json.loads(out)["nodes"]) == ["n1"]
