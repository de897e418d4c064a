import contextlib
import json
import os

import pytest

from support.nats import Cable, Nats


@contextlib.contextmanager
def nats_servers(folders):
    with contextlib.ExitStack() as stack:
        def start(config="", start=True):
            server = Nats(folders.mktemp("nats"), config)
            stack.callback(server.finish)
            return server.start() if start else server

        yield start


@pytest.fixture
def start_nats(tmp_path_factory):
    with nats_servers(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def nats(tmp_path_factory):
    with nats_servers(tmp_path_factory) as start:
        yield start()


@pytest.fixture
def stream():
    """The name of this test's stream."""
    return f"s{os.urandom(4).hex()}"


@pytest.fixture
def cable_to():
    with contextlib.ExitStack() as stack:
        yield lambda server: stack.enter_context(contextlib.closing(Cable(server)))


@pytest.fixture
def start_node(start_nats, cable_to, start_notifyd, stream):
    """Takes URLs or things that have one; keywords go in [cluster]. Nodes stop before their servers."""
    def start(*servers, flags=(), options=None, more="", **settings):
        urls = [getattr(server, "url", server) for server in servers]
        table = {"nats": urls, "name": stream} | settings
        lines = [f"{key} = {json.dumps(value)}" for key, value in table.items()]
        return start_notifyd("--huge-pages", "off", *flags, config="\n".join(["[cluster]", *lines, more]),
                             **options or {})

    return start
