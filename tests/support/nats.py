"""Real NATS servers of the test's own, and a cable to them that can be cut."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading

from support.environment import DEADLINE_S, free_port, wait_until


class Nats:
    """One nats-server with JetStream. `config` is added to its file."""

    def __init__(self, directory, config=""):
        self.port = free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.directory = directory
        self.process = None
        (directory / "nats.conf").write_text(
            f"listen: 127.0.0.1:{self.port}\nserver_name: s{self.port}\n"
            f'jetstream {{ store_dir: "{directory}" }}\n{config}\n')

    def start(self):
        program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
        assert program, "install the package nats-server"
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen([program, "-c", "nats.conf"], cwd=self.directory,
                                            stdout=log, stderr=log)
        wait_until(self._serving, "NATS to serve", ignoring=OSError)
        return self

    def _serving(self):
        assert self.process.poll() is None, (self.directory / "log").read_text()
        with socket.create_connection(("127.0.0.1", self.port), DEADLINE_S) as probe:
            return probe.recv(1)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.wait(DEADLINE_S)

    def finish(self):
        if self.process:
            self.stop(signal.SIGKILL)

    def request(self, subject, data=b"", timeout=DEADLINE_S):
        """JetStream's answer, which must not be an error."""
        link = socket.create_connection(("127.0.0.1", self.port), timeout)
        with link, link.makefile("rb") as lines:
            inbox = f"_INBOX.{os.urandom(8).hex()}"
            link.sendall(b'CONNECT {"verbose":false}\r\n' +
                         f"SUB {inbox} 1\r\nPUB {subject} {inbox} {len(data)}\r\n".encode() + data + b"\r\n")
            for line in lines:
                if line.startswith(b"MSG"):
                    answer = json.loads(lines.read(int(line.split()[-1])))
                    if "error" in answer:
                        raise ConnectionError(answer["error"])
                    return answer
        raise ConnectionError("NATS closed without an answer")

    def stream(self, operation, name, /, **body):
        data = json.dumps(body).encode() if body else b""
        return self.request(f"$JS.API.STREAM.{operation}.{name}", data, timeout=5)


def cluster_configs(count):
    """For each of as many servers, the config that joins them."""
    ports = [free_port() for _ in range(count)]
    routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in ports)
    return [f"cluster {{ name: test, listen: 127.0.0.1:{port}, routes: [{routes}] }}" for port in ports]


class Cable:
    """Forwards a port of its own to a server's, until it is cut."""

    def __init__(self, server):
        self._target = ("127.0.0.1", server.port)
        self._listener = socket.create_server(("127.0.0.1", free_port()))
        self.url = f"nats://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = []
        self._lock = threading.Lock()
        self._whole = True
        self._swallowing = ()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        with self._lock:
            self._whole = False
            _hang_up(*self._sockets)

    def swallow(self, *directions):
        """Drops what goes "up" to the server or "down" from it, on connections that stay open."""
        with self._lock:
            self._swallowing = directions

    def heal(self):
        """Connections that have lost bytes do not survive."""
        with self._lock:
            if self._swallowing:
                _hang_up(*self._sockets)
            self._whole, self._swallowing = True, ()

    def close(self):
        self.cut()
        _hang_up(self._listener)
        for each in [self._listener, *self._sockets]:
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._join(self._listener.accept()[0])

    def _join(self, near):
        with self._lock:
            far = socket.socket()
            self._sockets += [near, far]
            if not self._whole or far.connect_ex(self._target):
                _hang_up(near)
                return
        for source, sink, direction in (near, far, "up"), (far, near, "down"):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pump, args=(source, sink, direction), daemon=True).start()

    def _pump(self, source, sink, direction):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if direction not in self._swallowing:
                    sink.sendall(data)
        _hang_up(source, sink)


def _hang_up(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
