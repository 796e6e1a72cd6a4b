"""Connections and credentials, from the official client. No message here may quote a credential."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from math import inf
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from kubeqty import _errors
from kubeqty.cluster._errors import IngestError
from kubeqty.cluster._live._credentials import CredentialError, credentials_of, uses_tls
from kubeqty.cluster._live._kubeconfig import Kubeconfig
from kubeqty.cluster._schema._kinds import KINDS

Headers = list[tuple[str, str]]


class Access:
    def __init__(
        self, client: Any, impersonation: Headers | None = None, expiry: float = inf
    ) -> None:
        import urllib3

        client = getattr(client, "api_client", client)  # As a CoreV1Api has
        self.pool = getattr(getattr(client, "rest_client", None), "pool_manager", None)
        if not isinstance(self.pool, urllib3.PoolManager):
            kind = type(client).__name__
            if kind == "ApiClient":  # Another package's, such as kubernetes_asyncio
                kind = f"{type(client).__module__}.{kind}"
            raise TypeError(
                f"expected a synchronous kubernetes.client.ApiClient, not a {kind}; pass no client "
                "to use the default kubeconfig or the pod's account, or pass kubeconfig=PATH"
            )
        self.server = str(client.configuration.host or "").rstrip("/")
        if self.server in ("", "http://localhost"):  # As the client has when told nothing
            raise IngestError("no cluster is configured: the client has no server address")
        self.expiry = expiry  # Of its credentials, in Unix time
        self._client, self._impersonation = client, impersonation or []
        self._renewing = threading.Lock()

    def headers(self) -> Headers:
        """Asked for each time, since that is when the client renews a token."""
        client, configuration = self._client, self._client.configuration
        headers = {name.lower(): value for name, value in client.default_headers.items()}
        if client.cookie:
            headers["cookie"] = client.cookie
        with self._renewing:
            token = configuration.auth_settings().get("BearerToken", {}).get("value")
            # Client 36.0.0 stores the token under one name, and looks for it under another.
            if not token and "authorization" in configuration.api_key:
                token = configuration.get_api_key_with_prefix("authorization")
        if token:
            scheme, _, secret = token.partition(" ")
            headers["authorization"] = f"{scheme} {secret.strip()}".strip()
        if not uses_tls(self.server):  # As for kubectl: anyone on the way could read them.
            headers = {name: headers[name] for name in headers.keys() & {"user-agent"}}
        found = [*headers.items(), *self._impersonation]
        if any("\n" in value or "\r" in value for _, value in found):
            raise IngestError("the token or another header holds a line break")
        return found


def configured_access(kubeconfig: Kubeconfig | None) -> Access:
    from kubernetes import client, config  # Half a second, which reading files should not pay.

    source = kubeconfig.source if kubeconfig else "the pod's service account"
    configuration = client.Configuration()
    configuration.connection_pool_maxsize = len(KINDS)  # Each keeps its connection.
    try:
        if kubeconfig is None:
            config.load_incluster_config(configuration)
            return Access(_client_of(configuration))
        user, expiry = credentials_of(kubeconfig)
        loader = _loader(kubeconfig.cluster, user)
        loader.load_and_set(configuration)
        # The client renews only tokens. A new Access also brings a plugin's new certificate.
        configuration.refresh_api_key_hook = None
        expiry = loader.expiry.timestamp() if hasattr(loader, "expiry") else expiry
        if proxy := kubeconfig.cluster.get("proxy-url"):
            _use_proxy(configuration, proxy)
        return Access(_client_of(configuration), _impersonation(kubeconfig.user), expiry)
    except IngestError as error:
        error.source = source
        raise
    except (config.ConfigException, OSError) as error:
        raise IngestError(str(error), source) from None
    except Exception as error:  # The client does not check a kubeconfig's shape.
        raise IngestError(f"is not a valid kubeconfig ({type(error).__name__})", source) from None


def _loader(cluster: dict[str, Any], user: dict[str, Any]) -> Any:
    from kubernetes.config.kube_config import KubeConfigLoader

    chosen = {"cluster": cluster, "user": user}
    config: dict[str, Any] = {"contexts": [{"name": "-", "context": dict.fromkeys(chosen, "-")}]}
    config |= {f"{kind}s": [{"name": "-", kind: settings}] for kind, settings in chosen.items()}
    loader = KubeConfigLoader(config, "-")
    if "exec" in user:
        run_plugin = loader._load_from_exec_plugin
        loader._load_from_exec_plugin = lambda: _insisting_on(run_plugin)
    return loader


def _insisting_on(run_plugin: Callable[[], object]) -> bool:
    """The client only logs a plugin's failure, and then goes on with no credentials."""
    causes, thread = [], threading.get_ident()

    def intercept(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            causes.append(record.getMessage())
        return record.thread != thread

    logging.root.addFilter(intercept)
    try:
        if not run_plugin():
            raise CredentialError(": ".join(["the credential plugin failed", *causes]))
    finally:
        logging.root.removeFilter(intercept)
    return True


def _use_proxy(configuration: Any, proxy: str) -> None:
    import urllib3

    url = urlsplit(proxy)
    configuration.proxy, configuration.no_proxy = proxy, ""
    if url.username and url.scheme.startswith("http"):
        login = f"{unquote(url.username)}:{unquote(url.password or '')}"
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)


def _client_of(configuration: Any) -> Any:
    from kubernetes import client
    from urllib3.exceptions import ProxySchemeUnknown

    try:
        return client.ApiClient(configuration)
    except (ProxySchemeUnknown, ImportError):
        scheme = _errors.quote(urlsplit(configuration.proxy).scheme)
        raise IngestError(
            f"the proxy's scheme is {scheme}; socks5 needs the packages kubernetes>=37 and PySocks"
        ) from None


def _impersonation(user: dict[str, Any]) -> Headers:
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in _listed(user.get("as-groups"))]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", each) for each in _listed(values)]
    if any(value for _, value in headers) and not user.get("as"):
        raise IngestError("as-groups, as-uid and as-user-extra need a user to be named by `as`")
    return [(name, str(value)) for name, value in headers if value]


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str) else values or []
