"""What notifyd and PostgreSQL have in common, so that one test can run against both."""

import weakref

from support.client import Client
from support.environment import free_port


class Server:
    host = "127.0.0.1"

    def __init__(self, directory, port=None):
        self.directory = directory
        self.port = port or free_port()
        self.address = (self.host, self.port)
        self.url = f"postgresql://app@{self.host}:{self.port}/app"
        self.log_path = directory / "log"
        self._clients = weakref.WeakSet()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def connect(self, worker=None, **options):
        """A Client. Only notifyd has workers to choose from."""
        client = Client(self.address, **options)
        self._clients.add(client)
        return client

    def close_clients(self):
        for client in list(self._clients):
            client.close()
