"""A real S3 server, SeaweedFS, on loopback, behind a relay that counts bytes and can be made to fail."""

import contextlib
import http.client
import http.server
import json
import socket
import subprocess
import threading
import time


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def ask(port, method, path, body=None, headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        answer = connection.getresponse()
        return answer.status, answer.getheaders(), answer.read()


@contextlib.contextmanager
def seaweedfs(program, folder):
    """Yields the port of a server that has the bucket "models" and asks for no credentials."""
    services = [
        f"{name}.port{part}" for name in ("s3", "master", "volume", "filer") for part in ("", ".grpc")
    ]
    ports = free_ports(len(services))
    options = [f"-{service}={port}" for service, port in zip(services, ports, strict=True)]
    options += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-master.volumeSizeLimitMB=512"]
    options += ["-volume.max=100", "-master.telemetry=false", "-s3.port.iceberg=0"]
    anonymous = {"name": "anonymous", "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [anonymous]}))
    options.append(f"-s3.config={folder / 's3.json'}")
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([program, "server", "-s3", *options], stdout=log, stderr=log, cwd=folder)
    try:
        deadline = time.monotonic() + 90
        while not _takes_files(ports[0]):
            is_starting = server.poll() is None and time.monotonic() < deadline
            assert is_starting, (folder / "log").read_text()[-2000:]
            time.sleep(0.5)
        yield ports[0]
    finally:
        server.kill()
        server.wait()


def _takes_files(port):
    try:
        ask(port, "PUT", "/models")
        return ask(port, "PUT", "/models/ready", b"1")[0] == 200
    except OSError:
        return False


class Relay(http.server.ThreadingHTTPServer):
    """Passes requests on to the server. `fault(method, path)` may return "refuse", "hang up" or "cut"."""

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = server_port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.fault = lambda method, path: None
        self.fetched = 0

    def handle_error(self, request, client_address):
        """Clients that are killed half way are expected."""


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault(self.command, self.path)
        self.close_connection = fault is not None
        if fault == "hang up":
            return
        if fault == "refuse":
            body = b"" if self.command == "HEAD" else b"<Error><Code>AccessDenied</Code></Error>"
            status, headers = 403, [("Content-Length", len(body)), ("Connection", "close")]
        else:
            sent = {name: value for name, value in self.headers.items() if name != "Expect"}
            status, headers, body = ask(self.server.target, self.command, self.path, body, sent)
        self.send_response_only(status)
        for name, value in headers:
            chunked = name == "Transfer-Encoding"
            self.send_header(*(("Content-Length", len(body)) if chunked else (name, value)))
        self.end_headers()
        self.server.fetched += len(body)
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *arguments):
        pass
