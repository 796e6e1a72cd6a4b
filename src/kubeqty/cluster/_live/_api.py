"""GET requests for nodes and pods, answered as batches of records."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from kubeqty._backend import NATIVE
from kubeqty._extras import require_extra
from kubeqty.cluster._errors import ApiError, IngestError, api_error
from kubeqty.cluster._ingest import Batches, _json, named_in_errors, read_protobuf
from kubeqty.cluster._ingest._documents import Reader
from kubeqty.cluster._ingest._source import unpacked
from kubeqty.cluster._ingest._window import Window
from kubeqty.cluster._live import _access

CONNECT_SECONDS = 10.0
READ_SECONDS = 30.0

# Inflating is a third of a snapshot's work, and isal does it in under half of zlib's time. The
# `live` extra brings it only on the processors that it is built for.
_GZIP = import_module("isal.igzip" if find_spec("isal") else "gzip")
_INFLATE_ERROR = import_module("isal.isal_zlib" if find_spec("isal") else "zlib").error

_PROTOBUF = "application/vnd.kubernetes.protobuf"
_RESOURCES = {"Node": "nodes", "Pod": "pods"}
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


class NetworkError(IngestError):
    """No whole answer came."""

    silent_for: float = 0


class TlsError(IngestError):
    """The server's certificate was refused, which trying again does not mend."""


class Api:
    def __init__(
        self, api_client: Any, kubeconfig: str | os.PathLike[str] | None, context: str | None
    ) -> None:
        require_extra("live", "kubernetes", "urllib3")
        if api_client is not None and (kubeconfig or context):
            raise ValueError("give either api_client, or kubeconfig and context")
        self._own_client = partial(_access.configured_client, kubeconfig, context)
        self._borrowed = api_client is not None
        self._client = api_client if self._borrowed else self._own_client()
        self._server = _access.server_of(self._client)
        self._responses: set[Any] = set()
        self._closed = False
        self.accept = f"{_PROTOBUF}, application/json" if NATIVE else "application/json"

    @contextmanager
    def get(self, kind: str, reader: Reader, **query: str | int) -> Iterator[Batches]:
        """Enter once the server has answered 200."""
        if kind == "Pod":
            query["fieldSelector"] = _UNFINISHED
        url = f"{self._server}/api/v1/{_RESOURCES[kind]}"
        watch = "watch" in query
        with named_in_errors(re.sub("//[^/]*@", "//", url)), _network_errors_translated():
            response = self._request(url, query, compressed=not watch)
            self._responses.add(response)
            try:
                if self._closed:
                    raise NetworkError("stopped")
                if response.status != 200:
                    raise _failure(response, reader)
                yield _batches(response, reader, watch=watch)
            finally:
                self._responses.discard(response)
                response.close()  # A body read to its end has already freed its connection.
                response.release_conn()

    def renew_credentials(self) -> None:
        """Read the kubeconfig again: the client refreshes only tokens that state an expiry."""
        if not self._borrowed:
            renewed = self._own_client()
            if _access.server_of(renewed) == self._server:  # Else the current context has moved.
                self._client = renewed

    def close(self) -> None:
        """Also wakes any thread that waits for a body."""
        self._closed = True
        for response in self._responses.copy():
            with suppress(OSError, RuntimeError, ValueError):  # It ended by itself meanwhile.
                response.shutdown()
        if not self._borrowed:
            self._client.rest_client.pool_manager.clear()

    def _request(self, url: str, query: dict[str, str | int], *, compressed: bool) -> Any:
        import urllib3

        headers = _access.request_headers(self._client) | {
            "accept": self.accept,
            "accept-encoding": "gzip" if compressed else "identity",
        }
        if any("\n" in value or "\r" in value for value in headers.values()):
            raise IngestError("the token or another header holds a line break")
        return self._client.rest_client.pool_manager.request(
            "GET",
            url,
            fields=query,
            headers=headers,
            preload_content=False,
            retries=False,
            redirect=False,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS),
        )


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
def _network_errors_translated() -> Iterator[None]:
    from urllib3 import exceptions

    try:
        yield
    except exceptions.ReadTimeoutError:
        silence = NetworkError(f"the connection was silent for {READ_SECONDS:g} seconds")
        silence.silent_for = READ_SECONDS
        raise silence from None
    except _INFLATE_ERROR as error:
        raise NetworkError(f"the answer is corrupt: {error}") from None
    except exceptions.HTTPError as error:
        cause = re.sub(
            r"^(<.*?>|\w+\(host=.*?\)): ", "", str(error.args[0] if error.args else error)
        )
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            raise TlsError(cause) from None
        raise NetworkError(f"the connection failed: {cause}") from None
