"""One pod, from a stored pod, a client model or a workload manifest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kubeqty._errors import QuantityError, in_field, quote
from kubeqty._scanner import parse_bytes
from kubeqty.cluster._errors import BadField, IngestError
from kubeqty.cluster._ingest._pure import read_facets
from kubeqty.cluster._ingest._values import dig, kind_of_model, members
from kubeqty.cluster._model._fields import POD
from kubeqty.cluster._rules._defaults import with_defaults
from kubeqty.cluster._rules._releases import DEFAULT, Release, release_named

# The path from each kind of object to its pod.
TEMPLATE_PATHS: dict[str, tuple[str, ...]] = {
    "Pod": (),
    "Deployment": ("spec", "template"),
    "StatefulSet": ("spec", "template"),
    "DaemonSet": ("spec", "template"),
    "ReplicaSet": ("spec", "template"),
    "ReplicationController": ("spec", "template"),
    "Job": ("spec", "template"),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}

_POD_FIELDS = {"resources", "initContainers", "nodeSelector", "affinity", "tolerations"}
# By a key's spelling in lower case and without a last "s".
_MEANT = {
    key.lower().removesuffix("s"): f"belongs in the pod's spec, as {key}" for key in _POD_FIELDS
}
_MEANT |= dict.fromkeys(["request", "limit"], "belongs under resources, as requests or limits")
_MEANT["resource"] = "belongs in a container, as resources"


class Manifest:
    def __init__(self, source: object, release: Release = release_named(DEFAULT)) -> None:
        document = source.to_dict(serialize=True) if hasattr(source, "to_dict") else source
        if not isinstance(document, Mapping):
            raise TypeError(f"expected a pod or a workload as a mapping, not {quote(source)}")
        self.document = {"spec": document} if "containers" in document else document
        model = kind_of_model(source)
        self.kind = str(document.get("kind") or (model if model in TEMPLATE_PATHS else ""))
        self.name = f"{self.kind or 'Pod'} {dig(document, 'metadata', 'name') or ''}".strip()
        self._path = self._find_template()
        template = dig(self.document, *self._path)
        self.spec = {k.lstrip("_"): v for k, v in members(dig(template, "spec")).items()}
        with self.errors_named():
            facets = read_facets(template, POD)
            _, self.binding, _, self.written, _, self.constraints, self.anti_affinity = facets
            # A stored pod has been through the defaults, and has been checked.
            stored = dig(document, "metadata", "uid") or dig(document, "status", "phase")
            self.resources = self.written
            if self._path or not stored:
                self._refuse_slips()
                self.resources = with_defaults(self.written, release)

    @property
    def replicas(self) -> int:
        """How many pods the workload runs at once."""
        spec = dig(self.document, *self._path[:-1]) if self._path else {}
        counts = {}
        for key in "replicas", "parallelism", "completions":
            try:
                if spec.get(key) is not None:
                    counts[key] = parse_bytes(spec[key])
            except (QuantityError, TypeError):
                raise IngestError(
                    f"{quote(spec[key])} is not a count", "", self.name, key
                ) from None
        wanted = counts.get("replicas", counts.get("parallelism", 1))
        return min(wanted, counts.get("completions", wanted))

    def _find_template(self) -> tuple[str, ...]:
        if self.kind and self.kind not in TEMPLATE_PATHS:
            raise IngestError(f"expected one of {', '.join(TEMPLATE_PATHS)}", "", self.name, "kind")
        paths = [TEMPLATE_PATHS[self.kind]] if self.kind else list(TEMPLATE_PATHS.values())
        for path in paths:
            if dig(self.document, *path, "spec", "containers") is not None:
                return path
        if not self.kind:
            raise IngestError("is no pod or workload: it has neither a kind nor spec.containers")
        raise IngestError("is missing", "", self.name, ".".join([*paths[0], "spec.containers"]))

    @contextmanager
    def errors_named(self) -> Iterator[None]:
        try:
            yield
        except BadField as bad:
            field = bad.within(".".join(self._path)).path
            if isinstance(bad.cause, QuantityError):
                raise in_field(f"{self.name}: {field}", bad.cause.input, bad.cause) from None
            raise IngestError(bad.cause, "", self.name, field) from None

    def containers(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for group in "containers", "initContainers":
            for index, container in enumerate(self.spec.get(group) or ()):
                yield f"spec.{group}[{index}]", members(container)

    def _refuse_slips(self) -> None:
        """A slip of spelling or indentation would otherwise ask for nothing, and fit anywhere."""
        holders = [("spec", self.spec, _POD_FIELDS)]
        holders += [(path, each, {"resources"}) for path, each in self.containers()]
        for path, holder, _ in holders:
            for key in members(holder.get("resources")) or ():
                if key not in ("requests", "limits", "claims"):
                    raise BadField(f"{path}.resources.{key}", "expected requests or limits here")
        for path, holder, allowed in [
            *holders,
            ("", members(dig(self.document, *self._path)), set()),
        ]:
            for key in holder.keys() - allowed:
                if meant := _MEANT.get(str(key).lower().removesuffix("s")):
                    raise BadField(key, meant).within(path)
