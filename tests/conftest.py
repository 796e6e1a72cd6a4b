import os
import signal

import pytest
from hypothesis import HealthCheck, settings

import kubeqty

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=300,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    if os.environ.get("KUBEQTY_PURE") != "1" and kubeqty.BACKEND != "native":
        raise pytest.UsageError("the extension is not built: run make, or set KUBEQTY_PURE=1")


def pytest_report_header():
    return f"kubeqty backend: {kubeqty.BACKEND}"


@pytest.fixture(autouse=True)
def no_ambient_cluster(monkeypatch, tmp_path):
    """No test may find the cluster of whoever runs it."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture
def interruptible():
    """A shell starts background jobs with SIGINT ignored, and their children inherit that."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)
