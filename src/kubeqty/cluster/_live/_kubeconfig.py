"""Which cluster and user a kubeconfig means, by kubectl's rules. The official client's differ."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kubeqty._errors import quote
from kubeqty._yaml import describe
from kubeqty.cluster._errors import IngestError

_NO_CONFIGURATION = (
    "no cluster is configured: there is no kubeconfig at {}, and this is no pod with a service "
    "account"
)
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Kubeconfig(NamedTuple):
    """One context. Its settings hold no relative path, and nothing that is null or empty."""

    source: str
    context: str
    namespace: str
    cluster: dict[str, Any]
    user: dict[str, Any]


def find_kubeconfig(given: str | os.PathLike[str] | None, context: str | None) -> Kubeconfig | None:
    """None means the service account of the pod that this runs in."""
    source = os.fspath(given or os.environ.get("KUBECONFIG") or "~/.kube/config")
    paths = list(filter(os.path.exists, map(os.path.expanduser, source.split(os.pathsep))))
    if not paths:
        if given:
            raise IngestError("no such kubeconfig", source)
        if context or "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise IngestError(_NO_CONFIGURATION.format(source))
        return None
    files = {path: _read(path) for path in paths}
    try:
        current = (each.get("current-context") for each in files.values())
        name = context or next(filter(None, current), None)
        if not name:
            raise IngestError("no cluster is configured: there is no current-context", source)
        chosen = _first(files, "context", name)
        user = _first(files, "user", chosen["user"]) if "user" in chosen else {}
        cluster = _first(files, "cluster", chosen["cluster"])
        if "server" in cluster:
            scheme, _, address = cluster["server"].rpartition("://")
            cluster["server"] = f"{scheme.lower() or 'http'}://{address}"
        return Kubeconfig(source, name, str(chosen.get("namespace", "")), cluster, user)
    except (AttributeError, KeyError, TypeError) as error:
        raise IngestError(f"is not a valid kubeconfig ({type(error).__name__})", source) from None


def own_namespace() -> str:
    """That of the pod that this runs in."""
    filed = _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.is_file() else ""
    return os.environ.get("POD_NAMESPACE") or filed


def _read(path: str) -> Any:
    try:
        return yaml.safe_load(Path(path).read_bytes()) or {}
    except OSError as error:
        raise IngestError(str(error.strerror), path) from None
    except yaml.YAMLError as error:  # The rest of the message might quote a credential.
        raise IngestError(f"is not YAML, at {describe(error).partition(':')[0]}", path) from None


def _first(files: dict[str, Any], kind: str, name: str) -> dict[str, Any]:
    for path, config in files.items():
        for entry in config.get(f"{kind}s") or ():
            if entry["name"] == name:
                folder = os.path.dirname(os.path.abspath(path))
                return _resolved(_set_in(entry.get(kind) or {}), folder)
    if kind == "user":  # As for kubectl proxy, which needs no credentials.
        return {}
    raise IngestError(f"has no {kind} {quote(name)}", os.pathsep.join(files))


def _set_in(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in (None, "")}


def _resolved(settings: dict[str, Any], folder: str) -> dict[str, Any]:
    """A path is relative to the file that holds it. A command with no folder is found on PATH."""
    for key in settings.keys() & _PATHS:
        settings[key] = os.path.join(folder, settings[key])
    if "exec" in settings:
        plugin = settings["exec"] = _set_in(settings["exec"])
        if os.path.dirname(plugin["command"]):
            plugin["command"] = os.path.join(folder, plugin["command"])
    return settings
