"""The cluster and the user must be those that kubectl would take."""

import base64
import json
import os
import queue
import ssl
import sys
import time

import pytest

from kubeqty.cluster import IngestError, Watcher, snapshot

client = pytest.importorskip("kubernetes.client")
from tests.cluster.live.certificates import make_certificate
from tests.cluster.live.control_plane import wait_for
from tests.cluster.live.stub import Stub

VERSION = "client.authentication.k8s.io/v1"
PLUGIN = """
import json, os, sys
if os.path.exists(sys.argv[1]):
    sys.exit("the login service is down")
status = {"token": "fresh", "expirationTimestamp": "2020-01-01T00:00:00Z"}
version = "client.authentication.k8s.io/v1"
print(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))
"""


@pytest.fixture
def plain_server(tmp_path):
    with Stub() as stub:
        stub.kubeconfig = tmp_path / "plain"
        yield stub


def headers_sent(server, user, **more):
    snapshot(kubeconfig=server.write_kubeconfig(server.kubeconfig, user, **more))
    return server.requests["pods"][-1]["headers"]


def test_the_first_current_context_wins(server, tmp_path, monkeypatch):
    (tmp_path / "empty").write_text("# Nothing yet\n")
    (tmp_path / "unset").write_text('current-context: ""')
    later = server.kubeconfig.read_text().replace('"test"', '"other"').replace("s3cret", "wrong")
    (tmp_path / "later").write_text(later, encoding="utf-16")
    paths = [str(tmp_path / name) for name in ("absent", "empty", "unset", "config", "later")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(paths))
    snapshot(), snapshot(context="other")
    tokens = [each["headers"]["Authorization"] for each in server.requests["pods"]]
    assert tokens == ["Bearer s3cret", "Bearer wrong"]


def test_impersonation(server):
    user = {"token": "t", "as": "nobody", "as-uid": "7", "as-groups": ["a", "b"]}
    headers = headers_sent(server, user | {"as-user-extra": {"example.com/team": ["x"]}})
    assert (headers["Impersonate-User"], headers["Impersonate-Uid"]) == ("nobody", "7")
    assert headers.get_all("Impersonate-Group") == ["a", "b"]
    assert headers["Impersonate-Extra-example.com%2Fteam"] == "x"


def test_a_token_file_is_trimmed_and_found_beside_its_kubeconfig(server, tmp_path):
    (tmp_path / "token").write_text(" s3cret\r\n")
    assert headers_sent(server, {"tokenFile": "token"})["Authorization"] == "Bearer s3cret"


def test_what_is_null_or_empty_is_absent(server):
    user = {"token": "t", "exec": None, "auth-provider": None, "client-certificate": ""}
    cluster = {"certificate-authority-data": "", "proxy-url": None, "tls-server-name": ""}
    assert headers_sent(server, user, **cluster)["Authorization"] == "Bearer t"


def test_each_path_is_relative_to_the_file_that_holds_it(server, tmp_path, monkeypatch):
    (folder := tmp_path / "users").mkdir()
    server.tls.verify_mode = ssl.CERT_OPTIONAL
    server.tls.load_verify_locations(make_certificate(folder, "me")[0])
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["users/config", "config"]))
    monkeypatch.chdir(tmp_path)

    def request_as(user):
        (folder / "config").write_text(json.dumps({"users": [{"name": "test", "user": user}]}))
        snapshot()
        return server.requests["pods"][-1]

    assert request_as({"client-certificate": "me.crt", "client-key": "me.key"})["client"] == "me"
    if os.name == "posix":
        (folder / "plugin").write_text(f"#!{sys.executable}\n{PLUGIN}")
        (folder / "plugin").chmod(0o700)
        user = {"exec": {"apiVersion": VERSION, "command": "./plugin", "args": ["no"], "env": None}}
        assert request_as(user)["headers"]["Authorization"] == "Bearer fresh"


