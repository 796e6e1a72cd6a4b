"""What nodes and pods really use, by the metrics API's samples. With no sample it is None."""

from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._kinds import NODE_METRICS, POD_METRICS
from kubeqty.cluster._store._store import Store


def node_usage(store: Store, name: str) -> Amounts | None:
    """In nano-units."""
    sample = store.content(NODE_METRICS, name)
    return sample.usage if sample and sample.usage else None


def pod_usage(store: Store, key: str) -> Amounts | None:
    """In nano-units."""
    sample = store.content(POD_METRICS, key)
    total: Amounts = {}
    for container in sample.containers if sample else ():
        for name, nanos in container.usage.items():
            total[name] = total.get(name, 0) + nanos
    return total or None
