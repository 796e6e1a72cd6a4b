"""A cluster's state from its API server."""

from kubeqty.cluster._live._snapshot import snapshot
from kubeqty.cluster._live._watcher import Health, Watcher

__all__ = ["Health", "Watcher", "snapshot"]
