import pytest

from tests.cluster.live.certificates import make_certificate


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("stub"))


@pytest.fixture
def server(tmp_path, monkeypatch, certificate):
    from kubeqty.cluster._live import _retry
    from tests.cluster.live.stub import Stub

    monkeypatch.setattr(_retry, "FIRST_DELAY", 0.01)
    with Stub(*certificate) as stub:
        stub.kubeconfig = stub.write_kubeconfig(tmp_path / "config", {"token": "s3cret"})
        yield stub


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    from tests.cluster.live.control_plane import ControlPlane

    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        plane.start_scheduler()
        overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
        runtime = {"metadata": {"name": "heavy"}, "handler": "heavy", "overhead": overhead}
        plane.call("POST", "/apis/node.k8s.io/v1/runtimeclasses", runtime)
        yield plane


@pytest.fixture
def plane(running):
    from tests.cluster.live.control_plane import wait_for

    for namespace in running.call("GET", "namespaces")["items"]:
        name = namespace["metadata"]["name"]
        running.call("DELETE", f"namespaces/{name}/pods?gracePeriodSeconds=0")
    running.call("DELETE", "nodes")
    wait_for(lambda: not running.scheduler_totals())
    return running


@pytest.fixture(scope="session")
def running_managed(tmp_path_factory):
    from tests.cluster.live.managed_plane import ManagedPlane

    with ManagedPlane(tmp_path_factory.mktemp("managed-plane")) as plane:
        yield plane


@pytest.fixture
def managed(running_managed):
    """An empty cluster whose controllers run. One control plane serves the whole session."""
    running_managed.clean()
    return running_managed
