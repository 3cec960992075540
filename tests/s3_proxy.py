"""Stands between lakecat and MinIO on loopback, to count requests and to inject faults."""

import http.client
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RESET, HANG, CUT = "reset", "hang", "cut"
_NO_ANONYMOUS = "Anonymous users cannot invoke requests against Requester Pays buckets."


class Proxy(ThreadingHTTPServer):
    """`fault` gets each request's path, and may return RESET, HANG, CUT, or a status and an S3 error code."""

    request_queue_size = 128

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.url = upstream.removeprefix("http://"), f"http://127.0.0.1:{self.server_port}"
        self.requests, self.is_requester_pays = [], False
        self.fault = lambda path: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """A client that is killed, or has given up, leaves a broken pipe."""

    def reads(self):
        return [(path, span) for path, span in self.requests if "list-type" not in path]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Range"]))
        fault = self.server.fault(self.path)
        if self.server.is_requester_pays and self.headers["x-amz-request-payer"] != "requester":
            fault = 403, "AccessDenied"
        if fault == HANG:
            self.rfile.read()  # until the client gives up
            return
        if fault == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        if fault and fault != CUT:
            echo = self.headers["Authorization"] or _NO_ANONYMOUS * self.server.is_requester_pays
            status, headers, body = fault[0], [], f"<Error><Code>{fault[1]}</Code><Echo>{echo}</Echo></Error>".encode()
        else:
            upstream = http.client.HTTPConnection(self.server.upstream, timeout=30)
            upstream.request(self.command, self.path, headers=dict(self.headers))
            answer = upstream.getresponse()
            status, headers, body = answer.status, answer.getheaders(), answer.read()
            upstream.close()
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == CUT else body)

    do_HEAD = do_GET  # noqa: N815
