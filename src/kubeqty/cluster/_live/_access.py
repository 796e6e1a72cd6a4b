"""Addresses and credentials, from the official client. No message here may quote a credential."""

from __future__ import annotations

import os
from typing import Any

import yaml

from kubeqty._yaml import describe
from kubeqty.cluster._errors import IngestError

_NO_CONFIGURATION = (
    "no cluster is configured: there is no kubeconfig at {}, and this is no pod with a service "
    "account"
)


def configured_client(kubeconfig: str | os.PathLike[str] | None, context: str | None) -> Any:
    from kubernetes import client, config  # Half a second, which reading files should not pay.

    # The client reads KUBECONFIG only when it is imported.
    paths = os.fspath(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
    exists = any(os.path.exists(os.path.expanduser(path)) for path in paths.split(os.pathsep))
    if kubeconfig and not exists:
        raise IngestError("no such kubeconfig", paths)
    if not exists and (context or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise IngestError(_NO_CONFIGURATION.format(paths))

    source = paths if exists else "the pod's service account"
    configuration = client.Configuration()
    try:
        if exists:
            config.load_kube_config(paths, context, configuration, persist_config=False)
        else:
            config.load_incluster_config(configuration)
    except (config.ConfigException, OSError) as error:
        raise IngestError(str(error), source) from None
    except yaml.YAMLError as error:
        raise IngestError(f"is not YAML, at {describe(error).partition(':')[0]}", source) from None
    except Exception as error:  # The client does not check a kubeconfig's shape.
        raise IngestError(f"is not a valid kubeconfig ({type(error).__name__})", source) from None
    return client.ApiClient(configuration)


def server_of(api_client: Any) -> str:
    host = str(api_client.configuration.host or "").rstrip("/")
    if host in ("", "http://localhost"):  # What the client holds when it was told nothing.
        raise IngestError("no cluster is configured: the client has no server address")
    return host


def request_headers(api_client: Any) -> dict[str, str]:
    """Asked for each time, since that is when the client refreshes a token."""
    headers = {name.lower(): value for name, value in api_client.default_headers.items()}
    if api_client.cookie:
        headers["cookie"] = api_client.cookie
    for setting in api_client.configuration.auth_settings().values():
        if setting["in"] == "header" and setting["value"]:
            headers[setting["key"].lower()] = setting["value"]
    return headers
