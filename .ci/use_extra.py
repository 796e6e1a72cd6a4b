"""Use the named extra once, where it is the only one installed. With no name, list the extras."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import tomllib

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


def use_arrow():
    from kubeqty.columns import parse_bytes_column

    assert parse_bytes_column(["1Ki", None]).to_list() == [1024, None]


def use_yaml():
    from kubeqty.integrations.anyscale import normalize_compute_config_text

    text = (EXAMPLES / "compute-config.yaml").read_text("utf-8")
    assert f"memory: {6 * 2**30}" in normalize_compute_config_text(text)


def use_pydantic():
    from pydantic import TypeAdapter

    from kubeqty.integrations.pydantic import Bytes

    assert TypeAdapter(Bytes).validate_python("1Ki") == 1024


def use_cluster():
    from kubeqty.cluster import ClusterState

    assert len(ClusterState.load(EXAMPLES / "cluster").nodes) == 12


def use_devices():
    from kubeqty.cluster import ClusterState

    fit = ClusterState.load(EXAMPLES / "devices/cluster.yaml").fit(EXAMPLES / "devices/job.yaml")
    assert fit.replicas == 1


def use_prometheus():
    from kubeqty.cluster import ClusterState
    from kubeqty.integrations.prometheus import Collector

    assert b'node="gpu-1"' in Collector(ClusterState.load(EXAMPLES / "cluster")).text()


class ExampleCluster(BaseHTTPRequestHandler):
    def do_GET(self):
        path = EXAMPLES / "cluster" / f"{Path(urlsplit(self.path).path).name}.json"
        self.send_response_only(200 if path.exists() else 404)
        self.end_headers()
        self.wfile.write(path.read_bytes() if path.exists() else b"")


def use_live():
    from kubeqty.cluster import snapshot

    server = ThreadingHTTPServer(("127.0.0.1", 0), ExampleCluster)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cluster = {"server": f"http://127.0.0.1:{server.server_port}"}
    config = {
        "clusters": [{"name": "example", "cluster": cluster}],
        "contexts": [{"name": "example", "context": {"cluster": "example"}}],
        "current-context": "example",
    }
    Path("kubeconfig").write_text(json.dumps(config))
    assert len(snapshot(kubeconfig="kubeconfig", policies=False).nodes) == 12


def use_cli():
    command = [Path(sys.executable).with_name("kubeqty"), "report", EXAMPLES / "cluster"]
    assert "TOTAL, 12 nodes" in subprocess.check_output(command, text=True)


if sys.argv[1:]:
    globals()[f"use_{sys.argv[1]}"]()
else:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    print(*project["optional-dependencies"])
