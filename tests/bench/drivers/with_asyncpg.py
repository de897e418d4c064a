# mypy: ignore-errors
# The driver is not installed where types are checked.
import asyncio
import sys
import time

import asyncpg


async def main():
    url = f"postgresql://app@127.0.0.1:{sys.argv[1]}/postgres"
    listener, publisher = await asyncpg.connect(url), await asyncpg.connect(url)
    received = []
    await listener.add_listener("bench", lambda *notification: received.append(int(notification[3])))
    sent, start = 0, time.monotonic()
    while time.monotonic() - start < float(sys.argv[2]):
        await publisher.execute("SELECT pg_notify($1, $2)", "bench", f"{sent:064}")
        sent += 1
    while len(received) < sent:
        await asyncio.sleep(0.001)
    print(sent / (time.monotonic() - start))
    assert received == list(range(sent))


asyncio.run(main())
