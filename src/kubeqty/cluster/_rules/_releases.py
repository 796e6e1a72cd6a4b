"""The releases of Kubernetes whose rules differ, as options of one set of rules."""

import re
from functools import cache
from typing import NamedTuple

from kubeqty._errors import quote

DEFAULT = "1.36"
NEWEST_MINOR = 37

_VERSION = re.compile(r"v?1\.([0-9]{1,4})(?:[.+-].*)?")


class Release(NamedTuple):
    name: str
    minor: int
    has_pod_level: bool  # Earlier servers drop a manifest's pod-level resources.
    compares_taints: bool  # A toleration's operator may be Gt or Lt, behind a feature gate.
    resizes_pods: bool  # Pod-level resources can be resized, and so have a status.
    compares_totals: bool  # A resize takes the highest of the pod's totals, not of each container.
    defaults_pods_last: bool  # Pod-level defaults come after those of a LimitRange.
    spreads_over_all: bool  # A spread's empty selector counts every pod, and not none.
    awaits_whole_pools: bool  # No device is given from a pool that lacks a slice.
    serves_extended: bool  # A DeviceClass can serve a request such as nvidia.com/gpu.
    warning: str


def release_named(version: str) -> Release:
    """From text such as "1.36", "v1.34.3-gke.100" or "1.36+"."""
    match = _VERSION.fullmatch(version.strip()) if isinstance(version, str) else None
    if not match:
        raise ValueError(f'kubernetes must be a release such as "{DEFAULT}", not {quote(version)}')
    return _release(int(match[1]))


@cache
def _release(minor: int) -> Release:
    warning = (
        f"Kubernetes 1.{minor} is newer than kubeqty knows, so the rules of 1.{NEWEST_MINOR} "
        "apply, with the one change of 1.38 that is known"
    )
    return Release(
        f"1.{minor}",
        minor,
        has_pod_level=minor >= 34,
        compares_taints=minor >= 35,
        resizes_pods=minor >= 36,
        compares_totals=minor >= 37,
        defaults_pods_last=minor >= 37,
        spreads_over_all=minor >= 38,
        awaits_whole_pools=minor >= 35,
        serves_extended=minor >= 36,
        warning=warning if minor > NEWEST_MINOR else "",
    )
