import csv
import io
import json
import os
import subprocess
import sys

import pytest

from kubeqty.cluster import ClusterState
from tests.cluster.objects import NODES, PODS, node, pod
from tests.support import ROOT, run_python

STATE = ["--state", NODES, "--state", PODS]
DEPLOYMENT = ROOT / "examples" / "deployment.yaml"
CONFIG = b"# caf\xc3\xa9\r\nhead_node: {required_resources: {memory: %b}}\r\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a terminal or file modes")


def test_parse(kubeqty):
    assert kubeqty("parse", "1Ki", "1k") == (0, "1024\n1000\n", "")
    assert kubeqty("parse", "--as", "millis", stdin=b"\xef\xbb\xbf2\r\n\n 250m") == (
        0,
        "2000\n250\n",
        "",
    )
    assert kubeqty("parse", "-1.5Gi", "--as", "canonical")[1] == "-1536Mi\n"
    assert kubeqty("parse", "1288490188800m", "--as", "human")[1] == "1.2Gi\n"
    status, out, err = kubeqty("parse", stdin=b"1\n8GB\n250m\n")
    assert (status, out) == (2, "") and "line 2: '8GB'" in err and "--as millis" in err


def test_report_as_json_and_csv(kubeqty):
    report = ClusterState.load(NODES, PODS).report()
    assert (
        json.loads(kubeqty("report", NODES, "-", "-o", "json", stdin=PODS.read_bytes())[1])
        == report
    )
    rows = list(csv.DictReader(io.StringIO(kubeqty("report", NODES, PODS, "-o", "csv")[1])))
    for resource, total in report["totals"]["free"].items():
        assert sum(int(row["free"]) for row in rows if row["resource"] == resource) == total


def test_report_by_label_and_namespace(kubeqty):
    _, out, _ = kubeqty("report", NODES, PODS, "--by", "label:example.com/pool", "-o", "json")
    tpus = json.loads(out)["groups"]["tpu"]
    assert (tpus["nodes"], tpus["requested"]["google.com/tpu"]) == (2, 8)
    assert "<none>, 12 nodes" in kubeqty("report", NODES, PODS, "--by", "label:absent")[1]
    _, out, _ = kubeqty("report", NODES, PODS, "--by", "namespace", "-o", "csv")
    assert "kube-system,cpu,millicores,3800,0\n" in out


@pytest.mark.parametrize("by", [[], ["--by", "namespace"], ["--by", "label:example.com/pool"]])
def test_the_table_shows_every_resource_in_80_columns(kubeqty, by):
    long = node(
        "gke-production-a3-highgpu-8g-spot-pool-1a2b3c4d-xk9z", **{"nvidia.com/mig-1g.10gb": 7}
    )
    status, out, err = kubeqty("report", NODES, PODS, "-", *by, stdin=long)
    assert (status, err) == (0, "") and "\x1b" not in out
    assert max(map(len, out.splitlines())) <= 80
    assert all(name in out for name in ClusterState.load(NODES, long).report()["units"])
    assert by or long["metadata"]["name"] in out


@pytest.mark.parametrize(
    "command", [["report", "-"], ["report", "-", "-o", "csv"], ["fit", "cpu=1", "--state", "-"]]
)
def test_names_stay_text(kubeqty, command):
    name = "=SUM(1)\x1b[2J\n[red]"
    _, out, _ = kubeqty(*command, stdin=[node(name, **{"@x\x07": 1}), pod(node=name + "!")])
    assert "\x1b" not in out and "\x07" not in out and r"=SUM(1)\x1b[2J\n[red]" in out
    assert "csv" not in command or ("\n'=SUM" in out and ",'@x" in out)


def test_a_missing_page_is_mentioned(kubeqty):
    page = {"kind": "PodList", "metadata": {"continue": "more"}, "items": [pod()]}
    assert "lacks its last page" in kubeqty("report", NODES, "-", stdin=page)[2]
    assert kubeqty("report", NODES, PODS, "-", stdin=page)[2] == ""


def test_fit(kubeqty):
    status, out, _ = kubeqty("fit", "cpu=20", "memory=8Gi", "--replicas", 6, *STATE)
    assert status == 0 and "alder-1     insufficient cpu (450m short)" in out
    assert kubeqty("fit", "cpu=20", "memory=8Gi", "--replicas", 7, *STATE)[0] == 1


def test_fit_takes_a_manifests_replicas(kubeqty):
    manifest = b"kind: Service\n---\n" + DEPLOYMENT.read_bytes().replace(b"gpu: 4", b"gpu: 2")
    manifest = manifest.replace(b"replicas: 2", b"replicas: 2.0")
    status, out, err = kubeqty("fit", "-f", "-", *STATE, stdin=manifest)
    assert status == 1 and "2 replicas wanted, room for 1" in out and "skipped Service" in err
    assert kubeqty("fit", "-f", "-", "--replicas", 1, *STATE, stdin=manifest)[0] == 0


