"""A server on 127.0.0.1 that answers as it is told to."""

import json
import os
import queue
import select
import ssl
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.cluster.live.control_plane import write_kubeconfig
from tests.cluster.objects import event, node, pod


def page(*items, version="10", **metadata):
    metadata["resourceVersion"] = version
    return json.dumps({"kind": "List", "metadata": metadata, "items": items}).encode()


def line(event_type, item, version):
    item["metadata"]["resourceVersion"] = version
    return json.dumps(event(event_type, item)).encode() + b"\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        route = url.path.rpartition("/")[2] + " watch" * ("watch" in query)
        route = (
            "metrics " * ("metrics" in url.path) + route + " probe" * (query.get("limit") == "1")
        )
        seen = {"at": time.monotonic(), "path": url.path, "headers": self.headers}
        self.server.requests[route].append(query | seen | {"client": self.client_name()})
        try:
            reply = self.server.replies[route].get_nowait()
        except queue.Empty:
            otherwise = {"then": "stall"} if "watch" in query else {"status": 404}
            reply = self.server.usual.get(route, otherwise)
        self.reply(**reply)

    def client_name(self):
        presented = self.server.tls and self.connection.getpeercert()
        return presented and presented["subject"][0][0][1]

    def reply(self, status=200, body=b"", then="end", **headers):
        self.send_response(status)
        for name, value in {"Transfer-Encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for part in [body] if isinstance(body, bytes) else body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part) if part else b"")
        if then == "end":
            self.wfile.write(b"0\r\n\r\n")
        elif then == "stall":
            self.stall()
        elif then == "idle":
            time.sleep(0.7)
            self.wfile.write(b"0\r\n\r\n")
        self.close_connection = then in ("cut", "stall")

    def stall(self):
        """A real server hangs up when its client has. Only on Windows may the client need that."""
        if os.name != "nt":
            self.server.finished.wait()
        while not self.server.finished.is_set():
            if select.select([self.connection], [], [], 2)[0]:
                return

    def log_message(self, *_):
        pass


def pod_count(state):
    return state.report()["totals"]["requested"]["pods"]


class Stub(ThreadingHTTPServer):
    def __init__(self, certificate=None, key=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.certificate, self.tls = certificate, None
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificate, key)
        self.replies, self.requests = defaultdict(queue.Queue), defaultdict(list)
        self.finished = threading.Event()
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.usual = {"version": {"body": b'{"gitVersion": "v1.34.3-gke.100"}'}}
        for route, item in ("nodes", node()), ("pods", pod()):
            self.usual[route] = self.usual[f"{route} probe"] = {"body": page(item)}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *exception):
        self.finished.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, request, address):
        with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            super().finish_request(connection, address)

    def write_kubeconfig(self, path, user, **more):
        authority = {"certificate-authority": self.certificate and str(self.certificate)}
        return write_kubeconfig(path, more.pop("url", self.url), user, **authority | more)

    def will(self, route, **reply):
        self.replies[route].put(reply)

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""
