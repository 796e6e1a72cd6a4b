"""A Knative Service, with the queue proxy that stands beside each of its pods."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from kubeqty._values._quantity import Quantity, from_nanos
from kubeqty.cluster._decode._values import dig, nanos_of
from kubeqty.cluster._errors import BadField
from kubeqty.cluster._manifests._template import NEW, Template, growth, prefixed
from kubeqty.cluster._manifests._tracked import TrackedMapping, as_count

_PREFIX = "serving.knative.dev/"
_SCALE, _PROXY = "autoscaling.knative.dev/", "queue.sidecar.serving.knative.dev/"
# What a share of the main container's amount is held between.
_BOUNDS = {
    ("requests", "cpu"): ("25m", "100m"),
    ("limits", "cpu"): ("40m", "500m"),
    ("requests", "memory"): ("50Mi", "200Mi"),
    ("limits", "memory"): ("200Mi", "500Mi"),
}


def service(root: TrackedMapping, name: str) -> Iterator[Template]:
    spec = root["spec"]
    template = TrackedMapping(spec.get("template"), spec.path_of("template"))
    annotations = template["metadata"]["annotations"]
    try:
        initial, least = _scale(annotations, "initial", 1), _scale(annotations, "min", 0)
        notes = growth(max(initial, least), _scale(annotations, "max", 0) or None)
        proxy = {"name": "queue-proxy", "resources": _proxy_resources(annotations, template.value)}
    except BadField as bad:
        raise bad.within(annotations.path) from None
    revision = template["metadata"].text("name") or f"{name}-00001"
    labels = {"service": name, "configuration": name, "revision": revision}
    yield Template(
        spec,
        "template",
        max(initial, least),
        notes=notes,
        labels=prefixed(_PREFIX, labels) | {"pod-template-hash": NEW},
        default_labels={"app": revision},
        added={"containers": [proxy]},
        origin={"prefixes": [_PREFIX]},
    )


def _scale(annotations: TrackedMapping, which: str, default: int) -> int:
    for key in f"{_SCALE}{which}-scale", f"{_SCALE}{which}Scale":
        if (written := annotations.get(key)) is not None:
            try:
                return as_count(written)
            except BadField as bad:
                raise bad.within(key) from None
    return default


def _proxy_resources(annotations: TrackedMapping, template: dict[str, Any]) -> dict[str, Any]:
    resources: dict[str, Any] = {"requests": {"cpu": "25m"}, "limits": {}}
    key = f"{_PROXY}resource-percentage"
    percentage = annotations.get(key) or annotations.get(f"{_PROXY}resourcePercentage")
    containers = dig(template, "spec", "containers")
    if percentage and isinstance(containers, list) and containers:
        share = Fraction(nanos_of(key, percentage), 100 * 10**9)
        main = next((each for each in containers if dig(each, "ports")), containers[0])
        for (side, name), bounds in _BOUNDS.items():
            if whole := nanos_of(name, dig(main, "resources", side, name) or 0):
                least, most = map(Quantity, bounds)
                resources[side][name] = str(min(max(from_nanos(whole) * share, least), most))
    for side in resources:
        for name in "cpu", "memory", "ephemeral-storage":
            if (amount := annotations.get(f"{_PROXY}{name}-resource-{side[:-1]}")) is not None:
                resources[side][name] = amount
    return resources