def test_a_proxy_is_used_or_refused(plain_server, monkeypatch):
    server = plain_server
    monkeypatch.setenv("NO_PROXY", "*")
    proxy = {"proxy-url": server.url.replace("//", "//me:pass@")}
    behind = f"http://localhost:{server.server_port}"
    assert (
        headers_sent(server, {}, url=behind, **proxy)["Proxy-Authorization"] == "Basic bWU6cGFzcw=="
    )
    monkeypatch.setitem(sys.modules, "socks", None)
    with pytest.raises(IngestError, match="socks5 needs"):
        headers_sent(server, {}, **{"proxy-url": server.url.replace("http", "socks5")})


def test_nothing_is_sent_while_the_credential_plugin_fails(server, tmp_path):
    down = tmp_path / "down"
    plugin = {"apiVersion": VERSION, "command": sys.executable}
    user = {"exec": plugin | {"args": ["-c", PLUGIN, str(down)]}}
    server.will("pods watch", then="idle")
    with Watcher(kubeconfig=server.write_kubeconfig(server.kubeconfig, user)) as watcher:
        down.touch()
        wait_for(lambda: "the login service is down" in (watcher.health.reason or ""))
        with pytest.raises(IngestError, match="credential plugin failed"):
            snapshot(kubeconfig=server.kubeconfig)
        down.unlink()
        wait_for(lambda: not watcher.health.stale)
    sent = [each for requests in server.requests.values() for each in requests]
    assert {each["headers"]["Authorization"] for each in sent} == {"Bearer fresh"}


@pytest.mark.parametrize("scheme", ["http://", "HTTP://", ""])
@pytest.mark.parametrize(
    "user",
    [
        {"token": "s3cret"},
        {"username": "me", "password": "s3cret"},
        {"exec": {"apiVersion": VERSION, "command": "is-never-run"}},
    ],
)
def test_no_credential_is_sent_without_tls(plain_server, scheme, user):
    url = plain_server.url.replace("http://", scheme)
    headers = headers_sent(plain_server, user | {"as": "other"}, url=url)
    assert "Authorization" not in headers and headers["Impersonate-User"] == "other"
    plain_server.will("nodes", status=401)
    with pytest.raises(IngestError, match="no credentials are sent to a server without https"):
        snapshot(kubeconfig=plain_server.kubeconfig)


def test_nor_is_one_of_the_callers_client(plain_server):
    configuration = client.Configuration(plain_server.url, api_key={"authorization": "s3cret"})
    snapshot(client.ApiClient(configuration, "X-Api-Key", "s3cret", cookie="id=s3cret"))
    assert "s3cret" not in str(plain_server.requests["pods"][0]["headers"])


def test_a_token_file_wins_over_a_token_and_that_over_a_plugin(server, tmp_path):
    user = {"token": "old", "tokenFile": "token", "exec": {"command": "is-never-run"}}
    assert headers_sent(server, user)["Authorization"] == "Bearer old"
    (tmp_path / "token").write_text("new")
    assert headers_sent(server, user)["Authorization"] == "Bearer new"


def test_an_oidc_refresh_token_is_never_spent(server):
    def user(seconds_left):
        claims = base64.urlsafe_b64encode(b'{"exp": %d}' % (time.time() + seconds_left))
        config = {"id-token": f"e30.{claims.decode().rstrip('=')}.x", "refresh-token": "once"}
        config |= {"idp-issuer-url": server.url, "client-id": "i", "client-secret": "s"}
        return {"auth-provider": {"name": "oidc", "config": config}}

    # The official client would renew one that has under five minutes left.
    assert headers_sent(server, user(60))["Authorization"].startswith("Bearer e30.")
    with pytest.raises(IngestError, match=r"has expired .* run any kubectl command"):
        headers_sent(server, user(-60))
    assert "openid-configuration" not in server.requests


