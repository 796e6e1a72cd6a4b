"""The real kubectl and kubeqty send the same credentials to one stub."""

import subprocess

import pytest

from kubeqty.cluster import snapshot

pytest.importorskip("kubernetes")
from tests.cluster.live.control_plane import find_programs
from tests.cluster.live.stub import Stub

pytestmark = pytest.mark.live

PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
CREDENTIAL = '{"apiVersion": "%s", "kind": "ExecCredential", "status": {"token": "plugin"}}'


@pytest.mark.parametrize("scheme", ["https://", "http://", ""])
@pytest.mark.parametrize(
    "user",
    [
        {"token": "written", "as": "other", "exec": None},
        {"token": "written", "tokenFile": "token"},
        {"token": "written", "tokenFile": "absent"},
        {"username": "me", "password": "word"},
        {"token": "", "exec": PLUGIN | {"command": "./plugin"}},
        {"token": "written", "exec": PLUGIN | {"command": "./plugin"}},
    ],
)
def test_the_same_headers(tmp_path, certificate, scheme, user):
    (tmp_path / "token").write_text("filed\n")
    (tmp_path / "plugin").write_text(f"#!/bin/sh\necho '{CREDENTIAL % PLUGIN['apiVersion']}'")
    (tmp_path / "plugin").chmod(0o700)
    with Stub(*certificate if scheme == "https://" else ()) as stub:
        url = f"{scheme}127.0.0.1:{stub.server_port}"
        path = stub.write_kubeconfig(tmp_path / "config", user, url=url)
        kubectl = [find_programs()["kubectl"], "--kubeconfig", path, "--cache-dir", tmp_path]
        subprocess.run([*kubectl, "get", "--raw", "/api/v1/pods"], check=True, capture_output=True)
        snapshot(kubeconfig=path)
    theirs, ours = (each["headers"] for each in stub.requests["pods"])
    for name in "Authorization", "Impersonate-User":
        assert ours[name] == theirs[name]
