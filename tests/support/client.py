"""A small blocking client that hides nothing of the protocol."""

import socket
import struct
from typing import NamedTuple

from support import wire
from support.environment import DEADLINE_S

CODECS = {"LATIN1": "latin-1", "WIN1252": "cp1252", "EUC_JP": "euc_jp", "SJIS": "shift_jis"}


class Notification(NamedTuple):
    pid: int
    channel: str
    payload: str


class ServerError(Exception):
    """An ErrorResponse."""

    def __init__(self, fields):
        self.fields = fields
        self.severity, self.sqlstate, self.message = fields["S"], fields["C"], fields["M"]
        super().__init__(f"{self.severity} {self.sqlstate}: {self.message}")


class Closed(ConnectionError):
    """The server hung up. `error` is the ServerError that it sent last, if any."""

    def __init__(self, error):
        super().__init__(f"connection closed after {error or 'no error'}")
        self.error = error


class Reply:
    """The messages that answered one request."""

    def __init__(self, messages, decode):
        self.messages = messages
        self.kinds = "".join(message.kind for message in messages)
        self.rows = [[decode(value) for value in row.values()] for row in self.of("D")]
        self.tags = [tag.body[:-1].decode() for tag in self.of("C")]
        self.notices = [notice.fields() for notice in self.of("N")]
        self.error = next((ServerError(error.fields()) for error in self.of("E")), None)
        self.status = next((ready.body.decode() for ready in self.of("Z")), None)

    def of(self, kind):
        return [message for message in self.messages if message.kind == kind]

    def check(self):
        if self.error:
            raise self.error
        return self


class Client:
    """One connection, to (host, port) or to the path of a Unix socket.

    Keywords are start-up parameters. With start=False nothing is sent.
    """

    def __init__(self, address, start=True, timeout=DEADLINE_S, receive_buffer=None, **options):
        self.pid = self.secret = None
        self.parameters = {}
        self.notifications = []
        self._input = bytearray()
        self._last_error = None
        self.socket = socket.socket(socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX)
        try:
            self.socket.settimeout(timeout)
            if receive_buffer:
                self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
            if isinstance(address, tuple):
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.socket.connect(address)
            if start:
                self.start(**options)
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.socket.close()

    def start(self, **options):
        """Send the start-up packet. A refusal raises ServerError."""
        self.send(wire.startup({"user": "app", "database": "app"} | options))
        reply = self.read_until("ZER").check()
        if reply.messages[-1].body != b"\0\0\0\0":
            raise PermissionError(f"the server asks for a password: {reply.messages[-1]!r}")
        return self.read_until("ZE").check()

    @property
    def codec(self):
        return CODECS.get(self.parameters.get("client_encoding"), "utf-8")

    def encode(self, text):
        return text.encode(self.codec) if isinstance(text, str) else text

    def decode(self, data):
        """Text, or the bytes themselves if they are not text."""
        try:
            return None if data is None else data.decode(self.codec)
        except UnicodeDecodeError:
            return data

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def _fill(self, size):
        while len(self._input) < size:
            try:
                chunk = self.socket.recv(1 << 16)
            except ConnectionResetError:
                chunk = b""
            if not chunk:
                raise Closed(self._last_error)
            self._input += chunk

    def read(self, size):
        self._fill(size)
        data = bytes(self._input[:size])
        del self._input[:size]
        return data

    def receive(self):
        """The next message. Notifications, parameters and the cancel key are also filed."""
        self._fill(5)
        kind, length = struct.unpack_from("!ci", self._input)
        assert length >= 4, f"message {kind!r} has length {length}"
        message = wire.Message(kind.decode("latin-1"), self.read(length + 1)[5:])
        self._last_error = ServerError(message.fields()) if message.kind == "E" else None
        if message.kind == "A":
            pid, channel, payload = message.integer(4), message.string(), message.string()
            self.notifications.append(Notification(pid, self.decode(channel), self.decode(payload)))
        elif message.kind == "S":
            name = message.string().decode()
            self.parameters[name] = self.decode(message.string())
        elif message.kind == "K":
            self.pid, self.secret = message.integer(4), message.body[4:]
        return message

    def read_until(self, kinds="Z"):
        """Read up to and including a message of one of these kinds."""
        messages = [self.receive()]
        while messages[-1].kind not in kinds:
            messages.append(self.receive())
        return Reply(messages, self.decode)

    def exchange(self, *messages):
        """Send, and read up to ReadyForQuery. An error is left in the reply."""
        self.send(*messages)
        return self.read_until()

    def query(self, sql, *params):
        """A simple query, or with parameters an extended one. An error raises ServerError."""
        if not params:
            return self.exchange(wire.query(self.encode(sql))).check()
        bind = wire.bind([self.encode(param) for param in params])
        return self.exchange(wire.parse(self.encode(sql)), bind, wire.execute(), wire.SYNC).check()

    def value(self, sql, *params):
        """The only value of the only row."""
        [[value]] = self.query(sql, *params).rows
        return value

    def wait(self, count=1):
        """Take the next `count` notifications, sending nothing: the server must push them."""
        while len(self.notifications) < count:
            message = self.receive()
            if message.kind == "E":
                raise self._last_error
            assert message.kind == "A", f"unprompted {message!r}"
        taken = self.notifications[:count]
        del self.notifications[:count]
        return taken

    def drain(self):
        """Make a round trip, and take every notification that has arrived."""
        self.exchange(wire.SYNC).check()
        return self.wait(len(self.notifications))

    def wait_closed(self):
        """Read until the server hangs up. Returns its last words as a ServerError, or None."""
        try:
            while True:
                self.receive()
        except Closed as closed:
            return closed.error
