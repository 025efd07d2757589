"""Another system's end of the webhook."""

import base64
import hashlib
import hmac
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

SECRET = "a secret of the sorting line"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
        expected = base64.b64encode(hmac.new(SECRET.encode(), signed, hashlib.sha256).digest()).decode()
        self.server.calls.append(
            json.loads(body) | {"signed": self.headers["webhook-signature"] == f"v1,{expected}"}
        )
        self.server.last = body, dict(self.headers)
        self.send_response(self.server.status)
        if self.server.status == 429:
            self.send_header("Retry-After", "900")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.status = [], 204
        server.settings = {"webhook_url": f"http://127.0.0.1:{server.server_port}/", "webhook_secret": SECRET}
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
