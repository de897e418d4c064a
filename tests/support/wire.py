"""The bytes of PostgreSQL's protocol. Wherever text is taken, bytes are too."""

import struct

SSL_REQUEST = struct.pack("!ii", 8, 80877103)
GSSENC_REQUEST = struct.pack("!ii", 8, 80877104)


def raw(text):
    return text.encode() if isinstance(text, str) else text


def string(text):
    return raw(text) + b"\0"


def message(kind, body=b""):
    return raw(kind) + struct.pack("!i", len(body) + 4) + body


SYNC = message("S")
FLUSH = message("H")
TERMINATE = message("X")


def startup(options, version=(3, 0)):
    pairs = b"".join(string(key) + string(value) for key, value in options.items())
    return message("", struct.pack("!HH", *version) + pairs + b"\0")


def cancel(pid, secret):
    return message("", struct.pack("!ii", 80877102, pid) + secret)


def query(sql):
    return message("Q", string(sql))


def _counted(code, numbers):
    return struct.pack(f"!H{len(numbers)}{code}", len(numbers), *numbers)


def parse(sql, name="", types=()):
    return message("P", string(name) + string(sql) + _counted("I", types))


def bind(params=(), statement="", portal="", formats=(), result_formats=()):
    values = struct.pack("!H", len(params))
    for param in params:
        values += struct.pack("!i", -1) if param is None else struct.pack("!i", len(raw(param))) + raw(param)
    names = string(portal) + string(statement)
    return message("B", names + _counted("h", formats) + values + _counted("h", result_formats))


def describe(kind, name=""):
    """`kind` is "S" for a statement and "P" for a portal, here and in close()."""
    return message("D", raw(kind) + string(name))


def close(kind, name=""):
    return message("C", raw(kind) + string(name))


def execute(portal="", limit=0):
    return message("E", string(portal) + struct.pack("!i", limit))


class Message:
    """One message from the server, with a cursor over its body."""

    def __init__(self, kind, body):
        self.kind = kind
        self.body = body
        self._at = 0

    def __repr__(self):
        return f"Message({self.kind!r}, {self.body[:200]!r})"

    def take(self, size):
        if not 0 <= size <= len(self.body) - self._at:
            raise ValueError(f"truncated {self!r}")
        self._at += size
        return self.body[self._at - size:self._at]

    def integer(self, size):
        return int.from_bytes(self.take(size), "big", signed=True)

    def string(self):
        return self.take(self.body.index(b"\0", self._at) + 1 - self._at)[:-1]

    def fields(self):
        """Of an error or a notice, by letter: S severity, C SQLSTATE, M message, D detail, H hint."""
        parts = self.body.decode(errors="replace").split("\0")
        return {part[0]: part[1:] for part in parts if part}

    def columns(self):
        """Of a RowDescription: (name, type, size, format) for each."""
        self._at = 0
        return [self._column() for _ in range(self.integer(2))]

    def _column(self):
        name, _, oid, size, _ = self.string(), self.take(6), self.integer(4), self.integer(2), self.take(4)
        return name, oid, size, self.integer(2)

    def values(self):
        """Of a DataRow: bytes, or None for NULL."""
        self._at = 0
        return [None if (size := self.integer(4)) == -1 else self.take(size) for _ in range(self.integer(2))]

    def types(self):
        """Of a ParameterDescription."""
        self._at = 0
        return [self.integer(4) for _ in range(self.integer(2))]
