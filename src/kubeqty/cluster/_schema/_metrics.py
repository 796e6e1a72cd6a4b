"""The table's rows for the metrics API."""

from typing import NamedTuple

from kubeqty.cluster._schema._common import Amounts
from kubeqty.cluster._schema._rows import AMOUNTS, message, row


@message
class NodeMetrics(NamedTuple):
    usage: Amounts = row("usage", 4, AMOUNTS)


@message
class ContainerMetrics(NamedTuple):
    usage: Amounts = row("usage", 2, AMOUNTS)


@message
class PodMetrics(NamedTuple):
    containers: tuple[ContainerMetrics, ...] = row("containers", 4, [ContainerMetrics])