def test_a_plugins_certificate_is_renewed_when_it_expires(server, tmp_path):
    def issue(name, expiry):
        certificate, key = make_certificate(tmp_path, name)
        server.tls.load_verify_locations(certificate)
        status = {
            "clientCertificateData": certificate.read_text(),
            "clientKeyData": key.read_text(),
        }
        status["expirationTimestamp"] = f"{expiry}-01-01T00:00:00Z"
        credential = {"apiVersion": VERSION, "kind": "ExecCredential", "status": status}
        (tmp_path / "next").write_text(json.dumps(credential))
        (tmp_path / "next").replace(tmp_path / "credential")

    server.tls.verify_mode = ssl.CERT_REQUIRED
    issue("first", 2020)
    server.usual["pods watch"] = {"then": "idle"}
    script = tmp_path / "plugin.py"
    script.write_text(f"print(open({str(tmp_path / 'credential')!r}).read())")
    user = {"exec": {"apiVersion": VERSION, "command": sys.executable, "args": [str(script)]}}
    with Watcher(kubeconfig=server.write_kubeconfig(server.kubeconfig, user)):
        issue("second", 2100)
        wait_for(lambda: server.requests["pods watch"][-1]["client"] == "second")
    assert server.requests["pods"][0]["client"] == "first"


def test_the_callers_client(server, monkeypatch):
    configuration = client.Configuration(host=server.url, api_key={"authorization": "Bearer mine"})
    configuration.ssl_ca_cert = str(server.certificate)
    monkeypatch.setattr(client.Configuration, "auth_settings", lambda _: {})  # As in 36.0.0
    assert list(snapshot(client.CoreV1Api(client.ApiClient(configuration))).nodes) == ["n1"]
    assert server.requests["pods"][0]["headers"]["Authorization"] == "Bearer mine"
    with pytest.raises(TypeError, match="ApiClient, not a Configuration"):
        snapshot(configuration)


@pytest.mark.parametrize(
    ("reply", "release", "warning"),
    [
        ({"gitVersion": "v1.37.2-eks-1"}, "1.37", ""),
        ({"major": "1", "minor": "36+"}, "1.36", ""),
        ({"gitVersion": "v1.52.0"}, "1.52", "the rules of 1.37 apply"),
        ("<html>", "1.36", "version is not known"),
    ],
)
def test_the_server_says_which_release_applies(server, reply, release, warning):
    server.will("version", body=json.dumps(reply).encode())
    report = snapshot(kubeconfig=server.kubeconfig).report()
    assert report["kubernetes"] == release
    assert [warning in each for each in report["warnings"]] == [True] * bool(warning)
    assert (
        snapshot(kubeconfig=server.kubeconfig, kubernetes="1.31").report()["kubernetes"] == "1.31"
    )
    assert len(server.requests["version"]) == 1


def test_a_rotated_token_is_picked_up(server):
    parts = queue.Queue()
    server.will("pods watch", body=iter(parts.get, None), then="idle")
    server.will("pods watch", status=401)
    with Watcher(kubeconfig=server.kubeconfig):
        server.write_kubeconfig(server.kubeconfig, {"token": "rotated"})
        parts.put(None)  # Only now does the first watch end.
        wait_for(lambda: len(server.requests["pods watch"]) == 3)
    assert server.requests["pods watch"][2]["headers"]["Authorization"] == "Bearer rotated"


def test_configuration_errors_quote_no_credential(server, tmp_path):
    (tmp_path / "broken").write_text("users: [{token: s3cret: x}]")
    server.write_kubeconfig(tmp_path / "two-lines", {"token": "s3cret\nx"})
    for options, message in [
        ({}, "no cluster is configured"),
        ({"api_client": client.ApiClient(client.Configuration())}, "no cluster is configured"),
        ({"kubeconfig": tmp_path / "absent"}, "no such kubeconfig"),
        ({"kubeconfig": tmp_path / "broken"}, "line 1"),
        ({"kubeconfig": tmp_path / "two-lines"}, "line break"),
        ({"kubeconfig": server.kubeconfig, "context": "other"}, "other"),
    ]:
        with pytest.raises(IngestError, match=message) as caught:
            snapshot(**options)
        assert "s3cret" not in str(caught.value)
