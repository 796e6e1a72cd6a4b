"""A Metaflow step's resources, the same on Kubernetes and on AWS Batch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kubeqty import Quantity, QuantityError, parse_bytes
from kubeqty._errors import in_field, quote
from kubeqty._parsing._exact import check_choice
from kubeqty._parsing._messages import FEW_BYTES, fractional_error
from kubeqty._values._resources import read_field
from kubeqty._values._text import plain_decimal

if TYPE_CHECKING:
    from kubeqty._parsing._exact import Amount

__all__ = ["batch_resource_requirements", "kubernetes_resources"]

_BATCH_LEAST_MIB = 4


def kubernetes_resources(
    *, cpu: Amount, memory: Amount, disk: Amount, qos: str = "Burstable", unit: str = "Mi"
) -> tuple[dict[str, str], dict[str, str]]:
    """Return a container's (requests, limits). A bare `memory` or `disk` is in `unit`."""
    check_choice("unit", unit, ("Mi", "M"))
    if not isinstance(qos, str) or qos.lower() not in ("burstable", "guaranteed"):
        raise ValueError(f"qos must be Burstable or Guaranteed, not {quote(qos)}")
    requests = {
        "cpu": plain_decimal(read_field("cpu", cpu).nanos),
        "memory": f"{_whole_units('memory', memory, unit)}{unit}",
        "ephemeral-storage": f"{_whole_units('disk', disk, unit)}{unit}",
    }
    return requests, dict(requests) if qos.lower() == "guaranteed" else {}


def batch_resource_requirements(
    *, cpu: Amount, memory: Amount, gpu: Amount = 0
) -> list[dict[str, str]]:
    """Return a job's `resourceRequirements`. A bare `memory` is in MiB."""
    cores = read_field("cpu", cpu)
    mib = _whole_units("memory", memory, "Mi")
    gpus = read_field("gpu", gpu)
    if not cores:
        raise ValueError(f"cpu: AWS Batch needs more than 0, not {quote(cpu)}")
    if mib < _BATCH_LEAST_MIB:
        raise ValueError(f"memory: AWS Batch needs {_BATCH_LEAST_MIB} MiB, not {quote(memory)}")
    values = {"VCPU": plain_decimal(cores.nanos), "MEMORY": str(mib)}
    if gpus:
        try:
            values["GPU"] = str(gpus.to())
        except QuantityError:
            error = fractional_error(gpu, "GPUs", gpus.to(rounding="down"), can_round=False)
            raise in_field("gpu", gpu, error) from None
    return [{"type": name, "value": value} for name, value in values.items()]


def _whole_units(field: str, value: Amount, unit: str) -> int:
    try:
        count = parse_bytes(value, unit=unit, rounding="up")
        if isinstance(value, str) and value.endswith("m") and count < FEW_BYTES:
            raise fractional_error(value, "bytes", count, can_round=False)
    except (QuantityError, TypeError) as error:
        raise in_field(field, value, error) from None
    return Quantity(count).to(unit, rounding="up")