def test_a_daemon_set_must_fit_every_node_that_it_may_go_to(kubeqty):
    daemons = {"kind": "DaemonSet", "spec": {"template": pod(node="", cpu=50)}}
    status, out, _ = kubeqty("fit", "-f", "-", *STATE, stdin=daemons)
    assert status == 1 and "7 replicas wanted, room for 1" in out


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        (["fit", "cpu=1", "--state", NODES], "every node counts as empty"),
        (["fit", "memory=512m", *STATE], "1 byte of memory; did you mean Mi?"),
        (["report", PODS], "pods but no nodes"),
        (["report", NODES, "--by", "label:pool"], "no node has the label:pool"),
        (["normalize", "--check", DEPLOYMENT], "no compute config"),
    ],
)
def test_likely_slips_are_mentioned(kubeqty, arguments, note):
    status, _, err = kubeqty(*arguments)
    assert status == 0 and note in err


def test_explain(kubeqty):
    assert "24Gi  init container download" in kubeqty("explain", DEPLOYMENT)[1]
    assert kubeqty("explain", PODS)[1].count("\n  requests") == 127


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "absent.json"], "absent.json: No such file"),
        (["report", DEPLOYMENT], "holds no nodes or pods, but 1 Deployment"),
        (["report", ROOT / "LICENSE"], "LICENSE: "),
        (["report"], "no cluster is configured"),
        (["report", NODES, "--watch"], "takes no FILE"),
        (["report", NODES, "--by", "pool"], "namespace or label:KEY"),
        (["fit", *STATE], "give either"),
        (["fit", "memory=8GB", *STATE], "memory: '8GB'"),
        (["fit", "cpu=nan", *STATE], "cpu: 'nan'"),
        (["fit", "cpu=1", "cpu=2", *STATE], "twice"),
        (["fit", "app.yaml", *STATE], "goes after -f"),
        (["explain", NODES], "nodes.json: "),
        (["explain", "-"], "is empty"),
        (["normalize", ROOT], "directory" if os.name == "posix" else "denied"),
    ],
)
def test_failures(kubeqty, arguments, message):
    status, out, err = kubeqty(*arguments)
    assert (status, out) == (2, "") and message in err


@posix_only
def test_normalize(kubeqty, tmp_path):
    path, link, bad = (tmp_path / name for name in ("config.yaml", "link.yaml", "bad.yaml"))
    path.write_bytes(CONFIG % b"1Ki")
    path.chmod(0o640)
    link.symlink_to(path)
    bad.write_bytes(CONFIG % b"1KB")
    assert kubeqty("normalize", path) == (0, (CONFIG % b"1024").decode(), "")
    assert kubeqty("normalize", "--check", path)[:2] == (1, f"{path} would change\n")
    status, _, err = kubeqty("normalize", "--in-place", path, bad)
    assert status == 2 and "bad.yaml: line 2: " in err and path.read_bytes() == CONFIG % b"1Ki"

    assert kubeqty("normalize", "--in-place", link) == (0, "", "")
    assert path.read_bytes() == CONFIG % b"1024" and path.stat().st_mode & 0o777 == 0o640
    assert link.is_symlink() and len(list(tmp_path.iterdir())) == 3
    assert kubeqty("normalize", "--check", path) == (0, "", "")


def test_a_missing_extra_is_one_line():
    code = "import sys; sys.modules['click'] = None; from kubeqty._cli import main; exit(main())"
    result = run_python(code)
    assert result.returncode == 2 and result.stderr.count("\n") == 1
    assert "kubeqty[cli]" in result.stderr


@posix_only
def test_a_long_read_shows_progress_on_a_terminal(tmp_path):
    (tmp_path / "long.json").write_bytes(NODES.read_bytes() + PODS.read_bytes() * 20)
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "kubeqty", "report", tmp_path / "long.json", "-o", "json"]
    out = subprocess.check_output(command, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.write(terminal, b"end")
    assert len(json.loads(out)["nodes"]) == 12 and b"Reading" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)


def test_rounding(kubeqty):
    assert "--rounding up or down" in kubeqty("parse", "0.2Gi")[2]
    assert kubeqty("parse", "0.2Gi", "--rounding", "up") == (0, "214748365\n", "")
    assert "limit of 65,536" in kubeqty("parse", stdin=bytes(10**6))[2]


@posix_only
@pytest.mark.parametrize(
    ("command", "status", "out", "err"),
    [
        ("parse <&-", 2, "", "kubeqty: standard input is closed\n"),
        ("parse 1Ki >&-", 2, "", "kubeqty: standard output is closed\n"),
        ("parse 1Ki 2>&-", 0, "1024\n", ""),
        ("parse 1KB 2>&-", 2, "", ""),
    ],
)
def test_closed_streams(command, status, out, err):
    line = f"'{sys.executable}' -m kubeqty {command}"
    done = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (status, out, err)
