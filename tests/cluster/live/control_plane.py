"""etcd, kube-apiserver and kube-scheduler on 127.0.0.1, with no kubelet."""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import urllib3

from tests.cluster.live.certificates import make_certificate
from tests.support import ROOT

PROGRAMS = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl"]
USERS = ["admin", "reader", "watcher", "nobody", "ray"]
TOOLS = ROOT / ".tools" / "control-plane"


def find_programs():
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), os.environ["PATH"], str(TOOLS / "bin")]
    path = os.pathsep.join(filter(None, folders))
    if not all(shutil.which(name, path=path) for name in PROGRAMS):
        if not shutil.which("micromamba"):
            raise RuntimeError(
                f"put {PROGRAMS} on PATH or in KUBEBUILDER_ASSETS, or get micromamba"
            )
        packages = ["etcd", "kubernetes-server=1.34", "kubernetes-client=1.34"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", TOOLS, "-c", "conda-forge", *packages], check=True
        )
    return {name: shutil.which(name, path=path) for name in PROGRAMS}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(0.05)
    return result


def write_kubeconfig(path, server, user, namespace=None, **cluster):
    context = {"cluster": "test", "user": "test", "namespace": namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": {"server": server, **cluster}}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": context}],
        "current-context": "test",
    }
    path.write_text(json.dumps(config))
    return path


class Extender(BaseHTTPRequestHandler):
    """Is shown the nodes that passed every filter. It keeps pods named held-... pending."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name, nodes = asked["Pod"]["metadata"]["name"], asked["NodeNames"]
        self.server.shown.setdefault(name, sorted(nodes))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"NodeNames": [] if "held-" in name else nodes}).encode())

    def log_message(self, *_):
        pass


class ControlPlane:
    feature_gates = "PodLevelResources=true"
    # No controller runs to make service accounts, or to lift the taint of a new node.
    disabled_admission = "ServiceAccount,TaintNodesByCondition"
    extra_apis = ""

    def __init__(self, folder: Path):
        self.folder = folder
        self.tokens = {user: secrets.token_hex(16) for user in USERS}
        self._programs = find_programs()
        self._processes = {}
        self.extender = ThreadingHTTPServer(("127.0.0.1", 0), Extender)
        self.extender.shown = {}
        self._etcd = f"http://127.0.0.1:{free_port()}"
        self._port = free_port()
        self.server = f"https://127.0.0.1:{self._port}"
        self.certificate, self._key = make_certificate(folder)
        self._tls = {"tls-cert-file": self.certificate, "tls-private-key-file": self._key}
        groups = {"admin": "system:masters"}
        (folder / "tokens.csv").write_text(
            "".join(
                f"{t},{user},{user},{groups.get(user, 'none')}\n" for user, t in self.tokens.items()
            )
        )
        self.kubeconfig = self.kubeconfig_for("admin", {"token": self.tokens["admin"]})
        self._http = urllib3.PoolManager(ca_certs=str(self.certificate), maxsize=8, retries=False)

    def kubeconfig_for(self, name, user):
        authority = {"certificate-authority": str(self.certificate)}
        return write_kubeconfig(self.folder / f"{name}.kubeconfig", self.server, user, **authority)

    def __enter__(self):
        peer = f"http://127.0.0.1:{free_port()}"
        flags = {"data-dir": self.folder / "etcd", "unsafe-no-fsync": "true"}
        flags |= {"listen-client-urls": self._etcd, "advertise-client-urls": self._etcd}
        flags |= {"listen-peer-urls": peer, "initial-advertise-peer-urls": peer}
        try:
            self._start("etcd", flags | {"initial-cluster": f"default={peer}"})
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for name in reversed(list(self._processes)):
            self.kill(name)

    def start_api_server(self):
        flags = {"etcd-servers": self._etcd, "secure-port": self._port}
        flags |= {"bind-address": "127.0.0.1", "advertise-address": "127.0.0.1"}
        flags |= {"endpoint-reconciler-type": "none", "service-cluster-ip-range": "10.96.0.0/24"}
        flags |= {"token-auth-file": self.folder / "tokens.csv", "authorization-mode": "RBAC"}
        flags |= {"service-account-issuer": "https://127.0.0.1"}
        flags |= {f"service-account-{use}-file": self._key for use in ("key", "signing-key")}
        flags |= {"disable-admission-plugins": self.disabled_admission}
        flags |= {"feature-gates": self.feature_gates, "runtime-config": self.extra_apis}
        self._start("kube-apiserver", flags | self._tls)
        wait_for(self._is_ready)

    def start_scheduler(self):
        threading.Thread(target=self.extender.serve_forever, daemon=True).start()
        extender = {"urlPrefix": f"http://127.0.0.1:{self.extender.server_port}"}
        # It would withdraw the nominations that tests write.
        plugins = {"postFilter": {"disabled": [{"name": "DefaultPreemption"}]}}
        self._start_scheduler(
            profiles=[{"schedulerName": "default-scheduler", "plugins": plugins}],
            extenders=[extender | {"filterVerb": "filter", "nodeCacheCapable": True}],
        )

    def _start_scheduler(self, **settings):
        configuration = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
            "podMaxBackoffSeconds": 1,
            **settings,
        }
        (self.folder / "scheduler.json").write_text(json.dumps(configuration))
        flags = {"config": self.folder / "scheduler.json", "secure-port": 0}
        self._start("kube-scheduler", flags | {"feature-gates": self.feature_gates})
        # Before this, SIGUSR2 would kill it.
        log = self.folder / "kube-scheduler.log"
        wait_for(lambda: b"Starting Kubernetes Scheduler" in log.read_bytes())

    def kill(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    @contextmanager
    def paused(self, name):
        self._processes[name].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._processes[name].send_signal(signal.SIGCONT)

    def call(self, method, path, body=None, may_fail=()):
        content = (
            "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        )
        headers = {"Authorization": f"Bearer {self.tokens['admin']}", "Content-Type": content}
        url = self.server + (path if path.startswith("/") else f"/api/v1/{path}")
        response = self._http.request(method, url, body=body and json.dumps(body), headers=headers)
        assert response.status < 300 or response.status in may_fail, response.data
        return response.json() if response.status < 300 and path != "/readyz" else None

    def scheduler_totals(self):
        """Each node's requested amounts, from the cache that the scheduler dumps on SIGUSR2."""
        log = self.folder / "kube-scheduler.log"
        start = log.stat().st_size
        self._processes["kube-scheduler"].send_signal(signal.SIGUSR2)
        wait_for(lambda: b"Dump of scheduling queue" in log.read_bytes()[start:])
        pattern = r"Node name: (\S+).*?Requested Resources: &?\{(.*?)\}.*?Pods\(number: (\d+)\)"
        names = {"MilliCPU": "cpu", "Memory": "memory", "EphemeralStorage": "ephemeral-storage"}
        return {
            node: {
                names.get(name, name): int(amount)
                for name, amount in re.findall(r"([\w./-]+):(\d+)", f"{amounts} pods:{pods}")
                if int(amount)
            }
            for node, amounts, pods in re.findall(pattern, log.read_bytes()[start:].decode(), re.S)
        }

    def _start(self, name, flags):
        command = [self._programs[name], *(f"--{flag}={value}" for flag, value in flags.items())]
        with open(self.folder / f"{name}.log", "ab") as log:
            self._processes[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def _is_ready(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-2000:]
        try:
            self.call("GET", "/readyz")
        except (urllib3.exceptions.HTTPError, AssertionError):
            return False
        return True
