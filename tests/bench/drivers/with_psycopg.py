# mypy: ignore-errors
# The driver is not installed where types are checked.
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg


def receive(listener):
    for expected, notification in enumerate(listener.notifies()):
        if notification.payload == "end":
            return expected
        assert int(notification.payload) == expected


url = f"postgresql://app@127.0.0.1:{sys.argv[1]}/postgres"
listener, publisher = (psycopg.connect(url, autocommit=True) for _ in range(2))
listener.execute("LISTEN bench")
with ThreadPoolExecutor() as pool:
    received = pool.submit(receive, listener)
    sent, start = 0, time.monotonic()
    while time.monotonic() - start < float(sys.argv[2]):
        publisher.execute("SELECT pg_notify(%s, %s)", ("bench", f"{sent:064}"))
        sent += 1
    publisher.execute("NOTIFY bench, 'end'")
    assert received.result() == sent
    print(sent / (time.monotonic() - start))
