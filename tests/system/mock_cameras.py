"""Network cameras on loopback, each with one awkward habit."""

import hashlib
import itertools
import re
import socket
import threading
import time
from contextlib import contextmanager, suppress

MULTIPART = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=cut\r\n\r\n"
BOUNDARY = b"--cut\r\n"


@contextmanager
def listening(serve):
    """Gives `host:port`. `serve` is given each client in a thread of its own."""

    def attend(client):
        with client, suppress(OSError):
            serve(client)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=attend, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def requests_of(client):
    with client.makefile(newline="\r\n") as lines:
        while request := list(iter(lambda: lines.readline().strip(), "")):
            yield request


def stall(client):
    while client.recv(4096):
        pass


def part(jpeg):
    return b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n%b" % (len(jpeg), jpeg, BOUNDARY)


def mjpeg(pictures, first=BOUNDARY, then=lambda client: None):
    def serve(client):
        next(requests_of(client))
        client.sendall(MULTIPART + first + b"".join(map(part, pictures)))
        then(client)

    return serve


class DigestCamera:
    """Speaks RTSP and HTTP, and notes whether each login was right. Over HTTP a right one gets `pictures`."""

    def __init__(self, password, algorithms=("MD5",), pictures=()):
        self.password, self._algorithms, self._pictures = password, algorithms, pictures
        self.logins, self.connections = [], 0

    def __call__(self, client):
        self.connections += 1
        for request in requests_of(client):
            method, _, protocol = request[0].split()
            given = dict(re.findall(r'(\w+)="([^"]*)"', " ".join(request[1:])))
            if given:
                self.logins.append(given["response"] == self._response(method, given))
            if given and self.logins[-1]:
                return self._play(client)
            lines = [f"{protocol} 401 Unauthorized", "Content-Length: 0"]
            lines += [line for line in request if line.startswith("CSeq")]
            lines += [
                f'WWW-Authenticate: Digest realm="r", nonce="n", algorithm={a}' for a in self._algorithms
            ]
            client.sendall("\r\n".join([*lines, "", ""]).encode())
        return None

    def _play(self, client):
        client.sendall(MULTIPART + BOUNDARY)
        for picture in itertools.cycle(self._pictures):
            client.sendall(part(picture))
            time.sleep(0.02)

    def _response(self, method, given):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        return md5(md5(given["username"], "r", self.password), "n", md5(method, given["uri"]))
