"""GET requests for one kind, answered as batches of records."""

import json
import os
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from math import inf
from typing import Any

from kubeqty._backend import NATIVE
from kubeqty._errors import quote
from kubeqty._extras import require_extra
from kubeqty.cluster._decode._values import dig
from kubeqty.cluster._decode._window import Window
from kubeqty.cluster._errors import ApiError, IngestError, api_error
from kubeqty.cluster._ingest import Batches, _json, named_in_errors, read_protobuf
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._ingest._source import unpacked
from kubeqty.cluster._live._access import Access, configured_access
from kubeqty.cluster._live._credentials import CredentialError, uses_tls
from kubeqty.cluster._live._kubeconfig import find_kubeconfig, own_namespace
from kubeqty.cluster._live._scope import Scope
from kubeqty.cluster._schema._kinds import Kind

CONNECT_SECONDS = 10.0
READ_SECONDS = 30.0

# Inflating is a third of a snapshot's work, and isal does it in under half of zlib's time. The
# `live` extra brings it only on the processors that it is built for.
_GZIP = import_module("isal.igzip" if find_spec("isal") else "gzip")
_INFLATE_ERROR = import_module("isal.isal_zlib" if find_spec("isal") else "zlib").error

_PROTOBUF = "application/vnd.kubernetes.protobuf"
_LONGEST_VERSION = 65_536
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


class NetworkError(IngestError):
    """No whole answer came."""

    silent_for: float = 0


class TlsError(IngestError):
    """The server's certificate was refused, which trying again does not mend."""


class Api:
    def __init__(
        self,
        api_client: Any,
        kubeconfig: str | os.PathLike[str] | None,
        context: str | None,
        scope: Scope | None,
        timeout: float | None,
    ) -> None:
        """This is quick, and runs no credential plugin. `connect` does the rest."""
        require_extra("live", "kubernetes", "urllib3")
        if api_client is not None and (kubeconfig or context):
            raise ValueError("give either api_client, or kubeconfig and context")
        if timeout is not None and (isinstance(timeout, bool) or not 0 < timeout < inf):
            raise ValueError(f"request_timeout must be a number of seconds, not {quote(timeout)}")
        self.scope, self.timeout = scope, timeout
        self._is_borrowed = api_client is not None
        self._path = kubeconfig
        self._kubeconfig = None if self._is_borrowed else find_kubeconfig(kubeconfig, context)
        self._renewing = threading.Lock()
        self._access: Any = Access(api_client) if self._is_borrowed else None
        self._responses: set[Any] = set()
        self._closed = False
        self.accept = f"{_PROTOBUF}, application/json" if NATIVE else "application/json"

    def connect(self) -> None:
        self._access = self._access or configured_access(self._kubeconfig)

    def default_namespace(self) -> str:
        """Where `kubectl apply` would put a manifest that names none, if that is set."""
        if self._is_borrowed:
            return ""
        return self._kubeconfig.namespace if self._kubeconfig else own_namespace()

    def version(self) -> str:
        with self._answer("/version", {}, "application/json") as response:
            if response.status != 200:
                raise api_error(response.status, response.reason, "")
            found = json.loads(response.read(_LONGEST_VERSION, decode_content=True))
        if emulated := dig(found, "emulationMinor"):  # The server then acts as that release does.
            return f"{dig(found, 'emulationMajor') or 1}.{emulated}"
        return str(dig(found, "gitVersion") or f"{dig(found, 'major')}.{dig(found, 'minor')}")

    @contextmanager
    def get(self, kind: Kind[Any], reader: Reader, **query: str | int) -> Iterator[Batches]:
        """Enter once the server has answered 200."""
        if kind.name == "Pod":
            query["fieldSelector"] = _UNFINISHED
        namespace, selector = self.scope or ("", "")
        if selector:
            query["labelSelector"] = selector
        with self._answer(_path_of(kind, namespace), query, self.accept) as response:
            if response.status != 200:
                failure = _failure(response, reader)
                if failure.code in (401, 403) and not uses_tls(self._access.server):
                    failure.message += "; no credentials are sent to a server without https"
                raise failure
            yield _batches(response, reader, watch="watch" in query)

    def renew_credentials(self) -> None:
        """Read the kubeconfig's context again, and run its plugin."""
        if not self._is_borrowed:
            chosen = self._kubeconfig and find_kubeconfig(self._path, self._kubeconfig.context)
            renewed = configured_access(chosen)
            if renewed.server != self._access.server:
                raise CredentialError("the kubeconfig's context now names another server")
            self._access = renewed

    def close(self) -> None:
        """Also wakes any thread that waits for a body."""
        self._closed = True
        for response in self._responses.copy():
            with suppress(OSError, RuntimeError, ValueError):  # It ended by itself meanwhile.
                response.shutdown()
                # Windows wakes the reader only when the server hangs up, which this makes it do.
                if sock := getattr(response.connection, "sock", None):
                    sock.shutdown(socket.SHUT_WR)
        if self._access and not self._is_borrowed:
            self._access.pool.clear()

    @contextmanager
    def _answer(self, path: str, query: dict[str, str | int], accept: str) -> Iterator[Any]:
        import urllib3

        url = self._access.server + path
        patience = inf if "watch" in query else self.timeout or inf
        without_login = re.sub("//[^/]*@", "//", url)
        with (
            named_in_errors(without_login),
            _network_errors_translated(min(READ_SECONDS, patience)),
        ):
            with self._renewing:
                if time.time() >= self._access.expiry:
                    self.renew_credentials()
            headers = urllib3.HTTPHeaderDict(self._access.headers())
            headers["accept"] = accept
            headers["accept-encoding"] = "identity" if "watch" in query else "gzip"
            response = self._access.pool.request(
                "GET",
                url,
                fields=query,
                headers=headers,
                preload_content=False,
                retries=False,
                redirect=False,
                timeout=urllib3.Timeout(
                    connect=min(CONNECT_SECONDS, patience), read=min(READ_SECONDS, patience)
                ),
            )
            self._responses.add(response)
            try:
                if self._closed:
                    raise NetworkError("stopped")
                yield response
            finally:
                self._responses.discard(response)
                response.close()  # A body read to its end has already freed its connection.
                response.release_conn()


def _path_of(kind: Kind[Any], namespace: str) -> str:
    within = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if kind.group else 'api'}/{kind.api_version}{within}/{kind.plural}"


def _batches(response: Any, reader: Reader, *, watch: bool) -> Batches:
    if watch:
        window = Window(partial(response.read1, decode_content=True))
    else:
        window = Window(partial(response.read, decode_content=False))
        if response.headers.get("Content-Encoding") == "gzip":
            window = unpacked(window, _GZIP.GzipFile)
    if response.headers.get("Content-Type", "").startswith(_PROTOBUF):
        return read_protobuf(window, reader, watch=watch and response.status == 200)
    return _json.read(window, reader)


def _failure(response: Any, reader: Reader) -> ApiError:
    failure = api_error(response.status, response.reason, "")
    try:
        next(_batches(response, reader, watch=False), None)
    except ApiError as explained:
        failure = explained
    except IngestError:
        pass  # A 429 is plain text, and a proxy may send anything. The code says enough.
    failure.code = response.status
    wait = response.headers.get("Retry-After", "")
    failure.retry_after = int(wait) if re.fullmatch("[0-9]{1,6}", wait) else 0
    return failure


@contextmanager
def _network_errors_translated(silent_for: float) -> Iterator[None]:
    from urllib3 import exceptions

    try:
        yield
    except exceptions.ReadTimeoutError:
        silence = NetworkError(f"the connection was silent for {silent_for:g} seconds")
        silence.silent_for = silent_for
        raise silence from None
    except _INFLATE_ERROR as error:
        raise NetworkError(f"the answer is corrupt: {error}") from None
    except exceptions.HTTPError as error:
        message = str(error.args[0] if error.args else error)
        cause = re.sub(r"^(<.*?>|\w+\(host=.*?\)): ", "", message)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            raise TlsError(cause) from None
        raise NetworkError(f"the connection failed: {cause}") from None
